package cassandra

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/gocql/gocql"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// journal implements [store.Journal].
type journal struct{ *keyspace }

const (
	setPending = `UPDATE ks.vessel_journal USING TIMESTAMP ? SET pending[?] = ? WHERE bucket_id = ? AND uuid = ?`
	// Setting a map deletes just below the statement's timestamp, so this statement is sent at the stamp plus one.
	settleState = `UPDATE ks.vessel_journal USING TIMESTAMP ? SET state = ?, stamp = ?, pending = null ` +
		`WHERE bucket_id = ? AND uuid = ?`
)

// journalChange adds an announcement or, if it has no token, settles a state.
type journalChange struct {
	vessel uuid.UUID
	bucket int
	facts  []byte
	stamp  int64
	token  *uint64
}

func announcementChange(id uuid.UUID, a projection.Announcement) journalChange {
	return journalChange{id, store.Bucket(id), a.Facts.Encode(), a.ID.Stamp, new(a.ID.Token)}
}

func stateChange(id uuid.UUID, state *projection.Facts, stamp int64) journalChange {
	return journalChange{id, store.Bucket(id), state.Encode(), stamp, nil}
}

// journalChanges implements changes.
type journalChanges struct {
	announce, settle string
	list             []journalChange
}

func (c journalChanges) measure(i int) (partition, int) {
	return partition{table: journalTable, number: c.list[i].bucket}, rowBytes + 2*len(uuid.Nil) + 3*cellBytes + len(c.list[i].facts)
}

func (c journalChanges) bind(a *args, i int) string {
	change, cql := &c.list[i], c.announce
	if change.token != nil {
		a.bigint(change.stamp)
		key := binary.BigEndian.AppendUint64(make([]byte, 0, 16), uint64(change.stamp))
		bindBytes(a, binary.BigEndian.AppendUint64(key, *change.token))
		bindBytes(a, change.facts)
	} else {
		cql = c.settle
		a.bigint(change.stamp + 1)
		bindBytes(a, change.facts)
		a.bigint(change.stamp)
	}
	a.int(change.bucket)
	bindBytes(a, change.vessel[:])
	return cql
}

func (k journal) write(ctx context.Context, list []journalChange) error {
	slices.SortStableFunc(list, func(a, b journalChange) int { return a.bucket - b.bucket })
	return k.writeUnlogged(ctx, journalChanges{k.cql(setPending), k.cql(settleState), list}, len(list),
		func(i, j int) bool { return list[i].bucket == list[j].bucket })
}

func (k journal) Announce(ctx context.Context, writes []*projection.Write) error {
	list := make([]journalChange, len(writes))
	for i, w := range writes {
		list[i] = announcementChange(w.Vessel, w.Announcement())
	}
	return k.write(ctx, list)
}

func (k journal) Settle(ctx context.Context, plans []projection.Plan) error {
	list := make([]journalChange, len(plans))
	for i := range plans {
		list[i] = stateChange(plans[i].ID, &plans[i].State, plans[i].Stamp)
	}
	return k.write(ctx, list)
}

const journalColumns = "uuid, state, stamp, pending"

type journalRow struct {
	id      gocql.UUID
	state   string
	stamp   int64
	pending map[string]string
}

func (r *journalRow) targets() []any { return []any{&r.id, &r.state, &r.stamp, &r.pending} }

func (r *journalRow) decode() (projection.Journal, error) {
	state, err := projection.DecodeFacts(r.state)
	j := projection.Journal{State: state, Stamp: r.stamp}
	for key, value := range r.pending {
		facts, bad := projection.DecodeFacts(value)
		if len(key) != 16 || bad != nil {
			err = errors.New("a pending entry is damaged")
			break
		}
		stamp, token := binary.BigEndian.Uint64([]byte(key)), binary.BigEndian.Uint64([]byte(key[8:]))
		id := projection.AnnouncementID{Stamp: int64(stamp), Token: token}
		j.Pending = append(j.Pending, projection.Announcement{ID: id, Facts: facts})
	}
	if err != nil {
		return j, fault.Permanent(`the journal row of vessel %s (with bucket_id %d, if the table has that column): %v; `+
			`delete that row, then have "projector verify" repair it`, r.id, store.Bucket(uuid.UUID(r.id)), err)
	}
	return j, nil
}

