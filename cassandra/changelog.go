package cassandra

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// changeLog implements [store.ChangeLog].
type changeLog struct{ *keyspace }

const (
	// A partition of the table holds the entries that end within this many
	// offsets, so that a read never meets too many tombstones of expired entries.
	changeBlock = 1 << 14
	// entriesAtOnce bounds a reply. A large entry spans many offsets, so a block holds few large entries.
	entriesAtOnce = 200
)

var (
	selectEntries = changeTable.selectBy("to_offset, from_offset, "+changeTable.regular.String(), changeTable.partition) +
		fmt.Sprintf(" AND to_offset > ? AND to_offset <= ? LIMIT %d", entriesAtOnce)
	insertEntry = changeTable.insert() + fmt.Sprintf(" AND TTL %.0f", store.ChangeRetention.Seconds())

	selectRewrites = checkpointTable.selectBy("rewrites", checkpointTable.partition) + " LIMIT 1"
	selectVersion  = checkpointTable.selectBy("rewrites_version, WRITETIME(rewrites_version)", checkpointTable.partition) +
		" LIMIT 1"
	updateRewrites = fmt.Sprintf(`UPDATE ks.checkpoints USING TIMESTAMP ? AND TTL %.0f SET `, store.RewriteRetention.Seconds())
)

// storedRewrite is a [store.Rewrite] as the table holds it, in big-endian order. A routine rewrite has one more
// byte, which readers of write format 3 ignore.
type storedRewrite struct {
	Entries, At int64
	Done        bool
}

func (k changeLog) Head(ctx context.Context, topic string, earlier store.Head) (head store.Head, err error) {
	if k.WriteFormat < changeTable.since {
		return head, fault.Errorf(store.ErrNoKeyspace,
			`keyspace %q has no change log yet, which search, cached reads and watch need; run "projector migrate"`, k.name)
	}
	head = store.Head{Keyspace: k.ID, Now: k.cluster.now()}
	if topic == "" { // no projector has run
		return head, nil
	}
	head.Version = noVersion
	if head.Checkpoints, err = checkpoints(k).load(ctx, topic, &head.Version); err != nil {
		return head, err
	}
	if hasSameRewrites(earlier, head) {
		head.Rewrites = earlier.Rewrites
		return head, nil
	}
	head.Rewrites, err = k.rewrites(ctx, topic)
	return head, err
}

// noVersion is the version of the rewrites in a write format that keeps none.
const noVersion = -1

func hasSameRewrites(earlier, head store.Head) bool {
	for _, r := range earlier.Rewrites {
		if head.Now.Sub(r.At) > store.RewriteRetention {
			return false // a rewrite expires without changing the version
		}
	}
	// They are read once a minute anyway, because a replay of write format 3 may outlast the upgrade.
	sameMinute := earlier.Now.Truncate(time.Minute).Equal(head.Now.Truncate(time.Minute))
	return sameMinute && earlier.Rewrites != nil && earlier.Keyspace == head.Keyspace &&
		earlier.Version == head.Version && head.Version != noVersion
}

func (k changeLog) rewrites(ctx context.Context, topic string) (map[store.Series]store.Rewrite, error) {
	var blobs map[int64][]byte
	if err := k.get(ctx, k.bind(selectRewrites, topic), &blobs); err != nil {
		return nil, err
	}
	rewrites := make(map[store.Series]store.Rewrite, len(blobs))
	for series, blob := range blobs {
		var r storedRewrite
		n, err := binary.Decode(blob, binary.BigEndian, &r)
		if err != nil {
			return nil, fault.Permanent("column checkpoints.rewrites of keyspace %q is damaged; set it to null", k.name)
		}
		rewrites[store.Series(series)] = store.Rewrite{
			Entries: r.Entries, At: time.UnixMicro(r.At), Done: r.Done, Routine: len(blob) > n,
		}
	}
	return rewrites, nil
}

func (k changeLog) SetRewrite(ctx context.Context, topic string, series store.Series, r store.Rewrite) error {
	at := r.At.UnixMicro()
	blob, _ := binary.Append(nil, binary.BigEndian, storedRewrite{r.Entries, at, r.Done}) // fixed size
	if r.Routine {
		blob = append(blob, 1)
	}
	const both = `rewrites[?] = ?, rewrites_version = ? WHERE topic = ?`
	if err := k.exec(ctx, k.bind(updateRewrites+both, at, int64(series), blob, rand.Int64(), topic)); err != nil {
		return err
	}
	// A reader may have seen that version without the rewrite, or a faster clock may have outranked it.
	var stored, stamp int64
	if err := k.get(ctx, k.bind(selectVersion, topic), &stored, &stamp); err != nil {
		return err
	}
	return k.exec(ctx, k.bind(updateRewrites+`rewrites_version = ? WHERE topic = ?`, stamp+1, rand.Int64(), topic))
}

func (k changeLog) Entries(ctx context.Context, series store.Series, after, upTo int64) (found []store.Entry, err error) {
	e := store.Entry{Series: series}
	var ids []byte
	var audiences map[string][]byte
	targets := []any{&e.To, &e.From, &ids, &audiences, (*int64)(&e.Replay), &e.ReplayEntries}
	err = k.each(ctx, k.bind(selectEntries, int64(series), upTo/changeBlock, after, upTo), targets, func() {
		e.Changes = appendChanges(nil, ids, "")
		for audience, ids := range audiences {
			e.Changes = appendChanges(e.Changes, ids, projection.Audience(audience))
		}
		found = append(found, e)
	})
	return found, err
}

func appendChanges(changes []store.Change, ids []byte, audience projection.Audience) []store.Change {
	for ; len(ids) >= len(uuid.Nil); ids = ids[len(uuid.Nil):] {
		changes = append(changes, store.Change{UUID: uuid.UUID(ids), Audience: audience})
	}
	return changes
}

func (k changeLog) Append(ctx context.Context, entries []store.Entry) error {
	c := entryChanges{k.cql(insertEntry), k.cluster.now().UnixMicro(), entries}
	return k.writeUnlogged(ctx, c, len(entries), func(int, int) bool { return false })
}

// entryChanges implements changes.
type entryChanges struct {
	cql   string
	stamp int64
	list  []store.Entry
}

func (c entryChanges) measure(i int) (partition, int) {
	e, bytes := &c.list[i], rowBytes+expiryBytes+8*cellBytes
	for _, change := range e.Changes {
		bytes += len(change.UUID)
		if change.Audience != "" {
			bytes += len(change.Audience) + 8 // at most: an audience is stored once
		}
	}
	return partition{table: changeTable, number: i}, bytes
}

// bind sets every column, so that an entry wholly replaces an earlier entry with the same key.
func (c entryChanges) bind(a *args, i int) string {
	e := &c.list[i]
	ids := map[string][]byte{}
	for _, change := range e.Changes {
		ids[string(change.Audience)] = append(ids[string(change.Audience)], change.UUID[:]...)
	}
	for _, n := range [...]int64{int64(e.Series), e.To / changeBlock, e.To, e.From} {
		a.bigint(n)
	}
	bindBytes(a, ids[""])
	delete(ids, "")
	a.any(ids)
	a.bigint(int64(e.Replay))
	a.bigint(e.ReplayEntries)
	a.bigint(c.stamp)
	return c.cql
}
