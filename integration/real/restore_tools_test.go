//go:build real && unix

package real_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/testbed"
	"github.com/vesselprojector/vessel-projector/internal/operate/local"
)

// operator has servers, and a shell on the node with the manual's programs and variables.
type operator struct{ site, shell *harness.Site }

// toolPackages are the parts of the JDK that Cassandra's tools reach into.
var toolPackages = []string{
	"java.base/java.io", "java.base/java.lang", "java.base/java.lang.reflect", "java.base/java.nio",
	"java.base/java.util", "java.base/jdk.internal.misc", "java.base/jdk.internal.ref", "java.base/sun.nio.ch",
	"jdk.management/com.sun.management.internal",
}

func newOperator(t *testing.T) *operator {
	t.Helper()
	requireProgram(t, "bash", "bash")
	_, jmxPort, _ := net.SplitHostPort(new(harness.Servers).Site(t).FreeAddress())
	t.Setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -Dcassandra.jmx.local.port="+jmxPort) // on loopback only
	servers := harness.StartLocal(t, testbed.Options{})
	site := servers.Site(t)
	site.Keyspace = "vessel"

	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	home, bin := filepath.Dir(servers.Local.Cassandra[0].LogPath()), t.TempDir()
	java := fmt.Sprintf(`exec "${JAVA_HOME:+$JAVA_HOME/bin/}java" -Xmx256m -XX:+UseSerialGC -cp '%s/*' `+
		`-Dcassandra.config='file://%[2]s/cassandra.yaml' -Dlogback.configurationFile='%[2]s/logback.xml' `+
		`-Dcassandra.storagedir='%s' --add-opens=%s=ALL-UNNAMED org.apache.cassandra.tools.`,
		filepath.Join(cache, "vessel-projector", "cassandra-"+local.CassandraVersion), home, t.TempDir(),
		strings.Join(toolPackages, "=ALL-UNNAMED --add-opens="))
	// These scripts stand for those of Cassandra's distribution, and add only the test's ports.
	for name, command := range map[string]string{
		"nodetool":      java + "NodeTool --host 127.0.0.1 --port " + jmxPort,
		"sstableloader": java + fmt.Sprint("BulkLoader --storage-port ", servers.Local.Ports.Gossip),
	} {
		if err := os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+command+` "$@"`+"\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}

	shell := *site
	shell.Env = []string{
		"PATH=" + strings.Join([]string{bin, filepath.Dir(site.Program()), os.Getenv("PATH")}, ":"),
		"PROJECTOR_BROKERS=" + site.Brokers[0], "PROJECTOR_CASSANDRA=" + site.Hosts[0], "PROJECTOR_TOPIC=" + site.Topic.Name,
		"DATA=" + filepath.Join(home, "data"), "BACKUP=" + filepath.Join(t.TempDir(), "2027-01-31"), "NODE=" + site.Hosts[0],
	}
	return &operator{site, &shell}
}