// selects returns the statements that read those vessels. Buckets with few of them share a statement, which
// looks for each of its ids in each of its buckets, because a small round's time goes by its requests.
func (k journal) selects(ids []uuid.UUID) (statements []statement) {
	var byBucket [store.Buckets][]gocql.UUID
	for _, id := range ids {
		byBucket[store.Bucket(id)] = append(byBucket[store.Bucket(id)], gocql.UUID(id))
	}
	cql := k.cql(`SELECT ` + journalColumns + ` FROM ks.vessel_journal WHERE bucket_id IN ? AND uuid IN ?`)
	var buckets []int
	var shared []gocql.UUID
	for bucket, ids := range byBucket {
		for some := range slices.Chunk(ids, store.MaxKeys) {
			if len(statements) == 0 || (len(buckets)+1)*(len(shared)+len(some)) > store.MaxKeys {
				statements, buckets, shared = append(statements, statement{cql: cql}), nil, nil
			}
			buckets, shared = append(buckets, bucket), append(shared, some...)
			statements[len(statements)-1].args = []any{buckets, shared}
		}
	}
	return statements
}

func (k journal) Read(ctx context.Context, ids []uuid.UUID) (map[uuid.UUID]projection.Journal, error) {
	statements := k.selects(ids)
	var mu sync.Mutex
	journals := make(map[uuid.UUID]projection.Journal, len(ids))
	blank := map[string]bool{} // the nodes that gave a writer a row with no state
	err := concurrently(ctx, k.requester, statements, func(ctx context.Context, s *statement) error {
		var row journalRow
		var damaged error
		via := new(route)
		if k.fence != nil {
			ctx = context.WithValue(ctx, route{}, via)
		}
		err := k.each(ctx, *s, row.targets(), func() {
			j, err := row.decode()
			mu.Lock()
			defer mu.Unlock()
			if j.Stamp == 0 && k.fence != nil {
				blank[via.last] = true
			}
			journals[uuid.UUID(row.id)], damaged = j, errors.Join(damaged, err)
		})
		return errors.Join(err, damaged)
	})
	if err != nil {
		return journals, err
	}
	// Empty replicas would give a writer only its own announcement, and its hide would then delete no row.
	// The check asks the same nodes, because other nodes may not know of the new replication yet.
	nodes := slices.Collect(maps.Keys(blank))
	return journals, concurrently(ctx, k.requester, nodes, func(ctx context.Context, node *string) error {
		return k.recheckReplication(context.WithValue(ctx, route{}, &route{last: *node, again: true}))
	})
}

func (k journal) Count(ctx context.Context, bucket int) (rows, vessels int, err error) {
	var encoded string
	count := func() {
		rows++
		// A damaged row is left for a writer or "projector verify" to report.
		if facts, damaged := projection.DecodeFacts(encoded); damaged == nil && facts.Exists() {
			vessels++
		}
	}
	s := k.bind(`SELECT state FROM ks.vessel_journal WHERE bucket_id = ?`, bucket)
	for state, more := []byte(nil), true; more && err == nil; more = len(state) > 0 {
		state, err = k.page(ctx, s, store.PageRows, state, []any{&encoded}, count)
	}
	return rows, vessels, err
}

func (k journal) Scan(ctx context.Context) iter.Seq2[store.JournalRow, error] {
	return k.scan(ctx, journalTable, journalColumns)
}

func (k journal) scan(ctx context.Context, t *table, selected string) iter.Seq2[store.JournalRow, error] {
	s := tableScan[journalRow]{
		table: t, selected: selected,
		reader: func() ([]any, func() journalRow) {
			var row journalRow
			return row.targets(), func() journalRow { return row }
		},
		position: func(r journalRow) projection.Position { return projection.Position{UUID: uuid.UUID(r.id)} },
	}
	return func(yield func(store.JournalRow, error) bool) {
		for r, err := range s.rows(ctx, k.keyspace) {
			j, damaged := r.decode()
			if err = cmp.Or(err, damaged); !yield(store.JournalRow{ID: uuid.UUID(r.id), Journal: j}, err) || err != nil {
				return
			}
		}
	}
}
