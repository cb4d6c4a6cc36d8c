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

// stockBatchBytes is the size above which stock Cassandra warns of a batch.
const stockBatchBytes = 5 << 10

// thresholds are the settings that bound a batch, also as Cassandra 4.0 names them.
var thresholds = []string{"batch_size_warn_threshold", "batch_size_fail_threshold", "batch_size_warn_threshold_in_kb", "batch_size_fail_threshold_in_kb"}

// batchBytes is the size up to which changes share a batch: unless configured,
// the largest of which the server logs no warning.
func (r requester) batchBytes(ctx context.Context) int {
	c := r.cluster
	if size := cmp.Or(c.config.MaxBatchBytes, int(c.serverBatchBytes.Load())); size != 0 {
		return size
	}
	size, setting := MaxBatchBytes, ""
	read := false
	err := r.each(ctx, statement{cql: `SELECT value FROM system_views.settings WHERE name IN ?`, args: []any{thresholds}},
		[]any{&setting}, func() {
			if kib, err := strconv.Atoi(strings.TrimSuffix(setting, "KiB")); err == nil && kib > 0 {
				size, read = min(size, kib<<10), true
			}
		})
	if !read {
		size = stockBatchBytes
	}
	// A role may lack the right to read settings. After an outage, ask again.
	if err == nil || errors.Is(err, fault.ErrPermanent) || errors.Is(err, store.ErrRejected) {
		c.serverBatchBytes.Store(int64(size))
	}
	return size
}
