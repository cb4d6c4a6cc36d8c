package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
)

const javaAdvice = "install Java 17 or 21, and put it first on PATH or name it in JAVA_HOME"

var javaVersion = regexp.MustCompile(`version "(?:1\.)?(\d+)`)

// findJava returns the java program, if it is one that Cassandra runs on.
func findJava(ctx context.Context) (string, error) {
	java, err := exec.LookPath("java")
	if home := os.Getenv("JAVA_HOME"); home != "" {
		if inHome, homeErr := exec.LookPath(filepath.Join(home, "bin", "java")); homeErr == nil {
			java, err = inHome, nil
		}
	}
	if err != nil {
		return "", errors.New("java is not installed; " + javaAdvice)
	}
	banner, err := exec.CommandContext(ctx, java, "-version").CombinedOutput()
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if err != nil {
		return "", fmt.Errorf("%s does not run (%w); %s", java, err, javaAdvice)
	}
	match := javaVersion.FindSubmatch(banner)
	if match == nil {
		return "", fmt.Errorf("%s does not tell its version; %s", java, javaAdvice)
	}
	if major := string(match[1]); major != "17" && major != "21" {
		return "", fmt.Errorf("%s is Java %s, on which Cassandra %s does not run; %s", java, major, CassandraVersion, javaAdvice)
	}
	return java, nil
}
