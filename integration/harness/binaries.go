package harness

import (
	"archive/zip"
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// releases are the commits, by write format, whose keyspaces and readers must go on working.
var releases = map[int]*release{
	1: newRelease("c2ad272f7a15d54654f47dcf2b71e86565fe0e04"),
	2: newRelease("1060c9a65806a14d4a4b929c7cf46bce632b2a21"),
	3: newRelease("965627466e2d93f522313be90939d6f899fe872b"),
}

// ReleasedFormats returns the write format of each release, the oldest first.
func ReleasedFormats() []int { return slices.Sorted(maps.Keys(releases)) }

// BuildReleases builds every release now, so that no compiler slows the tests that follow.
func BuildReleases(t *testing.T) {
	t.Helper()
	skipIfShort(t)
	for _, format := range ReleasedFormats() {
		if _, err := releases[format].program(); err != nil {
			t.Fatal(err)
		}
	}
}

// release is built when it is first needed.
type release struct{ source, program func() (string, error) }

func newRelease(commit string) *release {
	source := sync.OnceValues(func() (string, error) { return checkOut(commit) })
	// With no path in it, the build is cached from one run to the next.
	return &release{source, sync.OnceValues(func() (string, error) { return build("release-"+commit[:7], source, "-trimpath") })}
}

// Release returns a copy of s whose commands are run by the release of that
// write format. It limits s itself to what the first two releases can do, if it is one of those.
func (s *Site) Release(format int) *Site {
	s.t.Helper()
	if format < 3 {
		s.LimitToReleases()
	}
	program, err := releases[format].program()
	s.must(err)
	released := *s
	released.program = program
	return &released
}

// testedSource is where the binary under test is built from.
func testedSource() (string, error) {
	setting := os.Getenv("VESSEL_TEST_RELEASE")
	if setting == "" {
		return moduleRoot()
	}
	format, _ := strconv.Atoi(setting)
	if releases[format] == nil {
		return "", fmt.Errorf("VESSEL_TEST_RELEASE is %q; set it to one of %v", setting, ReleasedFormats())
	}
	return releases[format].source()
}

var testedProgram = sync.OnceValues(func() (string, error) { return build("projector", testedSource) })

var moduleRoot = sync.OnceValues(func() (string, error) {
	file, err := output(".", "go", "env", "GOMOD")
	return filepath.Dir(strings.TrimSpace(string(file))), err
})

func checkOut(commit string) (string, error) {
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	archive, err := output(root, "git", "archive", "--format=zip", commit)
	if err != nil {
		return "", fmt.Errorf(`a release is built from the project's history; in a shallow clone, run "git fetch --unshallow": %w`, err)
	}
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return "", err
	}
	source := filepath.Join(scratch, "source-"+commit[:7])
	return source, os.CopyFS(source, files)
}

func build(name string, source func() (string, error), flags ...string) (string, error) {
	dir, err := source()
	if err != nil {
		return "", err
	}
	program := filepath.Join(scratch, name)
	if runtime.GOOS == "windows" {
		program += ".exe"
	}
	args := append([]string{"build", "-buildvcs=false", "-o", program}, flags...)
	_, err = output(dir, "go", append(args, "./cmd/projector")...)
	return program, err
}

// output runs a tool in dir, and puts its complaints in the error.
func output(dir, tool string, args ...string) ([]byte, error) {
	var complaints bytes.Buffer
	cmd := exec.Command(tool, args...)
	cmd.Dir, cmd.Stderr = dir, &complaints
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, &complaints)
	}
	return out, nil
}
