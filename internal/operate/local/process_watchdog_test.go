//go:build unix

package local

import (
	"os/exec"
	"testing"
)

func TestWatchdogKillsOnlyWhenItsLifelineCloses(t *testing.T) {
	for _, dismissed := range []bool{false, true} {
		child := exec.CommandContext(t.Context(), "cat")
		input, err := child.StdinPipe()
		if err != nil {
			t.Fatal(err)
		}
		if err := child.Start(); err != nil {
			t.Fatal(err)
		}
		w, err := startWatchdog(child.Process.Pid)
		if err != nil {
			t.Fatal(err)
		}
		if dismissed {
			w.dismiss()
		}
		w.lifeline.Close()
		_ = w.shell.Wait()
		input.Close()
		if err := child.Wait(); (err == nil) != dismissed {
			t.Errorf("dismissed: %t, and the child ended with %v", dismissed, err)
		}
	}
}
