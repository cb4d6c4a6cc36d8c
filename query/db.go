// Package query is the five reads of the vessel tables and a search, for services to embed.
//
// Every read names the center that asks, and shows it the public vessels and
// its own. That is a filter, not authentication: the caller must know who is
// asking.
//
// A list that is read while a vessel moves may miss that vessel, but never
// returns it twice in one page or iteration.
package query

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"github.com/gocql/gocql"

	"github.com/vesselprojector/vessel-projector/cassandra"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/read/await"
	"github.com/vesselprojector/vessel-projector/internal/read/follower"
	"github.com/vesselprojector/vessel-projector/internal/read/reader"
)

// Match these with [errors.Is].
var (
	// ErrNotFound is a vessel that does not exist, or is hidden from the center.
	ErrNotFound = errors.New("vessel not found")
	// ErrInvalid is a fault in the request: a center, text, window, limit,
	// cursor or receipt. The message says which.
	ErrInvalid = errors.New("invalid request")
	// ErrDeadLetter is an event that the projector refused.
	ErrDeadLetter = await.ErrDeadLetter
	// ErrOverruled is an event that was projected, and that the tables do not show.
	ErrOverruled = errors.New("overruled")
	// ErrNeverProjected means that the tables have no known age yet.
	ErrNeverProjected = reader.ErrNeverProjected
	// ErrTooLarge is a fleet past [Config.MaxVessels] or [Config.MaxBytes], in a read from memory.
	ErrTooLarge = follower.ErrTooLarge
)

func invalid(format string, args ...any) error { return fault.Errorf(ErrInvalid, format, args...) }

// Config says how to reach the tables.
type Config struct {
	Hosts    []string // host or host:port, in the local data center
	Keyspace string   // default "vessel"
	// DataCenter is the only data center that is read. It defaults to that of the first host that answers.
	DataCenter string
	Username   string
	Password   string        `json:"-"`
	TLS        *tls.Config   // nil for none; host names are verified
	Timeout    time.Duration // for one request; default 5 s
	// MaxVessels is the largest fleet that the DB copies into memory; default
	// [DefaultMaxVessels]. Past it, such reads fail with [ErrTooLarge].
	MaxVessels int
	// MaxBytes limits that copy's estimated memory likewise. The default is about 1 GB, or
	// 512 bytes for each of MaxVessels if that is more.
	MaxBytes int
}

// DefaultMaxVessels is the default of [Config.MaxVessels].
const DefaultMaxVessels = follower.DefaultMaxVessels

// Format keeps the password out of logs.
func (c Config) Format(f fmt.State, _ rune) {
	fmt.Fprintf(f, "{%v %s %s %s}", c.Hosts, c.Keyspace, c.DataCenter, c.Username)
}

// DB reads one keyspace, or the one that "projector switch" points it to. It is
// safe for concurrent use; a service needs only one.
type DB struct {
	handle //nolint:unused // reader.Of and reader.Wrap use it
}

type handle = reader.Handle //nolint:unused // its lower case keeps the field out of the API

func (db *DB) reader() *reader.DB { return reader.Of(db) }

// Open connects, and checks that the keyspace is migrated and not too new. The
// DB then reconnects by itself after any outage.
func Open(ctx context.Context, config Config) (*DB, error) {
	cluster, err := cassandra.New(cassandra.Config{
		Hosts: config.Hosts, DataCenter: config.DataCenter, Username: config.Username, Password: config.Password,
		TLS: config.TLS, Timeout: config.Timeout,
	})
	if err != nil {
		return nil, err
	}
	db, err := open(ctx, cluster, config.Keyspace)
	if err != nil {
		return nil, err
	}
	db.SetMaxVessels(config.MaxVessels)
	db.SetMaxBytes(config.MaxBytes)
	return db, nil
}

// New reads through the caller's own session, at a quorum whatever its
// default. Close leaves that session open.
func New(ctx context.Context, session *gocql.Session, keyspace string) (*DB, error) {
	return open(ctx, cassandra.Borrow(session), keyspace)
}

func open(ctx context.Context, cluster reader.Cluster, keyspace string) (*DB, error) {
	db := reader.Wrap[DB](reader.New(cluster, cmp.Or(keyspace, "vessel"), true))
	if _, err := db.reader().Keyspace(ctx); err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

// SetMaxVessels changes [Config.MaxVessels], or sets it for a DB from [New].
func (db *DB) SetMaxVessels(n int) {
	db.reader().Follower().SetMaxVessels(cmp.Or(n, DefaultMaxVessels))
}

// SetMaxBytes changes [Config.MaxBytes], or sets it for a DB from [New].
func (db *DB) SetMaxBytes(n int) { db.reader().Follower().SetMaxBytes(n) }

// Cached returns the same DB with every read served from the fleet in memory, which the first read loads. Such a read
// shows all that was confirmed maxAge before it began, and all that this DB's WaitFor has confirmed. If the fleet
// cannot be made that current, the read fails. Calling Cached is cheap.
func (db *DB) Cached(maxAge time.Duration) *DB { return reader.Wrap[DB](db.reader().Cached(maxAge)) }

// Close frees the fleet in memory, and ends every watch and the connections that Open made. It also closes every DB
// that [DB.Cached] has returned.
func (db *DB) Close() { db.reader().Close() }
