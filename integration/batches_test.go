package integration_test

import (
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/google/uuid"
	dto "github.com/prometheus/client_model/go"

	"github.com/vesselprojector/vessel-projector/cassandra"
	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/internal/write/metrics"
	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
	"github.com/vesselprojector/vessel-projector/projection"
)

func TestBatchesGrowWithTheRoundAndAreSplitIfRefused(t *testing.T) {
	s := harness.New(t)
	s.Migrate()
	written := 0
	for _, c := range []struct {
		name                           string
		vessels, configured            int
		leastKiB, mostKiB, timesLogged int // the mean size of a batch
	}{
		{name: "a small round", vessels: 200, leastKiB: 4, mostKiB: 5},
		{name: "a large round", vessels: 1000, leastKiB: 35, mostKiB: 45, timesLogged: 1},
		{name: "a configured size", vessels: 1000, configured: 10 << 10, leastKiB: 8, mostKiB: 10},
		{name: "a size that the node refuses", vessels: 1000, configured: 160 << 10, leastKiB: 30, mostKiB: 40},
	} {
		cluster, err := cassandra.New(cassandra.Config{Hosts: s.Hosts, MaxBatchBytes: c.configured})
		if err != nil {
			t.Fatal(err)
		}
		defer cluster.Close()
		writes := make([]projection.Write, c.vessels)
		for i := range writes {
			id := uuid.New()
			created := events.Created{Name: "Ada", Category: "cargo", CreationCenter: "oslo", Visibility: events.AllCenters}
			writes[i] = projection.Write{Vessel: id, Facts: projection.FactsOf(ownEvent(id, 0, created), 0, int64(i))}
		}
		var log strings.Builder
		config := pipeline.Config{
			Topic: s.Topic.Client(), Cluster: cluster, Keyspace: s.Keyspace, Concurrency: 1,
			Metrics: metrics.New(), Log: slog.New(slog.NewTextHandler(&log, nil)),
		}
		var batches dto.Metric
		var rows int
		err = errors.Join(pipeline.Repairer(config)(t.Context(), writes), config.Metrics.BatchBytes.Write(&batches),
			s.Session().Query(`SELECT COUNT(*) FROM `+s.Keyspace+`.vessels_by_uuid`).Scan(&rows))
		written += c.vessels
		mean := batches.GetHistogram().GetSampleSum() / float64(batches.GetHistogram().GetSampleCount()) / 1024
		logged := strings.Count(log.String(), "batches are larger")
		if err != nil || rows != written || mean < float64(c.leastKiB) || mean > float64(c.mostKiB) || logged != c.timesLogged {
			t.Errorf("%s: %d of %d rows, in batches of %.1f KiB, logged %d times: %v", c.name, rows, written, mean, logged, err)
		}
	}
}
