package cassandra

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/gocql/gocql"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/projection"
)

// The read format is all that package query uses. The write format is the rest.
const (
	Format      = 1
	WriteFormat = 2
)

// Record is what a keyspace says of itself.
type Record struct {
	Format int
	ID     uuid.UUID // new each time that the keyspace is created
	projection.Layout
	Topic       string // empty until the first run or replay
	DataCenter  string // where its writers are; empty likewise
	Readers     string // the keyspace that its readers were switched to, if any
	CopyingFrom string // the source of a replay that has not finished, if any
}

// Keyspace is a migrated keyspace, with its record as it was when opened. It
// is safe for concurrent use.
type Keyspace struct {
	Name string
	Record

	requester
	writes *writeStatements
}

var keyspaceName = regexp.MustCompile(`^[a-zA-Z0-9_]{1,48}$`)

// KeyspaceName checks a name, and lowers its case as CQL does.
func KeyspaceName(name string) (string, error) {
	if !keyspaceName.MatchString(name) {
		return "", denied("keyspace name %q must be 1 to 48 letters, digits and underscores", name)
	}
	return strings.ToLower(name), nil
}

// Open reads a keyspace's record, and refuses one that this release cannot use.
func (c *Cluster) Open(ctx context.Context, name string) (*Keyspace, error) {
	k, err := c.keyspace(name)
	if err != nil {
		return nil, err
	}
	if err := k.load(ctx); err != nil {
		return nil, err
	}
	if k.Format < Format {
		return nil, fault.Mark(ErrNoKeyspace, `keyspace %q is not fully migrated; run "projector migrate"`, k.Name)
	}
	return k, nil
}

func (c *Cluster) keyspace(name string) (*Keyspace, error) {
	name, err := KeyspaceName(name)
	return &Keyspace{Name: name, requester: requester{cluster: c}}, err
}

// Follow returns the keyspace that k's readers use: k, or the one it points to.
func (k *Keyspace) Follow(ctx context.Context) (*Keyspace, error) {
	if k.Readers == "" {
		return k, nil
	}
	target, err := k.cluster.Open(ctx, k.Readers)
	if err != nil {
		return nil, fmt.Errorf("the readers of keyspace %q were switched to %q: %w", k.Name, k.Readers, err)
	}
	return target, nil
}

// Fenced returns k for a stretch of writing. Its requests are sent again while
// they time out, each time with a call to resends. Once any connection is lost
// they all fail: the work must start over from what is stored, as a killed node
// drops its last acknowledged writes.
func (k *Keyspace) Fenced(resends func(error)) *Keyspace {
	fenced := *k
	fenced.fence = &fence{losses: k.cluster.dialer.losses.Load(), resends: resends}
	fenced.writes = k.writeStatements()
	return &fenced
}

// cql puts the keyspace's name where a statement says ks.
func (k *Keyspace) cql(s string) string { return strings.ReplaceAll(s, " ks.", ` "`+k.Name+`".`) }

func (k *Keyspace) bind(s string, args ...any) statement { return bind(k.cql(s), args...) }

// load reads the record. A keyspace that has none is left at format 0.
func (k *Keyspace) load(ctx context.Context) error {
	var r Record
	var ttl int
	var now time.Time
	sent := time.Now()
	// By name, as the driver decodes by the columns that a statement had when prepared.
	s := k.bind(`SELECT format, id, indexing, departure_ttl, topic, data_center, readers_keyspace, copying_from, toTimestamp(now()) ` +
		`FROM ks.keyspace_record WHERE singleton = true`)
	rows, err := fetch(ctx, k.requester, s, func(iter *gocql.Iter) (struct{}, bool) {
		return struct{}{}, iter.Scan(&r.Format, (*gocql.UUID)(&r.ID), &r.Indexing, &ttl, &r.Topic, &r.DataCenter, &r.Readers, &r.CopyingFrom, &now)
	})
	r.DepartureTTL = time.Duration(ttl) * time.Second
	k.Record = r
	switch {
	case errors.Is(err, ErrRejected) && strings.Contains(err.Error(), "Undefined column"):
		return fmt.Errorf("the record of keyspace %q is damaged, or of a later release: %w", k.Name, err)
	case errors.Is(err, ErrRejected):
		return fault.Mark(ErrNoKeyspace, `keyspace %q does not exist or is not migrated; run "projector migrate"`, k.Name)
	case err != nil || len(rows) == 0:
		return err
	case k.Format > Format:
		return denied("keyspace %q has format %d, newer than this release's %d; upgrade vessel-projector", k.Name, k.Format, Format)
	}
	k.cluster.setClock(sent, now)
	return nil
}

// writeFormat is 1 for a keyspace that records none, unless nothing has ever
// been projected into it.
func (k *Keyspace) writeFormat(ctx context.Context) (int, error) {
	rows, err := fetch(ctx, k.requester, k.bind(`SELECT format FROM ks.write_format WHERE singleton = true`), func(iter *gocql.Iter) (format int, ok bool) {
		ok = iter.Scan(&format)
		return format, ok
	})
	switch {
	case errors.Is(err, ErrRejected):
		return 1, nil
	case err != nil:
		return 0, err
	case len(rows) == 0 && k.Topic == "":
		return WriteFormat, nil
	case len(rows) == 0:
		return 1, nil
	case rows[0] > WriteFormat:
		return 0, denied("keyspace %q has write format %d, newer than this release's %d; upgrade vessel-projector", k.Name, rows[0], WriteFormat)
	}
	return rows[0], nil
}

