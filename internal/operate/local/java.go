package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
)

var javaVersion = regexp.MustCompile(`version "(?:1\.)?(\d+)`)

// findJava returns the java program, if Cassandra runs on its version.
func findJava(ctx context.Context) (string, error) {
	if runtime.GOOS == "windows" {
		return "", fmt.Errorf("the servers cannot run on Windows, which Cassandra %s does not support; "+
			"use WSL 2, or deploy/compose.yaml", CassandraVersion)
	}
	advice := "install Java 17 or 21, and put it first on PATH or name it in JAVA_HOME"
	java, err := exec.LookPath("java")
	if home := os.Getenv("JAVA_HOME"); home != "" {
		if inHome, homeErr := exec.LookPath(filepath.Join(home, "bin", "java")); homeErr == nil {
			java, err = inHome, nil
			advice = "JAVA_HOME chose it, and outranks PATH: point JAVA_HOME at Java 17 or 21, or unset it"
		}
	}
	if err != nil {
		return "", errors.New("java is not installed; " + advice)
	}
	banner, err := exec.CommandContext(ctx, java, "-version").CombinedOutput()
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if err != nil {
		return "", fmt.Errorf("%s does not run (%w); %s", java, err, advice)
	}
	match := javaVersion.FindSubmatch(banner)
	if match == nil {
		return "", fmt.Errorf("%s does not tell its version; %s", java, advice)
	}
	if major := string(match[1]); major != "17" && major != "21" {
		return "", fmt.Errorf("%s is Java %s, on which Cassandra %s does not run; %s", java, major, CassandraVersion, advice)
	}
	return java, nil
}
