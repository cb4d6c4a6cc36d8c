//go:build long && linux

package long_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/harness"
)

// watchMemory returns a function that waits for p to exit and then demands
// that its resident set stayed under limit MiB. It samples the kernel's
// high-water mark, as the figure in rusage starts from this process's own.
func watchMemory(t *testing.T, p *harness.Process) (judge func(limit int) (peak int)) {
	result := make(chan int, 1)
	go func() {
		kib := 0
		for !p.Exited() {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid())) // it may have just exited
			if _, rest, found := strings.Cut(string(status), "VmHWM:"); found {
				_, _ = fmt.Sscan(rest, &kib)
			}
			time.Sleep(20 * time.Millisecond)
		}
		result <- kib >> 10
	}()
	return func(limit int) int {
		t.Helper()
		peak := <-result
		if peak == 0 || peak >= limit {
			t.Errorf("%s peaked at %d MiB, want under %d", p, peak, limit)
		}
		return peak
	}
}
