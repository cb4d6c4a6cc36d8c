//go:build faults && unix

package faults_test

import (
	"fmt"
	"maps"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/judge"
	"github.com/vesselprojector/vessel-projector/integration/testbed"
)

// TestJudgedReads has other processes read while vessels change and things break.
// Package judge then demands that no read lacked what was confirmed before it began.
func TestJudgedReads(t *testing.T) {
	// Three nodes would spend this short test, and both cores, in Java's optimizing compiler.
	t.Setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")
	servers := harness.StartLocal(t, testbed.Options{Nodes: 3})
	program := buildWitness(t, servers.Site(t))
	t.Run("a planted leak is found", func(t *testing.T) { plantedLeak(t, servers.Site(t), program) })
	t.Run("through faults", func(t *testing.T) { readsThroughFaults(t, servers, program) })
}

// outage is how long a fault lasts if nothing can be awaited meanwhile. It is
// longer than a request's timeout.
const outage = 6 * time.Second

func readsThroughFaults(t *testing.T, servers *harness.Servers, program string) {
	s := servers.Site(t).Create(4)
	writing, writersLinks := s.Linked()
	reading, readersLinks := s.Linked()
	project := func() *harness.Process { return writing.Project("--group", s.Keyspace) }
	first, second := project(), project()
	s.Topic.AwaitMembers(s.Keyspace, 2)
	tr := newTrial(t, reading, program, newDriver(t, s, 600))
	defer tr.verdict() // also if a phase gives up

	tr.phase("no fault", func() {})
	tr.phase("a projector and a reader killed", func() {
		s.AwaitProgress()
		first.Kill()
		first = project()
		tr.startWitness(otherCenter)
	})
	tr.phase("a projector and the readers frozen", func() {
		s.AwaitProgress()
		second.Signal(syscall.SIGSTOP)
		s.Topic.AwaitMembers(s.Keyspace, 1)
		tr.signalWitnesses(syscall.SIGSTOP)
		s.AwaitProgress()
		s.AwaitProgress()
		// They wake with an old view of vessels that have changed since.
		second.Signal(syscall.SIGCONT)
		tr.signalWitnesses(syscall.SIGCONT)
		s.Topic.AwaitMembers(s.Keyspace, 2)
	})
	tr.phase("links cut", func() {
		// Hides are confirmed while the readers can learn of none.
		cutWhile(t, readersLinks, func() { time.Sleep(outage / 2) })
		cutWhile(t, writersLinks[:1], s.AwaitProgress)
		cutWhile(t, writersLinks[1:], s.AwaitProgress)
	})
	tr.phase("a node frozen", func() {
		node := servers.Local.Cassandra[1]
		must(t, node.Freeze())
		time.Sleep(outage)
		must(t, node.Thaw())
	})
	tr.phase("a replay", func() { s.OK("replay") })

	rebuilt, _ := s.Rebuild()
	tr.phase("a switch", func() {
		s.OK("switch", rebuilt.Keyspace)
		// From here on, a reader that stayed behind is out of date.
		first.Kill()
		second.Kill()
		tr.startWitness(ownerCenter)
	})

	// This comes last, as a node that has missed a schema change is slow to start.
	node := servers.Local.Cassandra[0]
	tr.phase("a node killed", func() {
		rebuilt.AwaitProgress()
		node.Kill()
		servers.Disconnect()
	})
	// Beside readers or traffic, a node can take minutes to start on two cores.
	tr.signalWitnesses(syscall.SIGSTOP)
	restart(t, node)
	tr.signalWitnesses(syscall.SIGCONT)
	tr.phase("a node back, with old rows", func() {
		s.Eventually("the node is a replica again", func() error { return readEveryReplica(s, s.Hosts[1]) })
	})
}

func cutWhile(t *testing.T, links []*harness.Link, meanwhile func()) {
	for _, link := range links {
		if link.Cut() == 0 {
			t.Error("a link carried no connection, so cutting it proves nothing")
		}
		defer link.Mend()
	}
	meanwhile()
}

// A vessel's public rows are put back with a stamp that no hide can beat.
// Every kind of read must be caught showing it, and no other vessel be blamed.
func plantedLeak(t *testing.T, s *harness.Site, program string) {
	s.Create(1).Project()
	d := newDriver(t, s, 5)
	tr := newTrial(t, s, program, d)
	tr.awaitWatches()

	leaked := d.fleet[0]
	const columns, values = "uuid, name, category, visibility, creation_center", "?, ?, 'tug', 'all_centers', ?"
	row := []any{judge.ID(leaked.number).String(), leaked.state().Name, ownerCenter, time.Now().Add(time.Hour).UnixMicro()}
	s.CQL(`INSERT INTO %s.vessels_by_uuid (`+columns+`) VALUES (`+values+`) USING TIMESTAMP ?`, row...)
	for _, table := range []string{"vessels", "vessels_by_category"} {
		s.CQL(`INSERT INTO %s.`+table+` (scope, `+columns+`) VALUES ('_ALL', `+values+`) USING TIMESTAMP ?`, row...)
	}
	d.apply(d.fleet, (*drivenVessel).hide)
	tr.awaitWatches(leaked.number)
	tr.history.Phases = []judge.Phase{{Name: "a leak", Ended: time.Now()}}

	s.Eventually("every kind of read is caught", func() error {
		caught := map[string]bool{}
		for _, v := range tr.collect().Violations() {
			if v.Vessel != leaked.number {
				t.Fatal("another vessel is blamed:", v)
			}
			if v.Center == otherCenter {
				caught[v.Kind] = true
			}
		}
		if len(caught) < len(readKinds)+len(watchKinds) {
			return fmt.Errorf("only %v are", slices.Sorted(maps.Keys(caught)))
		}
		return nil
	})
}
