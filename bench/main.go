// Bench measures the projector beside a peer, on real Kafka and Cassandra, and
// prints Markdown tables. Progress goes to standard error.
//
//	go run ./bench [-bento PATH] [-tables] [-baseline PATH] [-only history,distinct] [-growth] [-nodes 3]
//
// Distinct, Steady and verify at 1.2 million vessels:
//
//	go run ./bench -only distinct,steady,verify -scale 100 -rounds 1 -warm-up 0
//
// Search and the reads from memory, beside PostgreSQL's pg_trgm:
//
//	go run ./bench -only replica,replica-growth -postgres /usr/lib/postgresql/15/bin
//
// It exits 1 if a step fails or a table comes out wrong.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/harness"
)

// workloads are those of a default run.
var workloads = []string{
	"history", "distinct", "steady", "later", "renames", "hides", "verify", "native", "rounds", "latency", "reads", "search", "replica", "commands",
	"undo", "followers", "serve",
}

// growths are the workloads at ten times the size, which have to be asked for.
var growths = []string{"growth", "replica-growth"}

type options struct {
	bento, postgres, projector, baseline, projectorFlags string
	borrowed                                             *harness.Servers // nil to start some
	chosen                                               []string
	tables                                               bool
	rounds, nodes                                        int
	scale                                                float64
	seed                                                 uint64
	warmUp                                               time.Duration
}

func main() {
	log.SetFlags(log.Ltime)
	if err := dispatch(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func dispatch(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if len(args) == 5 && args[0] == sinkCommand {
		return sink(ctx, args[1], args[2], args[3], args[4])
	}
	o, err := parseOptions(args)
	if err != nil {
		return err
	}
	return run(ctx, o)
}

func parseOptions(args []string) (options, error) {
	var o options
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.StringVar(&o.bento, "bento", "", "`path` of a Bento v1.20 binary, as the peer (default: the same batches by plain gocql)")
	flags.StringVar(&o.postgres, "postgres", "", "`directory` of PostgreSQL's programs, for pg_trgm as the peer of Search (default: no peer)")
	flags.StringVar(&o.projector, "projector", "", "`path` of the projector (default: build it)")
	flags.StringVar(&o.baseline, "baseline", "", "`path` of another projector, which takes turns as one more side, except in reads, search and growth")
	flags.BoolVar(&o.tables, "tables", false, "add the projector with --indexing tables as a side, and give a baseline that mode too")
	flags.StringVar(&o.projectorFlags, "projector-flags", "", "more `flags` for its run and replay, separated by spaces")
	brokers := flags.String("brokers", "", "loopback `host:port` list of a running Kafka (default: start servers)")
	cassandra := flags.String("cassandra", "", "loopback `host:port` list of a running Cassandra; search and native need SASI and views enabled")
	only := flags.String("only", strings.Join(workloads, ","), "`workloads` to run; growth and replica-growth are two more")
	growth := flags.Bool("growth", false, "also compare the time per event, and the replica, at ten times the size")
	flags.IntVar(&o.rounds, "rounds", 5, "turns for each side; a figure is their median")
	flags.IntVar(&o.nodes, "nodes", 1, "Cassandra nodes to start")
	flags.Float64Var(&o.scale, "scale", 1, "multiplies every workload's size")
	flags.Uint64Var(&o.seed, "seed", 1, "seed of the workloads")
	flags.DurationVar(&o.warmUp, "warm-up", 45*time.Second, "unmeasured load before the first workload; 0 suits warm servers")
	if err := flags.Parse(args); err != nil {
		return o, err
	}

	o.chosen = strings.Split(*only, ",")
	for _, name := range o.chosen {
		if known := slices.Concat(workloads, growths); !slices.Contains(known, name) {
			return o, fmt.Errorf("-only: %q is none of %s", name, strings.Join(known, ", "))
		}
	}
	if *growth {
		o.chosen = append(o.chosen, growths...)
	}
	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case o.rounds < 1 || o.nodes < 1 || o.scale <= 0:
		return o, errors.New("-rounds, -nodes and -scale must be above 0")
	case *brokers == "" && *cassandra == "":
		return o, nil
	case o.nodes != 1:
		return o, errors.New("-nodes is for servers that the benchmark starts, not for -cassandra")
	}
	var err error
	o.borrowed, err = harness.Borrow(*brokers, *cassandra)
	return o, err
}

func (o options) wants(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(o.chosen, name) })
}

func (o options) scaled(n int) int { return int(math.Ceil(float64(n) * o.scale)) }
