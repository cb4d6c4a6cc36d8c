//go:build real && unix

package real_test

import (
	"os"
	"os/exec"
	"testing"
)

func TestTheMainSuitePassesOnCassandra6(t *testing.T) {
	requireProgram(t, "mvn", "Maven, and Java 17 or 21")
	suite := exec.CommandContext(t.Context(), "go", "test", "-count", "1", "-timeout", "30m", "..")
	suite.Env = append(os.Environ(),
		"VESSEL_TEST_CASSANDRA_VERSION=6.0-alpha2", "VESSEL_TEST_SERVERS=jars",
		// Servers that are already running would be of another release.
		"VESSEL_TEST_BROKERS=", "VESSEL_TEST_CASSANDRA=")
	if out, err := suite.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
