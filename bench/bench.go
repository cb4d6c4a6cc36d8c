package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/gocql/gocql"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/testbed"
)

// bench is one run of the benchmark.
type bench struct {
	options
	ctx    context.Context
	dir    string // removed at the end
	failed bool

	servers  *harness.Servers
	cql      *gocql.Session
	nodePids []int

	products []*product // the projector first
	peer     peer
}

func run(ctx context.Context, o options) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause
		default:
			panic(cause)
		}
	}()
	began := time.Now()
	harness.Patience = time.Duration(max(10, o.scale)) * time.Minute
	b := &bench{options: o, ctx: ctx, peer: peer{o.bento}}
	b.scoped(func(t *scope) {
		t.findPrograms()
		t.connect()
		b.printSetting()
		b.warm()
		b.runWorkloads()
	})
	if b.failed {
		return errors.New("some steps failed; see above")
	}
	fmt.Printf("\nThe tables were checked row by row, and were right. The run took %s.\n", time.Since(began).Round(time.Second))
	return nil
}

func (b *bench) runWorkloads() {
	for _, stage := range []struct {
		workloads []string
		run       func()
	}{
		// First, as their two large loads finish warming Cassandra up.
		{[]string{"reads", "search"}, b.readsAndSearch},
		{[]string{"replica"}, b.replica},
		{[]string{"history"}, b.history},
		{[]string{"distinct", "steady", "later", "renames", "hides", "verify"}, b.liveFleet},
		{[]string{"native"}, b.native},
		{[]string{"rounds"}, b.bursts},
		{[]string{"latency"}, b.latency},
		{[]string{"commands"}, b.commands},
		{[]string{"undo"}, b.undo},
		{[]string{"followers"}, b.followers},
		{[]string{"serve"}, b.serve},
		{[]string{"growth"}, b.growth},
		{[]string{"replica-growth"}, b.replicaGrowth},
	} {
		if b.wants(stage.workloads...) {
			log.Print(slices.DeleteFunc(stage.workloads, func(name string) bool { return !b.wants(name) }))
			stage.run()
		}
	}
}

// findPrograms fails on a wrong path before any server has been started.
func (t *scope) findPrograms() {
	programs := map[string]string{"-bento": t.bento, "-projector": t.projector, "-baseline": t.baseline}
	if t.postgres != "" {
		programs["-postgres"] = filepath.Join(t.postgres, "initdb")
	}
	for flag, path := range programs {
		if _, err := exec.LookPath(path); path != "" && err != nil {
			t.Fatalf("%s: %w", flag, err)
		}
	}
	var err error
	t.dir, err = os.MkdirTemp("", "vessel-bench-")
	t.must(err)
	t.Cleanup(func() { os.RemoveAll(t.dir) })
	if t.projector == "" {
		log.Print("building the projector")
		t.projector, err = harness.Build(t.dir)
		t.must(err)
	}
	t.products = []*product{{label: "projector", program: t.projector, flags: t.projectorFlags}}
	if t.tables {
		t.products = append(t.products, &product{label: "`tables`", program: t.projector, flags: t.projectorFlags, tables: true})
	}
	if t.baseline != "" {
		t.products = append(t.products, &product{label: "baseline", program: t.baseline, tables: t.tables})
	}
}

func (t *scope) connect() {
	var err error
	t.servers = t.borrowed
	if t.servers == nil {
		t.servers, err = harness.Launch(t.ctx, testbed.Options{Nodes: t.nodes, Heap: "2g", Native: true, Say: func(s string) { log.Print(s) }})
		t.must(err)
	}
	t.Cleanup(t.servers.Close)
	t.cql, err = t.servers.Connect()
	t.must(err)
	t.cql.SetConsistency(gocql.LocalQuorum)
	t.nodePids = t.servers.CassandraPids()
}

// warm gives Cassandra's compiler every side's kind of work.
func (b *bench) warm() {
	vessels := b.scaled(distinctVessels / 2)
	for began := time.Now(); time.Since(began) < b.warmUp; {
		log.Print("warming up")
		for _, who := range b.sides() {
			b.historyTurn(who, vessels, 3*vessels)
		}
	}
}

func (b *bench) printSetting() {
	var version string
	var others int
	b.must(b.cql.Query("SELECT release_version FROM system.local").WithContext(b.ctx).Scan(&version))
	b.must(b.cql.Query("SELECT count(*) FROM system.peers").WithContext(b.ctx).Scan(&others))
	settings := "its default settings"
	if b.projectorFlags != "" {
		settings = "`" + b.projectorFlags + "`"
	}
	fmt.Printf("# Benchmark\n\n"+
		"- Machine: %s/%s, %d cores for servers and clients together; %s.\n"+
		"- Cassandra %s, nodes: %d. Warm-up: %s. Seed: %d. Scale: %g.\n"+
		"- The projector runs with %s. Rates include process start.\n"+
		"- The peer is %s: a logged batch an event, %d in flight, at `LOCAL_QUORUM`. "+
		"It cannot apply deltas, so it is fed ready-made whole rows. It writes no journal and no name index, and deletes nothing.\n"+
		"- The sides take turns, each in a new keyspace. Turns: %d. A figure is their median, and peak RSS their highest.\n"+
		"- Cassandra's CPU is all that its nodes used while the clock ran, the benchmark's polls included.\n",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(),
		version, others+1, b.warmUp, b.seed, b.scale, settings, b.peer.name(), inFlight, b.rounds)
	if b.baseline != "" {
		fmt.Printf("- The baseline is `%s`, at its default settings but for -tables, in keyspaces that it makes itself.\n", b.baseline)
	}
}
