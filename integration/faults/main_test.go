//go:build faults && unix

// Package faults_test drives traffic through each fault, heals it, and demands
// that the tables equal the model with no projector restarted by hand.
//
//	go test -tags faults -timeout 40m ./integration/faults/
//
// Each top-level test has its own servers, and only one runs at a time.
package faults_test

import (
	"os"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/testbed"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }

// TestStockServers shares one broker and one node, both with stock settings.
func TestStockServers(t *testing.T) {
	servers := harness.StartLocal(t, testbed.Options{Heap: "2g"})

	t.Run("servers stay up", func(t *testing.T) {
		harness.BuildSkewed(t)
		inParallel(t, servers, tests{
			"projector frozen past its session": projectorFrozen,
			"connections cut":                   tables(connectionsCut),
			"batches land late":                 tables(batchesLandLate),
			"replay and repair beside traffic":  tables(replayAndRepairBesideTraffic),
			"group offsets reset and deleted":   groupOffsetsChanged,
			"keyspace dropped":                  keyspaceDropped,
			"topic re-created":                  topicRecreated,
			"clock two days fast":               clockOffBy(48 * time.Hour),
			"clock two days slow":               clockOffBy(-48 * time.Hour),
			"a vessel too busy to verify":       tooBusyToVerify,
			"native indexing is off":            nativeIsOff,
		})
	})
	t.Run("fetches under a quota", func(t *testing.T) { fetchesUnderQuota(t, servers.Site(t)) })
	t.Run("Kafka killed", func(t *testing.T) { kafkaKilled(t, servers) })
	t.Run("Cassandra killed", func(t *testing.T) { cassandraKilled(t, servers) })
}

// tests are scenarios by name. Each is given a site that is yet to be created.
type tests map[string]func(*testing.T, *harness.Site)

func inParallel(t *testing.T, servers *harness.Servers, all tests) {
	for name, test := range all {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, servers.Site(t))
		})
	}
}

// native returns the scenario with native indexing.
func native(test func(*testing.T, *harness.Site)) func(*testing.T, *harness.Site) {
	return func(t *testing.T, s *harness.Site) {
		s.Layout.Native = true
		test(t, s)
	}
}

// tables returns the scenario with name rows, the only writes that can leave the logged batch.
func tables(test func(*testing.T, *harness.Site)) func(*testing.T, *harness.Site) {
	return func(t *testing.T, s *harness.Site) {
		s.Layout.Tables = true
		test(t, s)
	}
}

// busy creates the site, and starts two projectors and a stream of traffic.
// The function it returns sends some more, ends the stream and checks the tables.
func busy(s *harness.Site, flags ...string) (projectors []*harness.Process, converge func()) {
	s.Create(4)
	for range 2 {
		projectors = append(projectors, s.Project(append([]string{"--group", s.Keyspace}, flags...)...))
	}
	s.Topic.AwaitMembers(s.Keyspace, 2)
	stop := s.Stream()
	s.AwaitTraffic(200)
	return projectors, func() {
		s.AwaitTraffic(200)
		stop()
		s.Converge()
	}
}
