package cassandra

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/gocql/gocql"
	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

// resendFor is how long a writer sends a request again while it times out.
const resendFor = time.Minute

// requester sends requests, and is the one place that sends them again.
type requester struct {
	cluster      *Cluster
	fence        *fence   // nil for a reader
	writers      *writers // nil if a local quorum is always enough
	everyReplica bool     // its reads are at ALL
}

// fence fails a writer's requests once a connection has been lost.
type fence struct {
	losses int64
	resent func(error)
}

// do runs attempt, which must be safe to repeat.
func (r requester) do(ctx context.Context, attempt func(*gocql.Session) error) error {
	// A reader tries the next two nodes without a pause, because they may be healthy.
	waits, began := backoff.WithMaxRetries(&backoff.ZeroBackOff{}, 2), time.Now()
	if r.fence != nil {
		waits = fault.Backoff(2 * time.Second)
	}
	err := backoff.Retry(func() error {
		session, err := r.cluster.connect(ctx)
		if err != nil {
			return backoff.Permanent(err)
		}
		if r.fence != nil && r.fence.losses != r.cluster.dialer.losses.Load() {
			return backoff.Permanent(r.cluster.lost(errors.New("a connection was lost")))
		}
		err = guard(session, attempt)
		r.cluster.note(err)
		if err == nil {
			return nil
		}
		cause := r.cluster.translate(err)
		switch {
		case r.fence == nil && (disconnected(err) || timedOut(err)):
			return cause
		case r.fence == nil || !timedOut(err):
			return backoff.Permanent(cause)
		case time.Since(began) > resendFor:
			return backoff.Permanent(fault.Errorf(store.ErrTimeout, "%w", cause))
		}
		r.fence.resent(cause)
		return cause
	}, backoff.WithContext(waits, ctx))
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return r.writers.explain(err)
}

// guard turns a panic into an error, as the host policy of a service's own session can panic.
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

// and returns the statement with more text and values.
func (s statement) and(cql string, args ...any) statement {
	return statement{s.cql + cql, append(s.args[:len(s.args):len(s.args)], args...)}
}

func (s statement) query(ctx context.Context, session *gocql.Session, level gocql.Consistency) *gocql.Query {
	return session.Query(s.cql, s.args...).WithContext(ctx).Consistency(level)
}

func (r requester) exec(ctx context.Context, s statement) error {
	return r.do(ctx, func(session *gocql.Session) error { return s.query(ctx, session, r.writers.consistency()).Exec() })
}

// concurrently sends a request for each item. All its callers together keep no
// more in flight than the configuration allows.
func concurrently[T any](ctx context.Context, r requester, items []T, send func(context.Context, *T) error) error {
	one := func(ctx context.Context, item *T) error {
		defer func() { <-r.cluster.inFlight }()
		return send(ctx, item)
	}
	senders, sending := errgroup.WithContext(ctx)
	for i := range items {
		select {
		case r.cluster.inFlight <- struct{}{}:
		case <-sending.Done():
			return cmp.Or(senders.Wait(), context.Cause(ctx))
		}
		if len(items) == 1 {
			return cmp.Or(one(ctx, &items[0]), senders.Wait())
		}
		senders.Go(func() error { return one(sending, &items[i]) })
	}
	return senders.Wait()
}

func (r requester) execAll(ctx context.Context, statements []statement) error {
	return concurrently(ctx, r, statements, func(ctx context.Context, s *statement) error { return r.exec(ctx, *s) })
}

func (r requester) batch(ctx context.Context, kind gocql.BatchType, entries []gocql.BatchEntry) error {
	if len(entries) == 0 {
		return nil
	}
	return r.do(ctx, func(session *gocql.Session) error {
		b := session.NewBatch(kind).WithContext(ctx)
		b.Entries = entries
		return session.ExecuteBatch(b)
	})
}

// get scans a statement's only row into targets. With no row, it leaves them unchanged.
func (r requester) get(ctx context.Context, s statement, targets ...any) error {
	return r.each(ctx, s, targets, func() {})
}

// each scans every row into targets, and calls visit after each row. The statement
// must limit the number of rows.
func (r requester) each(ctx context.Context, s statement, targets []any, visit func()) error {
	_, err := r.page(ctx, s, 0, nil, targets, visit)
	return err
}

// page is like each, but reads one page and returns where the next page starts. A reply comes
// whole or not at all, so a request that is sent again visits no row twice.
func (r requester) page(
	ctx context.Context, s statement, size int, state []byte, targets []any, visit func(),
) (next []byte, err error) {
	err = r.do(ctx, func(session *gocql.Session) error {
		level := r.writers.consistency()
		if r.everyReplica {
			level = gocql.All
		}
		iter := s.query(ctx, session, level).PageSize(size).PageState(state).Iter()
		if level == gocql.LocalQuorum && !r.writers.trusts(iter.Host()) {
			_ = iter.Close() // the next answer replaces this one
			iter = s.query(ctx, session, gocql.EachQuorum).PageSize(size).PageState(state).Iter()
		}
		next = iter.PageState()
		for iter.Scan(targets...) {
			visit()
		}
		return iter.Close()
	})
	return next, err
}
