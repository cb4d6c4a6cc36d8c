package main

import (
	"strings"
	"testing"
)

func TestRunLogsItsVersionUnlessTheLevelIsHigher(t *testing.T) {
	for level, logged := range map[string]bool{"debug": true, "info": true, "warn": false, "error": false} {
		// The address ends the run before it connects to anything.
		code, _, errOut := offline(t, "", "run", "--listen", "no-port", "--log-format", "json", "--log-level", level)
		if code != 2 || !strings.Contains(errOut, "--listen") || strings.Contains(errOut, `"version":"`+version+`"`) != logged {
			t.Errorf("at %s: status %d, and %s", level, code, errOut)
		}
	}
}
