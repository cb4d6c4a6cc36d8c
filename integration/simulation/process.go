package simulation

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
)

// process is one run of a command, with its own clients and clock.
type process struct {
	*world
	name     string
	ctx      context.Context
	stop     context.CancelFunc // as SIGTERM does
	log      *twin.Log
	client   *twin.Client
	config   pipeline.Config
	slowness float64 // the share of its requests that are slow
	// landed, if set, sees each request as it takes effect.
	landed func(twin.Request)

	readsOnly       bool // it writes nothing to Cassandra
	watches         bool
	restartsAtStart int
	killed          bool
	frozenUntil     time.Time
}

var errKilled = errors.New("killed")

func (w *world) start(name string, k *keyspace) *process {
	d := w.dice(name)
	p := &process{world: w, name: name, log: k.log.Open(), slowness: pick(d, 0, 0.05, 0.05, 0.3)}
	p.ctx, p.stop = context.WithCancel(w.ctx)
	p.client = w.cluster.Connect()
	p.client.Network, p.client.Skew = p.request, d.upTo(2*w.maxSkew)-w.maxSkew
	p.config = pipeline.Config{
		Topic: broker{p.log, p}, Cluster: p.client, Keyspace: k.Name,
		Concurrency: 1 + d.IntN(2), IndexAhead: pick(d, 0, 1, 2),
		Log: slog.New(slog.DiscardHandler), Metrics: sharedMetrics,
	}
	w.step(func() {
		p.restartsAtStart = w.restarts
		w.notef(name, "starts on %s, with its clock off by %s", k.Name, p.client.Skew)
	})
	return p
}

func (p *process) kill() {
	p.notef(p.name, "is killed")
	p.killed = true
	p.stop()
}

// freezeAtNextAnswer makes the process act much later on what it is told next.
func (p *process) freezeAtNextAnswer(pause time.Duration) {
	p.landed = func(twin.Request) {
		p.notef(p.name, "is frozen for %s", pause)
		p.frozenUntil, p.landed = time.Now().Add(pause), nil
	}
}

// undisturbed reports whether Cassandra still has all that the process saw.
func (p *process) undisturbed() bool { return p.restarts == p.restartsAtStart }

// wait lets time pass, and more while the process is frozen.
func (p *process) wait(ctx context.Context, d time.Duration) error {
	for {
		err := fault.Sleep(ctx, d)
		p.step(func() {
			d = time.Until(p.frozenUntil)
			if p.killed {
				err = errKilled
			}
		})
		if err != nil || d <= 0 {
			return err
		}
		d += d / 1000 // its goroutines wake one by one
	}
}

// supervise runs a command again and again, as an operator or an init system
// would, until it returns nil and Cassandra has kept its work.
func (w *world) supervise(name string, k *keyspace, command func(*process) error) {
	for life, done := 0, false; !done && w.sleep(w.dice(name).upTo(300*time.Millisecond)); life++ {
		p := w.start(fmt.Sprint(name, ".", life), k)
		err := command(p)
		p.stop()
		w.step(func() {
			w.notef(p.name, "ends: %v", err)
			_, isGap := errors.AsType[*pipeline.GapError](err)
			switch {
			case isGap:
				// The topic was trimmed just after it read the checkpoints. A true gap would stop every run.
			case errors.Is(err, fault.ErrPermanent):
				w.failf("%s needs an operator: %w", p.name, err)
			case err == nil && p.readsOnly:
				done = true
			case err == nil && !p.killed && p.undisturbed():
				done = true
				w.sync()
			}
		})
	}
}

var errStopped = errors.New("stopped")

func (w *world) keepProjecting(name string, k *keyspace, after time.Duration) {
	w.tasks.Go(func() {
		w.sleep(after)
		slot := -1
		w.supervise(name, k, func(p *process) error {
			retiring := false
			w.step(func() {
				if slot < 0 {
					slot, w.projectors = len(w.projectors), append(w.projectors, nil)
				}
				w.projectors[slot], retiring = p, k.retiring
			})
			if retiring {
				return nil
			}
			err := pipeline.Run(p.ctx, p.config, "")
			if err == nil {
				return errStopped
			}
			return fault.Permanent("%w", err)
		})
	})
}
