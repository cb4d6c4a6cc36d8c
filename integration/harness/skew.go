package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Skewed returns a copy of s whose commands have a clock that is ahead by that
// much, or behind. The first call compiles nearly everything again.
func (s *Site) Skewed(by time.Duration) *Site {
	s.t.Helper()
	program, err := skewedProgram()
	s.must(err)
	skewed := *s
	skewed.program = program
	skewed.Env = append(slices.Clone(s.Env), fmt.Sprint("VESSEL_TEST_SKEW=", int64(by.Seconds())))
	return &skewed
}

// BuildSkewed compiles for [Site.Skewed] now, so that this does not starve the
// tests that run beside its first use.
func BuildSkewed(t *testing.T) {
	t.Helper()
	if _, err := skewedProgram(); err != nil {
		t.Fatal(err)
	}
}

// skewSource joins package time, which can import next to nothing.
const skewSource = `package time

import "syscall"

var skew = func() int64 {
	text, _ := syscall.Getenv("VESSEL_TEST_SKEW")
	seconds, _ := atoi(text)
	return int64(seconds)
}()
`

// Go reads the clock without the C library, so only a patch to time.Now can skew it.
var skewedProgram = sync.OnceValues(func() (string, error) {
	root, err := output(".", "go", "env", "GOROOT")
	if err != nil {
		return "", err
	}
	dir := filepath.Join(strings.TrimSpace(string(root)), "src", "time")
	source, err := os.ReadFile(filepath.Join(dir, "time.go"))
	if err != nil {
		return "", err
	}
	const reading = "sec, nsec, mono := runtimeNow()\n"
	if !bytes.Contains(source, []byte(reading)) {
		return "", fmt.Errorf("time.Now no longer has the line %q", reading)
	}
	overlay, err := writeOverlay(dir, map[string]string{
		"time.go": strings.Replace(string(source), reading, reading+"sec += skew\n", 1),
		"skew.go": skewSource,
	})
	if err != nil {
		return "", err
	}
	return build("skewed", testedSource, "-overlay", overlay)
})

// writeOverlay returns a file for go build -overlay that puts the files in dir.
func writeOverlay(dir string, files map[string]string) (string, error) {
	replace := map[string]string{}
	for name, text := range files {
		patched := filepath.Join(scratch, name)
		if err := os.WriteFile(patched, []byte(text), 0o600); err != nil {
			return "", err
		}
		replace[filepath.Join(dir, name)] = patched
	}
	text, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		return "", err
	}
	overlay := filepath.Join(scratch, "overlay.json")
	return overlay, os.WriteFile(overlay, text, 0o600)
}
