package metrics

import (
	"context"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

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
