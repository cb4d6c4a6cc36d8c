// Package pipeline projects a topic in rounds. [Run] and [Replay] are both this.
//
// Records and progress flow one way, through a goroutine for each stage:
//
//	read and judge → collect into a round → write → checkpoint
//
// The collector merges events by vessel while the round before is written. So
// an idle projector applies each event at once, and one that is behind works by
// the vessel, not by the event. A round can be abandoned at any point: nothing
// is checkpointed until it is written, and writing it again changes nothing.
package pipeline

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/ingest/registry"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/internal/write/metrics"
)

// Config is what Run and Replay share.
type Config struct {
	Topic    topic.Log
	Cluster  store.Cluster
	Keyspace string
	// AcceptGaps gives, by partition, the one log start at which to go on
	// although records before it were never projected.
	AcceptGaps map[int]int64
	// TrustProducerClocks accepts a topic whose timestamps the broker does not bound.
	TrustProducerClocks bool
	Concurrency         int // groups of vessels in flight
	IndexAhead          int // the size of a group from which name rows are written apart; 0 for the default
	Log                 *slog.Logger
	Metrics             *metrics.Metrics
	Registry            *registry.Client // for Avro; may be nil
	Tracer              trace.Tracer     // for the rounds of Run; may be nil
}

// Activities, as /readyz names them.
const (
	joining = "joining the group"
	writing = "writing a round"
	storing = "storing checkpoints"
)

const (
	maxWait = 5 * time.Second
	// maxRejections in a row outlast a schema change that is still spreading.
	maxRejections = 7
)

type pipeline struct {
	Config
	abandoned atomic.Int64    // rounds, since one was finished
	warned    map[string]bool // the warnings that have been logged
	// One fault fails many requests at once, and is worth one line.
	resendLog, stallLog rate.Sometimes
	largeBatchLog       sync.Once
}

func newPipeline(config Config) *pipeline {
	return &pipeline{
		Config: config, warned: map[string]bool{},
		resendLog: rate.Sometimes{Interval: maxWait}, stallLog: rate.Sometimes{Interval: maxWait},
	}
}

// retry starts the work again from what is stored, until it succeeds, ctx ends,
// or its error is permanent.
func (p *pipeline) retry(ctx context.Context, attempt func(context.Context) error) error {
	waits, rejections := fault.Backoff(maxWait), 0
	return backoff.RetryNotify(func() error {
		began := time.Now()
		err := attempt(ctx)
		if time.Since(began) > 2*maxWait {
			waits.Reset()
		}
		if time.Since(began) > time.Hour {
			rejections = 0
		}
		rejections++
		if !errors.Is(err, store.ErrRejected) {
			rejections = 0
		}
		if errors.Is(err, fault.ErrPermanent) || rejections == maxRejections {
			return backoff.Permanent(err)
		}
		return err
	}, backoff.WithContext(waits, ctx), func(err error, wait time.Duration) {
		if errors.Is(err, errMoved) {
			p.Log.Info("resuming from the stored checkpoints", "cause", err)
			return
		}
		p.Metrics.Health.Blame(err)
		p.Log.Warn("waiting to start again from the stored checkpoints", "wait", wait.Round(time.Millisecond), "cause", err)
	})
}

// open starts an attempt at writing to a keyspace, or of copying from one.
func (p *pipeline) open(ctx context.Context, name string) (*store.Keyspace, error) {
	k, err := p.Cluster.OpenWriter(ctx, name, func(cause error) {
		p.Metrics.Resends.Inc()
		p.Metrics.Health.Blame(cause)
		p.resendLog.Do(func() { p.Log.Warn("sending a request again", "cause", cause) })
	})
	if err != nil {
		return nil, err
	}
	return k, k.CheckWriteFormat()
}

// permanentIf makes err permanent if it matches any of the kinds.
func permanentIf(err error, kinds ...error) error {
	for _, kind := range kinds {
		if errors.Is(err, kind) {
			return fault.Permanent("%w", err)
		}
	}
	return err
}
