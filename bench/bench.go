package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/gocql/gocql"
	"github.com/twmb/franz-go/pkg/kgo"
)

const projectorPackage = "github.com/vesselprojector/vessel-projector/cmd/projector"

// bench is one run of the benchmark.
type bench struct {
	options
	peer  peer
	cql   *gocql.Session
	kafka *kgo.Client

	ownServers bool

	dir   string // removed at the end
	id    string // in the name of each topic and keyspace
	names int
}

func run(ctx context.Context, o options) error {
	began := time.Now()
	dir, err := os.MkdirTemp("", "vessel-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	b := &bench{options: o, peer: peer{o.bento}, dir: dir, id: strconv.FormatInt(began.UnixMilli(), 36)}
	if err := b.findPrograms(ctx); err != nil {
		return err
	}
	if b.brokers == "" {
		stop, err := b.startServers(ctx)
		if err != nil {
			return err
		}
		defer stop()
	}
	if b.cql, err = connectCassandra(b.cassandra); err != nil {
		return err
	}
	defer b.cql.Close()
	if b.kafka, err = connectKafka(ctx, b.brokers); err != nil {
		return err
	}
	defer b.kafka.Close()
	if b.ownServers {
		// Ctrl-C takes the broker away, and a record in flight would wait for it for ever.
		defer context.AfterFunc(ctx, b.kafka.Close)()
	}
	if err := b.printSetting(ctx); err != nil {
		return err
	}
	if err := b.warm(ctx); err != nil {
		return fmt.Errorf("warming up: %w", err)
	}

	for _, stage := range []struct {
		workloads []string
		run       func(context.Context) error
	}{
		// First, as their two large loads finish warming Cassandra up.
		{[]string{"reads", "search"}, b.readsAndSearch},
		{[]string{"history"}, b.history},
		{[]string{"distinct", "steady"}, b.distinctAndSteady},
		{[]string{"latency"}, b.latency},
		{[]string{"growth"}, b.growth},
	} {
		if !b.wants(stage.workloads...) {
			continue
		}
		name := strings.Join(stage.workloads, " and ")
		log.Print(name)
		if err := stage.run(ctx); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	fmt.Printf("\nThe tables were checked row by row, and were right. The run took %s.\n", time.Since(began).Round(time.Second))
	return nil
}

// findPrograms fails on a wrong path before any server has been started.
func (b *bench) findPrograms(ctx context.Context) error {
	if b.bento != "" {
		if _, err := exec.LookPath(b.bento); err != nil {
			return fmt.Errorf("-bento: %w", err)
		}
	}
	if b.projector != "" {
		if _, err := exec.LookPath(b.projector); err != nil {
			return fmt.Errorf("-projector: %w", err)
		}
		return nil
	}
	log.Print("building the projector")
	b.projector = filepath.Join(b.dir, "projector")
	if out, err := exec.CommandContext(ctx, "go", "build", "-o", b.projector, projectorPackage).CombinedOutput(); err != nil {
		return fmt.Errorf("building the projector: %w\n%s", err, out)
	}
	return nil
}

// sides returns the projector and its peer, in their order for that round.
func (b *bench) sides(round int) []side { return inTurn[side](round, product{}, b.peer) }

// warm gives Cassandra's compiler both sides' kinds of work.
func (b *bench) warm(ctx context.Context) error {
	vessels := b.scaled(distinctVessels / 2)
	for round, began := 0, time.Now(); time.Since(began) < b.warmUp; round++ {
		log.Print("warming up")
		for _, who := range b.sides(round) {
			if _, err := b.historyTurn(ctx, who, vessels, 3*vessels); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bench) printSetting(ctx context.Context) error {
	var version string
	var others int
	if err := b.cql.Query("SELECT release_version FROM system.local").WithContext(ctx).Scan(&version); err != nil {
		return err
	}
	if err := b.cql.Query("SELECT count(*) FROM system.peers").WithContext(ctx).Scan(&others); err != nil {
		return err
	}
	settings := "its default settings"
	if b.projectorFlags != "" {
		settings = "`" + b.projectorFlags + "`"
	}
	fmt.Printf("# Benchmark\n\n"+
		"- Machine: %s/%s, %d cores for servers and clients together; %s.\n"+
		"- Cassandra %s, nodes: %d. Warm-up: %s. Seed: %d. Scale: %g.\n"+
		"- The projector runs with %s. Rates include process start.\n"+
		"- The peer is %s: a logged batch an event, %d in flight, at `LOCAL_QUORUM`. "+
		"It cannot apply deltas, so it is fed ready-made whole rows.\n"+
		"- The sides take turns, each in a new keyspace. Turns: %d. A figure is their median, and peak RSS their highest.\n",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(),
		version, others+1, b.warmUp, b.seed, b.scale, settings, b.peer.name(), inFlight, b.rounds)
	return nil
}
