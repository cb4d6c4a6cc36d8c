//go:build faults && unix

package faults_test

import (
	"context"
	"errors"
	"io"
	"log"
	"net/netip"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/integration/testbed"
	"github.com/vesselprojector/vessel-projector/query"
)

func TestTwoDataCenters(t *testing.T) {
	// A killed node keeps all that it had. What it misses reaches it only by a read of both.
	servers := harness.StartLocal(t, testbed.Options{
		Nodes: 2, RemoteNodes: 1, CassandraYAML: "hinted_handoff_enabled: false\ncommitlog_sync: batch\ncommitlog_sync_period: 0ms",
	})
	first := servers.Site(t)
	remote := *first // the same keyspace, read in the second data center
	first.Hosts, remote.Hosts = first.Hosts[:1], first.Hosts[1:]
	second := remote.Sibling() // a keyspace that is written there, from the same topic

	first.Create(1)
	remote.OK("query", "list", "--center", "oslo")
	second.Migrate()
	vessel := first.Traffic.Cargo("Secret", model.Public)
	first.Topic.Send(append(first.Traffic.Findable(), vessel)...)
	first.Project()
	second.Project()
	first.CatchUp()
	remote.CheckReads("le-havre")
	remote.Run("run").Exits(2).Says("datacenter1")

	borrowed, err := query.New(t.Context(), sessionWith(t, remote.Hosts[0]), remote.Keyspace)
	must(t, err)
	defer borrowed.Close()
	readers := map[string]*query.DB{"Open": remote.Reader(), "New": borrowed}

	// The second data center misses a hide, which only the first one's replica has.
	first.Eventually("the second keyspace has the vessel", func() error { return exitsWith(second.Get("le-havre", vessel.Vessel), 0) })
	far := servers.Local.Cassandra[1]
	far.Kill()
	first.Feed(harness.JSONLines(first.Traffic.Hide(vessel)), "publish", "--wait", "-").Exits(0)
	first.Get("le-havre", vessel.Vessel).Exits(1)
	restart(t, far)
	for name, db := range readers {
		first.Eventually("the reader has reconnected", func() error {
			_, err := db.Center("le-havre").Get(t.Context(), vessel.Vessel)
			if err == nil {
				t.Fatalf("the reader from %s got the hidden vessel", name)
			}
			if errors.Is(err, query.ErrNotFound) {
				return nil
			}
			return err
		})
	}
	if shown := remote.Query("le-havre", "search", "secret"); len(shown) > 0 {
		t.Errorf("a search shows %v", shown)
	}

	// Cut off from the writers, only the data center's own keyspace answers.
	near := servers.Local.Cassandra[0]
	must(t, near.Freeze())
	defer func() { must(t, near.Thaw()) }()
	late := first.Traffic.Cargo("Late", model.Public)
	second.Feed(harness.JSONLines(late), "publish", "--wait", "-").Exits(0)
	second.Get("le-havre", late.Vessel).Exits(0)
	second.Get("le-havre", vessel.Vessel).Exits(1)
	remote.Get("le-havre", late.Vessel).Exits(2).Says("every data center")
	for name, db := range readers {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		if page, err := db.Center("le-havre").List().Page(ctx, 10, ""); err == nil {
			t.Errorf("the reader from %s got %d vessels that it cannot know to be current", name, len(page.Vessels))
		}
		cancel()
	}
}

func exitsWith(r harness.Result, code int) error {
	if r.Code != code {
		return errors.New(r.String())
	}
	return nil
}

// sessionWith returns a session whose only coordinator is that node.
func sessionWith(t *testing.T, host string) *gocql.Session {
	t.Helper()
	address := netip.MustParseAddrPort(host)
	config := gocql.NewCluster(host)
	config.Port, config.ProtoVersion, config.ReconnectInterval = int(address.Port()), 4, time.Second
	config.HostFilter = gocql.WhiteListHostFilter(address.Addr().String())
	config.Logger = log.New(io.Discard, "", 0)
	session, err := config.CreateSession()
	must(t, err)
	t.Cleanup(func() { go session.Close() }) // it can hang while a node is away
	return session
}
