//go:build unix

package local

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestJavaAdviceNamesWhatDecided(t *testing.T) {
	onlyPrograms(t, map[string]string{"java": javaOf("21")})
	home := t.TempDir()
	if err := os.Mkdir(filepath.Join(home, "bin"), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(home, "bin", "java"), []byte("#!/bin/sh\n"+javaOf("25")), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("JAVA_HOME", home)
	if _, err := findJava(t.Context()); err == nil || !strings.Contains(err.Error(), "is Java 25") || !strings.Contains(err.Error(), "JAVA_HOME chose it") {
		t.Errorf("got %v", err)
	}
}
