// Package integration_test drives the projector's binary against one pair of
// real servers. Tests that kill or reconfigure servers are in faults.
package integration_test

import (
	"os"
	"testing"

	"github.com/vesselprojector/vessel-projector/integration/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.MainWithServers(m)) }
