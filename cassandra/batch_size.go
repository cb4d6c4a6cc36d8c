package cassandra

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

// MaxBatchBytes stays under the 50 KiB above which stock Cassandra refuses a batch.
const MaxBatchBytes = 45 << 10

// batchSizes are the sizes up to which changes share a batch.
type batchSizes struct {
	quiet int // the server logs a warning for each larger batch
	large int // just under the size that it refuses
}

var stockBatchSizes = batchSizes{5 << 10, MaxBatchBytes}

// errTooLarge marks a batch that a node has refused for its size.
var errTooLarge = fault.Errorf(store.ErrRejected, "batch too large")

// withBatchSize calls send with the size to fill batches to. If a node refuses one as too
// large, it calls send again with half of that size, and later batches keep to that too.
func (r requester) withBatchSize(ctx context.Context, large bool, send func(maxBytes int) error) error {
	sizes := r.batchSizes(ctx)
	size := sizes.quiet
	if large {
		size = sizes.large
	}
	for {
		if err := send(size); !errors.Is(err, errTooLarge) || size <= 1<<10 {
			return err
		}
		size /= 2
		r.cluster.batchSizes.Store(&batchSizes{min(size, sizes.quiet), size})
	}
}

// batchSizes returns the configured size, or else those that follow from the server's thresholds.
func (r requester) batchSizes(ctx context.Context) batchSizes {
	c := r.cluster
	if known := c.batchSizes.Load(); known != nil {
		return *known
	}
	if size := c.config.MaxBatchBytes; size != 0 {
		return batchSizes{size, size}
	}
	warn, err := r.threshold(ctx, "batch_size_warn_threshold")
	fail, _ := r.threshold(ctx, "batch_size_fail_threshold")
	sizes := stockBatchSizes
	sizes.large = min(sizes.large, cmp.Or(fail*9/10, sizes.large))
	sizes.quiet = min(sizes.large, cmp.Or(warn, sizes.quiet))
	// A role may lack the right to read settings. After an outage, ask again.
	if err == nil || errors.Is(err, fault.ErrPermanent) || errors.Is(err, store.ErrRejected) {
		c.batchSizes.CompareAndSwap(nil, &sizes)
	}
	return sizes
}

// threshold returns a setting in bytes, or 0 if the server does not say.
func (r requester) threshold(ctx context.Context, name string) (bytes int, err error) {
	values, err := r.settings(ctx, name, name+"_in_kb") // Cassandra 4.0 has the second name
	for _, value := range values {
		if kib, err := strconv.Atoi(strings.TrimSuffix(value, "KiB")); err == nil && kib > 0 {
			bytes = kib << 10
		}
	}
	return bytes, err
}
