package cassandra

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/gocql/gocql"

	"github.com/vesselprojector/vessel-projector/internal/fault"
)

// changesSchema is a context key, which is set on the requests that change the schema.
type changesSchema struct{}

// route sends a request to the node that took the previous request.
// The zero route is the context key, and the value is a *route.
type route struct {
	last  string // that node's id
	again bool   // for one try only, as the node may have frozen
}

// hostPolicy follows a route. It also sends every process's schema changes to one node,
// which makes them one at a time. If two nodes both created a table, it would get two ids.
type hostPolicy struct{ gocql.HostSelectionPolicy }

func (p hostPolicy) Pick(q gocql.ExecutableQuery) gocql.NextHost {
	next := p.HostSelectionPolicy.Pick(q)
	if q == nil {
		return next
	}
	r, routed := q.Context().Value(route{}).(*route)
	if !routed && q.Context().Value(changesSchema{}) == nil {
		return next
	}
	var up []gocql.SelectedHost
	for host := next(); host != nil; host = next() {
		up = append(up, host)
	}
	if !routed {
		r = new(route)
		slices.SortFunc(up, func(a, b gocql.SelectedHost) int { return strings.Compare(a.Info().HostID(), b.Info().HostID()) })
	}
	if i := slices.IndexFunc(up, func(h gocql.SelectedHost) bool { return h.Info().HostID() == r.last }); r.again && i > 0 {
		up[0], up[i] = up[i], up[0]
	}
	r.again = false
	return func() (host gocql.SelectedHost) {
		if len(up) > 0 {
			host, up = up[0], up[1:]
			r.last = host.Info().HostID()
		}
		return host
	}
}

// define changes the schema. After each statement it waits until the local nodes
// that are up agree; the others fetch the schema when they come back.
func (k *keyspace) define(ctx context.Context, statements ...string) error {
	nodes, err := k.countNodes(ctx)
	if err != nil {
		return err
	}
	for _, s := range statements {
		if err := k.exec(context.WithValue(ctx, changesSchema{}, true), k.bind(s)); err != nil {
			return err
		}
		if err := k.awaitAgreement(ctx, nodes); err != nil {
			return err
		}
	}
	if len(nodes) > 1 {
		// A reader in another data center may start next. Whether a node there is
		// down cannot be told from here, so this wait may run out.
		_ = await(ctx, 12, func() error { return k.checkPeersAgree(ctx) })
	}
	return context.Cause(ctx)
}

func await(ctx context.Context, tries uint64, check func() error) error {
	return backoff.Retry(check, backoff.WithContext(backoff.WithMaxRetries(fault.Backoff(time.Second), tries), ctx))
}

var errDisagreement = errors.New(`the nodes that are up disagree on the schema; see "nodetool describecluster"`)

// awaitAgreement waits for the local nodes. It asks once for each node, because they take turns to answer.
func (r requester) awaitAgreement(ctx context.Context, nodes map[string]int) error {
	return await(ctx, 60, func() error {
		versions := map[string]bool{}
		for _, n := range nodes {
			for range n {
				version, err := r.local(ctx, "schema_version")
				if err != nil {
					return err
				}
				versions[version] = true
			}
		}
		if len(versions) > 1 {
			return errDisagreement
		}
		return nil
	})
}

func (r requester) checkPeersAgree(ctx context.Context) error {
	want, err := r.local(ctx, "schema_version")
	if err != nil {
		return err
	}
	version, agree := "", true
	err = r.each(ctx, statement{cql: `SELECT schema_version FROM system.peers`}, []any{&version},
		func() { agree = agree && version == want })
	if err == nil && !agree {
		return errDisagreement
	}
	return err
}

// redefine runs the statements that needed returns for the present schema. Some statements cannot be
// repeated, so after a failure it tries again if another migration has changed what is needed.
func (k *keyspace) redefine(ctx context.Context, needed func(present map[string][]string) []string) error {
	var tried []string
	var failure error
	for {
		present, err := k.schema(ctx)
		if err != nil {
			return err
		}
		statements := needed(present)
		if failure != nil && slices.Equal(statements, tried) {
			return failure
		}
		tried, failure = statements, k.define(ctx, statements...)
		if failure == nil {
			return nil
		}
	}
}
