package harness

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestJarsArePreferredUnlessTheVariableChooses(t *testing.T) {
	t.Setenv("JAVA_HOME", "jdk")
	for _, c := range []struct{ setting, programs, want string }{
		{"", "java mvn docker", jars},
		{"", "jdk/bin/java mvn", jars},
		{"", "java docker", docker},
		{"", "mvn docker", docker},
		{"docker", "java mvn", docker},
		{"jars", "docker", jars},
		{"podman", "java mvn", ""},
	} {
		got, err := chooseSource(c.setting, func(program string) bool {
			return slices.Contains(strings.Fields(c.programs), filepath.ToSlash(program))
		})
		if got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}
