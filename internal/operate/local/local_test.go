//go:build unix

package local

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// onlyPrograms leaves on PATH nothing but these shell scripts, and empties the cache.
func onlyPrograms(t *testing.T, scripts map[string]string) (cache string) {
	t.Helper()
	bin, home := t.TempDir(), t.TempDir()
	for name, script := range scripts {
		if err := os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", bin)
	t.Setenv("JAVA_HOME", "")
	t.Setenv("HOME", home)
	t.Setenv("XDG_CACHE_HOME", home)
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(cache, "vessel-projector")
}

func javaOf(version string) string { return `echo 'openjdk version "` + version + `"' >&2` }

func TestMissingPrerequisiteIsNamed(t *testing.T) {
	for want, programs := range map[string]map[string]string{
		"java is not installed": {},
		"is Java 25":            {"java": javaOf("25")},
		"is Java 8":             {"java": javaOf("1.8.0_402")},
		"mvn is not installed":  {"java": javaOf("17.0.9")},
		"no route to the jars":  {"java": javaOf("21.0.1"), "mvn": "echo no route to the jars; exit 1"},
	} {
		t.Run(want, func(t *testing.T) {
			cache := onlyPrograms(t, programs)
			if _, err := Start(t.Context(), Options{}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
			if left, _ := os.ReadDir(cache); len(left) > 0 {
				t.Errorf("the failure left %v in the cache", left)
			}
		})
	}
}

func TestCancelLeavesNoProcess(t *testing.T) {
	pidFile := filepath.Join(t.TempDir(), "pid")
	onlyPrograms(t, map[string]string{"java": javaOf("21"), "mvn": "echo $$ >'" + pidFile + "'; exec /bin/sleep 60"})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	failure := make(chan error, 1)
	go func() {
		_, err := Start(ctx, Options{})
		failure <- err
	}()

	pid := 0
	for pid == 0 {
		select {
		case err := <-failure:
			t.Fatal(err)
		case <-time.After(10 * time.Millisecond):
			text, _ := os.ReadFile(pidFile)
			pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		}
	}
	cancel()
	if err := <-failure; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if err := syscall.Kill(pid, 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("process %d is still there (%v)", pid, err)
	}
}