// CheckWriteFormat refuses a keyspace of which this release can use only what
// package query does.
func (k *Keyspace) CheckWriteFormat(ctx context.Context) error {
	format, err := k.writeFormat(ctx)
	if err == nil && format < WriteFormat {
		return fault.Mark(ErrNoKeyspace, `keyspace %q has write format %d, and this release needs %d; run "projector migrate"`, k.Name, format, WriteFormat)
	}
	return err
}

// RaiseWriteFormat records that the keyspace is in this release's write format.
func (k *Keyspace) RaiseWriteFormat(ctx context.Context) error {
	return k.exec(ctx, k.bind(`INSERT INTO ks.write_format (singleton, format) VALUES (true, ?)`, WriteFormat))
}

// Unchanged fails if the keyspace was created anew or given other settings
// since it was opened.
func (k *Keyspace) Unchanged(ctx context.Context) error {
	now := *k
	if err := now.load(ctx); err != nil {
		return err
	}
	if now.ID != k.ID || now.Layout != k.Layout || now.Format != k.Format || now.Topic != k.Topic {
		return fmt.Errorf("keyspace %q was migrated again", k.Name)
	}
	return nil
}

// Claim records the topic and the data center of the keyspace's first writer,
// and refuses a later one that differs.
func (k *Keyspace) Claim(ctx context.Context, topic string) error {
	local, err := k.localDataCenter(ctx)
	if err != nil {
		return err
	}
	if k.Topic == "" {
		if err := k.RaiseWriteFormat(ctx); err != nil {
			return err
		}
		claim := k.bind(`UPDATE ks.keyspace_record SET topic = ?, data_center = ? WHERE singleton = true IF topic = null AND id = ?`,
			topic, local, gocql.UUID(k.ID))
		if err := k.exec(ctx, claim); err != nil {
			return err
		}
		if err := k.load(ctx); err != nil {
			return err
		}
		if k.Topic == "" {
			return fmt.Errorf("keyspace %q was migrated again", k.Name)
		}
	}
	if k.DataCenter != local {
		return denied("keyspace %q is written from data center %q, and these hosts are in %q; two would lose each other's writes, "+
			"so give --cassandra hosts in %[2]q", k.Name, k.DataCenter, local)
	}
	return k.Projects(topic)
}

// Projects fails if the keyspace has recorded another topic.
func (k *Keyspace) Projects(topic string) error {
	if k.Topic != "" && k.Topic != topic {
		return denied(`keyspace %q projects topic %q, not %q; pass --topic %[2]s, or migrate a new keyspace and `+
			`run "projector replay --from-keyspace %[1]s --new-topic" on it`, k.Name, k.Topic, topic)
	}
	return nil
}

// Pointers returns, for every vessel keyspace of the cluster, the one that its
// readers use.
func (c *Cluster) Pointers(ctx context.Context) (map[string]string, error) {
	r := requester{cluster: c}
	tables, err := fetch(ctx, r, bind(`SELECT keyspace_name, table_name FROM system_schema.tables`), func(iter *gocql.Iter) (t [2]string, ok bool) {
		ok = iter.Scan(&t[0], &t[1])
		return t, ok
	})
	if err != nil {
		return nil, err
	}
	pointers := map[string]string{}
	for _, t := range tables {
		if t[1] != "keyspace_record" {
			continue
		}
		k := Keyspace{Name: t[0]}
		readers, err := fetch(ctx, r, k.bind(`SELECT readers_keyspace FROM ks.keyspace_record WHERE singleton = true`), scanText)
		if err != nil && !errors.Is(err, ErrRejected) { // one that was just dropped, or is not ours
			return nil, fmt.Errorf("cannot tell where the readers of keyspace %q point, which takes SELECT on %[1]s.keyspace_record: %w", k.Name, err)
		}
		if len(readers) > 0 {
			pointers[k.Name] = cmp.Or(readers[0], k.Name)
		}
	}
	return pointers, nil
}

// PointReaders sends the readers of one keyspace to target, which may be itself.
func (c *Cluster) PointReaders(ctx context.Context, keyspace, target string) error {
	k := Keyspace{Name: keyspace, requester: requester{cluster: c}}
	if target == keyspace {
		return k.set(ctx, "readers_keyspace", nil)
	}
	return k.set(ctx, "readers_keyspace", target)
}

// SetCopyingFrom marks k as lacking the past that source holds; "" clears it.
func (k *Keyspace) SetCopyingFrom(ctx context.Context, source string) error {
	return k.set(ctx, "copying_from", source)
}

// Whole fails if a replay from another keyspace began and did not finish.
func (k *Keyspace) Whole() error {
	if k.CopyingFrom != "" {
		return denied(`keyspace %q lacks part of the past until its "projector replay --from-keyspace %s" has finished; `+
			`if that was stopped, run it again with the same flags`, k.Name, k.CopyingFrom)
	}
	return nil
}

// set uses a lightweight transaction, so that no operator's clock decides
// which of two changes is the later.
func (k *Keyspace) set(ctx context.Context, column string, value any) error {
	return k.exec(ctx, k.bind(`UPDATE ks.keyspace_record SET `+column+` = ? WHERE singleton = true IF EXISTS`, value))
}
