// Package twin is the in-memory twin of the Kafka and Cassandra adapters, for the
// simulation and the unit tests. One contract suite holds each to the real one.
//
// It blocks only on channels and timers, so it runs under testing/synctest.
package twin

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

const dataCenter = "datacenter1"

// Cluster is the server's side of some keyspaces. It is safe for concurrent use.
type Cluster struct {
	mu        sync.Mutex
	keyspaces map[string]*tables
	restarts  int
}

// tables is one keyspace's data. No value in its maps is ever changed in
// place, so cloning them is a snapshot.
type tables struct {
	metadata    store.Metadata
	replication store.Replication // only counted: the data has one copy
	journal     map[uuid.UUID]projection.Journal
	rows        map[rowKey]row
	checkpoints map[checkpointKey]store.Checkpoint
	deadLetters map[store.RecordID]store.DeadLetter
	entries     map[entryKey]expiring[store.Entry]
	rewrites    map[rewriteKey]expiring[store.Rewrite]
}

// NewCluster returns one with no keyspace.
func NewCluster() *Cluster { return &Cluster{keyspaces: map[string]*tables{}} }

// Create makes an empty keyspace with [projection.Tables] indexing, in the place of any of that name.
func (c *Cluster) Create(name string, departureTTL time.Duration) {
	c.CreateWith(name, projection.Layout{Indexing: projection.Tables, DepartureTTL: departureTTL})
}

// CreateWith is Create with any layout but a [projection.Native] one.
func (c *Cluster) CreateWith(name string, layout projection.Layout) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keyspaces[name] = newTables(layout)
}

func newTables(layout projection.Layout) *tables {
	return &tables{
		metadata:    store.Metadata{Format: layout.Indexing.ReadFormat(), WriteFormat: store.WriteFormat, ID: uuid.New(), Layout: layout},
		replication: store.Replication{Now: store.Replicas{dataCenter: 1}, Whole: store.Replicas{dataCenter: 1}},
		entries:     map[entryKey]expiring[store.Entry]{}, rewrites: map[rewriteKey]expiring[store.Rewrite]{},
		journal: map[uuid.UUID]projection.Journal{}, rows: map[rowKey]row{},
		checkpoints: map[checkpointKey]store.Checkpoint{}, deadLetters: map[store.RecordID]store.DeadLetter{},
	}
}

// Sync is a sync of the commit log. The function that it returns is a killed
// node's restart: every later write is lost, and so is every connection.
func (c *Cluster) Sync() (restart func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	synced := map[string]*tables{}
	for name, t := range c.keyspaces {
		synced[name] = &tables{
			t.metadata, t.replication, maps.Clone(t.journal), maps.Clone(t.rows), maps.Clone(t.checkpoints), maps.Clone(t.deadLetters),
			maps.Clone(t.entries), maps.Clone(t.rewrites),
		}
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.keyspaces = synced
		c.restarts++
	}
}

// Request is a read or a write on its way to a [Cluster].
type Request struct {
	Keyspace string
	Name     string // such as "Journal.Settle"
	Write    bool
	// Parts are its mutations, each atomic. A write's may be run again, or late.
	// A read has one, which must run once, before the network returns nil.
	Parts []func()
	// Logged says that if one part lands, the others will.
	Logged bool
	// Resent reports a timeout after which the request is sent again. It is nil for a reader.
	Resent func(error)
}

// Client implements [store.Cluster].
type Client struct {
	cluster *Cluster
	// Network, if set, stands between the client and the cluster, and decides
	// what becomes of each request.
	Network func(context.Context, Request) error
	// Skew is how wrong the client's reading of the cluster's clock is.
	Skew time.Duration
}

// Connect returns a new client.
func (c *Cluster) Connect() *Client { return &Client{cluster: c} }

// Close implements [store.Cluster].
func (*Client) Close() {}

// keyspace sends requests to one keyspace.
type keyspace struct {
	*Client
	name     string
	id       uuid.UUID
	resent   func(error) // nil for a reader
	restarts int
}

var errLost = errors.New("cannot reach Cassandra: a connection was lost")

func (k *keyspace) send(ctx context.Context, r Request, parts ...func(*tables)) (err error) {
	var refused error
	for _, part := range parts {
		r.Parts = append(r.Parts, func() {
			k.cluster.mu.Lock()
			defer k.cluster.mu.Unlock()
			switch t := k.cluster.keyspaces[k.name]; {
			case k.resent != nil && k.restarts != k.cluster.restarts:
				refused = errLost
			case t == nil:
				refused = fault.Errorf(store.ErrNoKeyspace, `keyspace %q does not exist or is not migrated; run "projector migrate"`, k.name)
			default:
				part(t)
			}
		})
	}
	r.Keyspace, r.Resent = k.name, k.resent
	switch {
	case ctx.Err() != nil || len(parts) == 0:
		return context.Cause(ctx)
	case k.Network != nil:
		err = k.Network(ctx, r)
	default:
		for _, part := range r.Parts {
			part()
		}
	}
	k.cluster.mu.Lock()
	defer k.cluster.mu.Unlock()
	return cmp.Or(err, refused)
}

