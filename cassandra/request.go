package cassandra

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/gocql/gocql"

	"github.com/vesselprojector/vessel-projector/internal/fault"
)

// PageRows is the most vessels fetched by one request. A vessel with no
// departure has two tombstones, and Cassandra warns above a thousand.
const PageRows = 400

// resendFor is how long a writer sends a request again while it times out.
const resendFor = time.Minute

// errTimedOut marks a request that timed out for all of resendFor.
var errTimedOut = errors.New("timed out")

// requester sends requests, and is the one place that sends them again.
type requester struct {
	cluster *Cluster
	fence   *fence // nil for a reader
}

type fence struct {
	losses  int64
	resends func(error)
}

// do runs attempt, which must be safe to repeat.
func (r requester) do(ctx context.Context, attempt func(*gocql.Session) error) error {
	var wait backoff.BackOff
	started := time.Now()
	for tries := 1; ; tries++ {
		if r.fence != nil && r.fence.losses != r.cluster.dialer.losses.Load() {
			return r.cluster.lost(errors.New("a connection was lost"))
		}
		err := guard(r.cluster.session.Load(), attempt)
		switch {
		case err == nil:
			if r.cluster.downSince.Load() != 0 {
				r.cluster.downSince.Store(0)
			}
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, gocql.ErrNoConnections):
			r.cluster.noteDown()
		case r.fence == nil && (disconnected(err) || timedOut(err)) && tries < 3:
			continue // the next node may be well
		case r.fence != nil && timedOut(err):
			if time.Since(started) > resendFor {
				return fault.Mark(errTimedOut, "%w", r.cluster.translate(err))
			}
			r.fence.resends(r.cluster.translate(err))
			if wait == nil {
				wait = fault.Backoff(2 * time.Second)
			}
			if err := fault.Sleep(ctx, wait.NextBackOff()); err != nil {
				return err
			}
			continue
		}
		return r.cluster.translate(err)
	}
}

// guard keeps the panics of a borrowed session's host policy from its owner.
func guard(session *gocql.Session, attempt func(*gocql.Session) error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the driver panicked: %v", p)
		}
	}()
	return attempt(session)
}

// statement is CQL and its bound values.
type statement struct {
	cql  string
	args []any
}

func bind(cql string, args ...any) statement { return statement{cql, args} }

func (s statement) query(ctx context.Context, session *gocql.Session) *gocql.Query {
	return session.Query(s.cql, s.args...).WithContext(ctx).Consistency(gocql.LocalQuorum)
}

func (r requester) exec(ctx context.Context, s statement) error {
	return r.do(ctx, func(session *gocql.Session) error { return s.query(ctx, session).Exec() })
}

func (r requester) batch(ctx context.Context, kind gocql.BatchType, statements []statement) error {
	entries := make([]gocql.BatchEntry, len(statements))
	for i, s := range statements {
		entries[i] = gocql.BatchEntry{Stmt: s.cql, Args: s.args}
	}
	return r.do(ctx, func(session *gocql.Session) error {
		b := session.NewBatch(kind).WithContext(ctx)
		b.Entries = entries
		return session.ExecuteBatch(b)
	})
}

// scanFunc reads the next row, and reports whether there was one.
type scanFunc[T any] func(*gocql.Iter) (T, bool)

// fetch returns all the rows of a statement that bounds them itself.
func fetch[T any](ctx context.Context, r requester, s statement, scan scanFunc[T]) ([]T, error) {
	rows, _, err := fetchPage(ctx, r, s, 0, nil, scan)
	return rows, err
}

func fetchPage[T any](ctx context.Context, r requester, s statement, size int, state []byte, scan scanFunc[T]) (rows []T, next []byte, err error) {
	err = r.do(ctx, func(session *gocql.Session) error {
		iter := s.query(ctx, session).PageSize(size).PageState(state).Iter()
		rows, next = make([]T, 0, iter.NumRows()), iter.PageState()
		for row, ok := scan(iter); ok; row, ok = scan(iter) {
			rows = append(rows, row)
		}
		return iter.Close()
	})
	return rows, next, err
}

// eachPage visits a statement's rows, holding one page of them at a time.
func eachPage[T any](ctx context.Context, r requester, s statement, size int, scan scanFunc[T], visit func([]T) error) error {
	var state []byte
	for {
		rows, next, err := fetchPage(ctx, r, s, size, state, scan)
		if err == nil {
			err = visit(rows)
		}
		if state = next; err != nil || len(state) == 0 {
			return err
		}
	}
}

func scanText(iter *gocql.Iter) (s string, ok bool) {
	ok = iter.Scan(&s)
	return s, ok
}
