//go:build long && linux

package long_test

import (
	"testing"

	"github.com/vesselprojector/vessel-projector/integration/harness"
)

// watchMemory returns a function that waits for p to exit and then demands
// that its resident set stayed under limit MiB.
func watchMemory(t *testing.T, p *harness.Process) (judge func(limit int) (peak int)) {
	return func(limit int) int {
		t.Helper()
		peak := p.Wait().PeakKiB >> 10
		if peak == 0 || peak >= limit {
			t.Errorf("%s peaked at %d MiB, want under %d", p, peak, limit)
		}
		return peak
	}
}
