//go:build real && unix

// Package real_test runs the product with the programs that the other suites
// stand in for, such as an image builder and Prometheus. A test whose program
// is missing fails, and names what to install.
//
//	go test -tags real -count 1 -timeout 60m ./integration/real/
package real_test

import (
	"errors"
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

// writeWithMode writes a file whose mode does not depend on the umask.
func writeWithMode(t *testing.T, path, text string, mode os.FileMode) {
	t.Helper()
	if err := errors.Join(os.WriteFile(path, []byte(text), mode), os.Chmod(path, mode)); err != nil {
		t.Fatal(err)
	}
}
