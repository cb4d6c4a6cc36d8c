//go:build long && linux

// Package long_test runs the projector at full size: memory, time and
// tombstones. It reads peak memory from Linux's /proc.
//
//	go test -tags long -v -timeout 40m ./integration/long/
package long_test

import (
	"os"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/harness"
)

func TestMain(m *testing.M) {
	harness.Patience = 20 * time.Minute
	os.Exit(harness.Main(m))
}