func (k *keyspace) read(ctx context.Context, name string, do func(*tables)) error {
	return k.send(ctx, Request{Name: name}, do)
}

// scan yields what one read returns.
func scan[T any](ctx context.Context, k *keyspace, name string, read func(*tables) []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var all []T
		err := k.read(ctx, name, func(t *tables) { all = read(t) })
		if err != nil {
			all = make([]T, 1)
		}
		for _, row := range all {
			if !yield(row, err) {
				return
			}
		}
	}
}

// write makes a mutation of each item.
func write[T any](ctx context.Context, k *keyspace, name string, items []T, apply func(*tables, T)) error {
	parts := make([]func(*tables), len(items))
	for i, item := range items {
		parts[i] = func(t *tables) { apply(t, item) }
	}
	return k.send(ctx, Request{Name: name, Write: true, Logged: name == "Rows.Write"}, parts...)
}

// update changes the metadata as a lightweight transaction does: never late.
func (k *keyspace) update(ctx context.Context, name string, change func(*store.Metadata)) error {
	return k.send(ctx, Request{Name: name}, func(t *tables) { change(&t.metadata) })
}

// Open implements [store.Cluster].
func (c *Client) Open(ctx context.Context, name string) (*store.Keyspace, error) {
	return c.OpenWriter(ctx, name, nil)
}

// OpenReadable implements [store.Cluster].
func (c *Client) OpenReadable(ctx context.Context, name string) (*store.Readable, error) {
	k, err := c.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	return k.Readable(), nil
}

// OpenWriter implements [store.Cluster].
func (c *Client) OpenWriter(ctx context.Context, name string, resent func(error)) (*store.Keyspace, error) {
	c.cluster.mu.Lock()
	k := &keyspace{Client: c, name: name, resent: resent, restarts: c.cluster.restarts}
	c.cluster.mu.Unlock()
	metadata, err := k.Reload(ctx)
	if err != nil {
		return nil, err
	}
	k.id = metadata.ID
	return &store.Keyspace{
		Info:    store.Info{Name: name, Metadata: metadata, Now: func() time.Time { return time.Now().Add(c.Skew) }},
		Catalog: k, Journal: journal{k}, Rows: rows{k}, Checkpoints: checkpoints{k}, DeadLetters: deadLetters{k}, Changes: changeLog{k},
	}, nil
}

// Pointers implements [store.Cluster].
func (c *Client) Pointers(ctx context.Context) (map[string]string, error) {
	c.cluster.mu.Lock()
	defer c.cluster.mu.Unlock()
	pointers := map[string]string{}
	for name, t := range c.cluster.keyspaces {
		pointers[name] = cmp.Or(t.metadata.Readers, name)
	}
	return pointers, context.Cause(ctx)
}

// PointReaders switches a keyspace's readers with no check, for a test.
func (c *Client) PointReaders(ctx context.Context, name, target string) error {
	k, sent := &keyspace{Client: c, name: name}, time.Now()
	return k.update(ctx, "PointReaders", func(m *store.Metadata) { k.point(m, target, sent) })
}

func (k *keyspace) MoveReaders(ctx context.Context, from, to string) (uses string, err error) {
	sent := time.Now()
	err = k.update(ctx, "PointReaders", func(m *store.Metadata) {
		if cmp.Or(m.Readers, k.name) == from {
			k.point(m, to, sent)
		}
		uses = cmp.Or(m.Readers, k.name)
	})
	return uses, err
}

func (k *keyspace) point(m *store.Metadata, target string, sent time.Time) {
	m.SwitchedFrom, m.SwitchSeenAt = cmp.Or(m.Readers, k.name), time.Now()
	m.Readers, m.SwitchedAt = target, sent.Truncate(time.Microsecond)
	if target == k.name {
		m.Readers = ""
	}
}

func (k *keyspace) Reload(ctx context.Context) (m store.Metadata, err error) {
	var r store.Replication
	err = k.read(ctx, "Catalog.Reload", func(t *tables) { m, r = t.metadata, t.replication })
	m.DeparturesFrom = m.RaisedTTL.DeparturesFrom(m.DepartureTTL, time.Now().Add(k.Skew))
	return m, cmp.Or(err, r.Check(k.name, dataCenter))
}

func (k *keyspace) Claim(ctx context.Context, topic string) (string, error) {
	return dataCenter, k.update(ctx, "Catalog.Claim", func(r *store.Metadata) {
		if r.Topic == "" && r.ID == k.id {
			r.Topic, r.DataCenter = topic, dataCenter
		}
	})
}

func (k *keyspace) SetEarlierTopic(ctx context.Context) error {
	return k.update(ctx, "Catalog.SetEarlierTopic", func(r *store.Metadata) { r.EarlierTopic = true })
}

func (k *keyspace) SetCopyingFrom(ctx context.Context, source string) error {
	return k.update(ctx, "Catalog.SetCopyingFrom", func(r *store.Metadata) { r.CopyingFrom = source })
}

func (*keyspace) CheckSchema(context.Context) error { return nil }

func (*keyspace) Replication(context.Context) (replicas, nodes int, err error) { return 1, 1, nil }
