package local

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Process is a child that, on Linux and macOS, cannot outlive this process.
type Process struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error
}

// Spawn starts cmd. The caller must not call cmd.Wait.
func Spawn(cmd *exec.Cmd) (*Process, error) {
	cmd.SysProcAttr = diesWithParent()
	p := &Process{cmd: cmd, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux signals the child when the thread that forked it ends, not the
		// process. Owning the thread keeps the runtime from ending it early.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
			close(p.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	if runtime.GOOS == "darwin" { // it has no parent-death signal
		w, err := startWatchdog(cmd.Process.Pid)
		if err != nil {
			p.Kill()
			return nil, err
		}
		go func() {
			<-p.done
			w.dismiss()
		}()
	}
	return p, nil
}

// Done is closed once the process has exited and cmd.ProcessState is set.
func (p *Process) Done() <-chan struct{} { return p.done }

// Kill ends the process with no chance to clean up, and waits for it.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // fails only if it has already exited
	<-p.done
}

// terminate asks the process to end, and waits that long for it.
func (p *Process) terminate(limit time.Duration) {
	if p.cmd.Process.Signal(syscall.SIGTERM) != nil {
		return
	}
	select {
	case <-p.done:
	case <-time.After(limit):
	}
}

// spawnLogged starts a program whose output is appended to the file log.
func spawnLogged(log, program string, args ...string) (*Process, error) {
	file, err := os.OpenFile(log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr = file, file
	return Spawn(cmd)
}

// runToEnd runs a program that is meant to exit. An error quotes its output.
func runToEnd(ctx context.Context, log, program string, args ...string) error {
	p, err := spawnLogged(log, program, args...)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		p.Kill()
		return ctx.Err()
	case <-p.done:
	}
	if p.err != nil {
		return fmt.Errorf("%w:\n%s", p.err, lastLines(log))
	}
	return nil
}

func lastLines(log string) string {
	text, err := os.ReadFile(log)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return strings.Join(lines[max(0, len(lines)-15):], "\n")
}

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

// dismiss must be called once the process has ended, because its id may be given to another process.
func (w *watchdog) dismiss() {
	_ = w.shell.Process.Kill()
	_ = w.shell.Wait()
}
