// Package metrics is what a running projector shows over HTTP.
package metrics

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

// Metrics is one projector's measurements.
type Metrics struct {
	Registry *prometheus.Registry
	Health   *Health

	Lag, HeldBack                   *prometheus.GaugeVec // by partition
	Vessels                         *prometheus.GaugeVec // has no label, and no sample until the first estimate
	Events                          [EventTypes]prometheus.Counter
	OpenDeadLetters                 prometheus.Gauge
	Applied, Refused, Skipped       prometheus.Counter
	Unkeyed, Restamps               prometheus.Counter
	HidesLost, DeletionsLost        prometheus.Counter
	Resends, Abandoned, FetchFaults prometheus.Counter
	EventAge                        prometheus.Histogram
	RoundVessels, RoundSeconds      prometheus.Histogram
	BatchBytes, BatchSeconds        prometheus.Histogram

	switched prometheus.Gauge
}

// New returns metrics in a registry of their own.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	byPartition := func(name, help string) *prometheus.GaugeVec {
		return add.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{"partition"})
	}
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return add.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	gauge := func(name, help string) prometheus.Gauge {
		return add.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	histogram := func(name, help string, first, factor float64, count int) prometheus.Histogram {
		buckets := prometheus.ExponentialBuckets(first, factor, count)
		return add.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets})
	}
	records := counters("projector_records_total", "Records in finished rounds, by outcome.", "outcome")
	overruled := counters("projector_overruled_total",
		"Hides and deletions that lost to an event published before them with a later time.", "event")
	retries := counters("projector_retries_total", "Requests sent again, rounds abandoned, and fetches that failed.", "kind")
	unkeyed := counters("projector_unkeyed_records_total", "Events whose record key is not their vessel's UUID.")
	restamps := counters("projector_restamps_total", "Writes begun again for another writer or a slow clock.")
	m := &Metrics{
		Registry: registry,
		Health:   &Health{stalls: map[string]stall{}},
		Lag: byPartition("projector_lag_records",
			"Offsets between the checkpoint and the committed end, on the partitions owned."),
		HeldBack: byPartition("projector_held_back_records",
			"Offsets behind an open transaction, on the partitions owned."),
		OpenDeadLetters: gauge("projector_dead_letters_open", "Dead letters in the keyspace that are not dismissed."),
		Applied:         records.WithLabelValues("applied"),
		Refused:         records.WithLabelValues("dead_letter"),
		Skipped:         records.WithLabelValues("skipped"),
		Unkeyed:         unkeyed.WithLabelValues(),
		Restamps:        restamps.WithLabelValues(),
		HidesLost:       overruled.WithLabelValues("hide"),
		DeletionsLost:   overruled.WithLabelValues("deletion"),
		Resends:         retries.WithLabelValues("request"),
		Abandoned:       retries.WithLabelValues("round"),
		FetchFaults:     retries.WithLabelValues("fetch"),
		EventAge: histogram("projector_event_age_seconds",
			"Age of a vessel's oldest waiting record when its write settles.", 0.004, 2, 20),
		RoundVessels: histogram("projector_round_vessels", "Vessels in a round.", 1, 4, 9),
		RoundSeconds: histogram("projector_round_seconds", "Time to write a round.", 0.002, 2, 16),
		BatchBytes:   histogram("projector_batch_bytes", "Size of a logged batch, as Cassandra counts it.", 256, 2, 9),
		BatchSeconds: histogram("projector_batch_seconds", "Time to have a logged batch acknowledged.", 0.001, 2, 14),
		switched:     gauge("projector_switched", "1 while the keyspace's readers are switched to another keyspace."),
	}
	m.Vessels = add.NewGaugeVec(prometheus.GaugeOpts{
		Name: "projector_vessels", Help: "Vessels in the keyspace, estimated every five minutes from a sample of the journal.",
	}, nil)
	applied := counters("projector_events_total", "Accepted events in finished rounds, by type.", "type")
	for t, label := range eventLabels {
		m.Events[t] = applied.WithLabelValues(label)
	}
	add.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "projector_stalled_seconds", Help: "How long the projector has been trying without progress; 0 while it is well.",
	}, func() float64 {
		stalled, _ := m.Health.worst()
		return stalled.Seconds()
	})
	return m
}

// Identify adds the series by which alerts tell one keyspace's projectors from another's.
func (m *Metrics) Identify(version, keyspace, topic string) error {
	return m.Registry.Register(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "projector_info", Help: "Always 1. The labels say which release projects which topic into which keyspace.",
		ConstLabels: prometheus.Labels{"version": version, "keyspace": keyspace, "topic": topic},
	}, func() float64 { return 1 }))
}

// Handler serves /metrics, /livez and /readyz.
func (m *Metrics) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.Registry, promhttp.HandlerOpts{}))
	// This always succeeds: any fault that a restart could mend ends the process.
	mux.HandleFunc("GET /livez", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "alive") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := m.Health.Ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ready")
	})
	return mux
}

const switchPoll = 10 * time.Second

// WatchSwitch reports, until ctx ends, whether the keyspace's readers were
// switched away. That tells an alert whether its projectors may be stopped.
func (m *Metrics) WatchSwitch(ctx context.Context, cluster store.Cluster, keyspace string) {
	for fault.Sleep(ctx, switchPoll) == nil {
		k, err := cluster.Open(ctx, keyspace)
		switch {
		case err != nil: // the pipeline reports an outage
		case k.Readers == "" || k.Readers == k.Name:
			m.switched.Set(0)
		default:
			m.switched.Set(1)
		}
	}
}
