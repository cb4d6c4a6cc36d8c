package metrics

import (
	"context"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// EventType is an event's type, with hides and reveals apart.
type EventType int

const (
	created EventType = iota
	departure
	hide
	reveal
	deletion
	// EventTypes is how many there are.
	EventTypes
)

var eventLabels = [EventTypes]string{
	created: "created", departure: "departure", hide: "hide", reveal: "reveal", deletion: "deletion",
}

// TypeOf takes the facts of one event.
func TypeOf(f *projection.Facts) EventType {
	switch {
	case f.Created.Set():
		return created
	case f.Hidden.Set():
		return hide
	case f.Revealed.Set():
		return reveal
	case f.Deleted.Set():
		return deletion
	}
	return departure
}

const (
	fleetPoll = 5 * time.Minute
	// sampleRows gives a standard error of about 2%, unless most of the vessels are deleted.
	sampleRows = 2000
)

// WatchFleet estimates the number of vessels, at once and then slowly, until ctx ends. It
// asks the keyspace, so every projector reports the whole fleet, whichever partitions it has.
func (m *Metrics) WatchFleet(ctx context.Context, cluster store.Cluster, keyspace string) {
	for wait := time.Duration(0); fault.Sleep(ctx, wait) == nil; {
		wait = switchPoll // after an outage, which the pipeline reports
		if vessels, err := estimateFleet(ctx, cluster, keyspace); err == nil {
			m.Vessels.WithLabelValues().Set(float64(vessels))
			wait = fleetPoll
		}
	}
}

// estimateFleet reads buckets of the journal until it has a sample. Vessels are spread evenly over them.
func estimateFleet(ctx context.Context, cluster store.Cluster, keyspace string) (int, error) {
	k, err := cluster.Open(ctx, keyspace)
	if err != nil {
		return 0, err
	}
	var buckets, sampled, found int
	for ; buckets < store.Buckets && sampled < sampleRows; buckets++ {
		rows, vessels, err := k.Journal.Count(ctx, buckets)
		if err != nil {
			return 0, err
		}
		sampled += rows
		found += vessels
	}
	return found * store.Buckets / buckets, nil
}
