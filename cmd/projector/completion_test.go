package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// complete asks the command that bash has registered, as a press of Tab does.
const complete = `
source <(projector completion --code bash)
[[ $(complete -p projector) =~ -C\ \'?([^\']+)\'?\ projector ]]
COMP_LINE=$0 COMP_POINT=${#0} "${BASH_REMATCH[1]}"`

func TestBashCompletes(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Skip(err)
	}
	dir := t.TempDir()
	if out, err := exec.Command("go", "build", "-o", filepath.Join(dir, "projector"), ".").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for line, want := range map[string]string{
		"projector mig":               "migrate",
		"projector dead-letters li":   "list",
		"projector run --lis":         "--listen",
		"projector run --log-level w": "warn",
	} {
		cmd := exec.Command(bash, "-ec", complete, line)
		cmd.Env = append(os.Environ(), "PATH="+dir)
		if out, err := cmd.CombinedOutput(); err != nil || string(out) != want+"\n" {
			t.Errorf("%s: got %q (%v), want %s", line, out, err, want)
		}
	}
}
