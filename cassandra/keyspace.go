package cassandra

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/gocql/gocql"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Format numbers the schema, the journal's encoding and the folding of names.
const Format = 1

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
	// Every column, so that a later format is named whatever it has changed.
	rows, err := fetch(ctx, k.requester, k.bind(`SELECT * FROM ks.keyspace_record WHERE singleton = true`),
		func(iter *gocql.Iter) (map[string]any, bool) {
			row := map[string]any{}
			return row, iter.MapScan(row)
		})
	if errorCode(err) == gocql.ErrCodeInvalid {
		return fault.Mark(ErrNoKeyspace, `keyspace %q does not exist or is not migrated; run "projector migrate"`, k.Name)
	}
	if k.Record = (Record{}); err != nil || len(rows) == 0 {
		return err
	}
	row := rows[0]
	k.Record = Record{
		Format: column[int](row, "format"),
		ID:     uuid.UUID(column[gocql.UUID](row, "id")),
		Layout: projection.Layout{
			Indexing:     projection.Indexing(column[string](row, "indexing")),
			DepartureTTL: time.Duration(column[int](row, "departure_ttl")) * time.Second,
		},
		Topic:       column[string](row, "topic"),
		DataCenter:  column[string](row, "data_center"),
		Readers:     column[string](row, "readers_keyspace"),
		CopyingFrom: column[string](row, "copying_from"),
	}
	if k.Format > Format {
		return denied("keyspace %q has format %d, newer than this release's %d; upgrade vessel-projector", k.Name, k.Format, Format)
	}
	return nil
}

func column[T any](row map[string]any, name string) T {
	value, _ := row[name].(T)
	return value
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
	local, err := fetch(ctx, k.requester, bind(`SELECT data_center FROM system.local`), scanText)
	if err != nil {
		return err
	}
	if k.Topic == "" {
		claim := k.bind(`UPDATE ks.keyspace_record SET topic = ?, data_center = ? WHERE singleton = true IF topic = null AND id = ?`,
			topic, local[0], gocql.UUID(k.ID))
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
	if k.DataCenter != local[0] {
		return denied("keyspace %q is written from data center %q, and these hosts are in %q; two would lose each other's writes, "+
			"so give --cassandra hosts in %[2]q", k.Name, k.DataCenter, local[0])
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

// PointReaders sends k's readers to target, which may be k itself.
func (k *Keyspace) PointReaders(ctx context.Context, target *Keyspace) error {
	if target.Name == k.Name {
		return k.set(ctx, "readers_keyspace", nil)
	}
	return k.set(ctx, "readers_keyspace", target.Name)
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
