package local

import (
	"io"
	"os/exec"
	"strconv"
)

// watchdog is a shell that kills a process once its lifeline closes, which the
// system does when this process ends, however it ends.
type watchdog struct {
	shell    *exec.Cmd
	lifeline io.Closer
}

func startWatchdog(pid int) (*watchdog, error) {
	shell := exec.Command("/bin/sh", "-c", `trap '' INT HUP; read -r line; kill -9 "$0"`, strconv.Itoa(pid))
	lifeline, err := shell.StdinPipe()
	if err != nil {
		return nil, err
	}
	return &watchdog{shell, lifeline}, shell.Start()
}

// dismiss must follow the process's end, as its id may be given to another.
func (w *watchdog) dismiss() {
	_ = w.shell.Process.Kill()
	_ = w.shell.Wait()
}
