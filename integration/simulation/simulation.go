// Package simulation runs the product's own commands and readers on the
// in-memory adapters, through a few simulated seconds of faults. It compares
// each read with package model, and the tables too once the faults have ended.
//
// Every choice is a hash of the seed, of who makes it, and of how many such
// choices they have made. So a seed gives the same faults whatever order Go
// runs the goroutines in. What Go still decides is which of several ready
// channels a select takes, and the order of a map.
package simulation

import (
	"context"
	"fmt"
	globalrand "math/rand"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"testing"
	"testing/synctest"
	"time"
)

// Check runs the seeds from first on, and fails at the first bad one with its
// trace. The test cannot be parallel.
func Check(t *testing.T, first, count uint64) {
	t.Helper()
	// The first lets each seed fix the jitter of backoff, the second names the seed in a panic.
	t.Setenv("GODEBUG", os.Getenv("GODEBUG")+",randseednop=0,tracebacklabels=1")
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	defer debug.SetGCPercent(debug.SetGCPercent(1000)) // a seed keeps little, and allocates much
	for seed := first; seed < first+count; seed++ {
		var w *world
		synctest.Test(t, func(t *testing.T) {
			globalrand.Seed(int64(seed)) //nolint:staticcheck // backoff draws from the global generator
			time.Sleep(time.Until(epoch))
			pprof.Do(t.Context(), pprof.Labels("seed", fmt.Sprint(seed)), func(ctx context.Context) {
				w = newWorld(ctx, seed)
				w.run()
			})
		})
		if w.failure != nil {
			t.Fatalf("%s\nseed %d: %v\nRepeat it: go test ./integration/simulation -first %[2]d -seeds 1", w.trace(), seed, w.failure)
		}
	}
}
