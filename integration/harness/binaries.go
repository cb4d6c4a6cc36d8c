package harness

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
)

// releaseCommit is the release of format 1, whose keyspaces and readers must go on working.
const releaseCommit = "c2ad272f7a15d54654f47dcf2b71e86565fe0e04"

// Release returns a copy of s whose commands are run by the released binary.
func (s *Site) Release() *Site {
	s.t.Helper()
	program, err := releaseProgram()
	s.must(err)
	released := *s
	released.program = program
	return &released
}

// testedSource is where the binary under test is built from.
func testedSource() (string, error) {
	if os.Getenv("VESSEL_TEST_RELEASE") != "" {
		return releaseSource()
	}
	return moduleRoot()
}

var testedProgram = sync.OnceValues(func() (string, error) { return build("projector", testedSource) })

var releaseProgram = sync.OnceValues(func() (string, error) { return build("release", releaseSource) })

var moduleRoot = sync.OnceValues(func() (string, error) {
	file, err := output(".", "go", "env", "GOMOD")
	return filepath.Dir(strings.TrimSpace(string(file))), err
})

var releaseSource = sync.OnceValues(func() (string, error) {
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	archive, err := output(root, "git", "archive", "--format=zip", releaseCommit)
	if err != nil {
		return "", fmt.Errorf(`the release is built from the project's history; in a shallow clone, run "git fetch --unshallow": %w`, err)
	}
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return "", err
	}
	source := filepath.Join(scratch, "release-source")
	return source, os.CopyFS(source, files)
})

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
