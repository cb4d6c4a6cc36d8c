//go:build real && unix

// Package real_test runs the product with the programs that the other suites
// stand in for, such as an image builder and Prometheus. A test whose program
// is missing fails, and names what to install.
//
//	go test -tags real -timeout 60m ./integration/real/
package real_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/vesselprojector/vessel-projector/integration/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }

// requireProgram fails the test unless the program is on the PATH.
func requireProgram(t *testing.T, program, install string) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs " + program)
	}
	if _, err := exec.LookPath(program); err != nil {
		t.Fatalf("this test needs %s; install %s", program, install)
	}
}
