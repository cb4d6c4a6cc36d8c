//go:build linux

package harness

import (
	"runtime"
	"slices"
	"testing"
)

func TestAProcessHasItsOwnPeakAndSettings(t *testing.T) {
	ballast := slices.Repeat([]byte{1}, 64<<20)
	t.Setenv("PROJECTOR_KEYSPACE", "someones")
	r := new(Servers).SiteOf(t, "").Exec("sh", "-c", `sleep 2; test -z "$PROJECTOR_KEYSPACE"`).Wait().Exits(0)
	if r.PeakKiB == 0 || r.PeakKiB >= len(ballast)>>10 {
		t.Errorf("a shell's peak is %d KiB", r.PeakKiB)
	}
	runtime.KeepAlive(ballast)
}
