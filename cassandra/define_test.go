package cassandra

import (
	"context"
	"slices"
	"testing"

	"github.com/gocql/gocql"
)

// takingTurns offers its hosts from another one each time.
type takingTurns struct {
	gocql.HostSelectionPolicy
	ids []string
}

type offered struct{ *gocql.HostInfo }

func (o offered) Info() *gocql.HostInfo { return o.HostInfo }
func (offered) Mark(error)              {}

func (p *takingTurns) Pick(gocql.ExecutableQuery) gocql.NextHost {
	p.ids = append(p.ids[1:], p.ids[0])
	left := slices.Clone(p.ids)
	return func() gocql.SelectedHost {
		if len(left) == 0 {
			return nil
		}
		host := offered{new(gocql.HostInfo)}
		host.SetHostID(left[0])
		left = left[1:]
		return host
	}
}

func TestARouteGoesBackToItsNodeOnce(t *testing.T) {
	policy, via := hostPolicy{&takingTurns{ids: []string{"a", "b", "c"}}}, new(route)
	query := new(gocql.Query).WithContext(context.WithValue(t.Context(), route{}, via))
	var got []string
	for try := range 3 {
		got = append(got, policy.Pick(query)().Info().HostID())
		if try == 0 {
			via.again = true
		}
	}
	if !slices.Equal(got, []string{"b", "b", "a"}) {
		t.Errorf("the requests went to %q", got)
	}
}

func TestSchemaChangesGoToOneNode(t *testing.T) {
	firstPicks := func(ctx context.Context) (ids []string) {
		policy := hostPolicy{&takingTurns{ids: []string{"a", "b", "c"}}}
		for range 3 {
			ids = append(ids, policy.Pick(new(gocql.Query).WithContext(ctx))().Info().HostID())
		}
		return ids
	}
	if got := firstPicks(context.WithValue(t.Context(), changesSchema{}, true)); !slices.Equal(got, []string{"a", "a", "a"}) {
		t.Errorf("schema changes went to %q", got)
	}
	if got := firstPicks(t.Context()); !slices.Equal(got, []string{"b", "c", "a"}) {
		t.Errorf("other requests went to %q", got)
	}
}
