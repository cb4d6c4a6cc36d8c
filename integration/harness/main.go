// Package harness drives the projector's binary against real Kafka and
// Cassandra, and compares the tables with package model.
//
// A test package's TestMain calls [Main] or [MainWithServers]. Each test then
// works on a [Site]: a topic and a keyspace of its own. The helpers fail the
// test themselves, so they belong on its goroutine unless they say otherwise.
//
// The servers run from their jars where Java and Maven are installed, and
// otherwise in Docker. VESSEL_TEST_SERVERS=jars or docker chooses.
// VESSEL_TEST_KAFKA_VERSION and VESSEL_TEST_CASSANDRA_VERSION name other releases
// for [MainWithServers], such as 3.9.1 and 4.1.10.
//
// VESSEL_TEST_SEED repeats the traffic of a failed run. While developing,
// VESSEL_TEST_BROKERS and VESSEL_TEST_CASSANDRA may name servers that are
// already running on loopback; the tests leave their topics and keyspaces there.
// VESSEL_TEST_RELEASE=2 tests the release of that write format in place of
// today's binary, to show that a new test fails without its fix.
package harness

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"
)

// Most of a test's time is spent waiting, so more run at once than there are cores.
const parallelTests = "6"

var (
	scratch string // holds the binaries
	shared  *Servers
)

// Main builds the binary and runs tests that start their own servers.
func Main(m *testing.M) int { return run(m, false) }

// MainWithServers also starts the pair of servers that [New] uses.
func MainWithServers(m *testing.M) int { return run(m, true) }

func run(m *testing.M, withServers bool) int {
	if err := flag.Set("test.parallel", parallelTests); err != nil {
		return fail(err)
	}
	flag.Parse()
	if testing.Short() {
		return m.Run()
	}
	dir, err := os.MkdirTemp("", "vessel-tests-")
	if err != nil {
		return fail(err)
	}
	defer os.RemoveAll(dir)

	var g errgroup.Group
	g.Go(func() error {
		_, err := Build(dir)
		return err
	})
	if withServers {
		g.Go(func() (err error) {
			shared, err = startShared(context.Background())
			return err
		})
	}
	err = g.Wait()
	if shared != nil {
		defer shared.Close()
	}
	if err != nil {
		return fail(err)
	}
	return m.Run()
}

// Build compiles the projector into dir, and returns its path.
func Build(dir string) (string, error) {
	scratch = dir
	return testedProgram()
}

// touchSources makes go test's cache depend on the binary's sources. The cache
// knows only the files that a test imports or looks at while it runs.
var touchSources = sync.OnceValue(func() error {
	root, err := moduleRoot()
	if err != nil {
		return err
	}
	return filepath.Walk(root, func(_ string, file os.FileInfo, err error) error {
		if err == nil && file.Name() == ".git" && file.IsDir() {
			return filepath.SkipDir
		}
		return err
	})
})

func fail(err error) int {
	fmt.Fprintf(os.Stderr, "%v\nThese tests need real servers; go test -short leaves them out.\n", err)
	return 1
}

func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs real servers")
	}
}
