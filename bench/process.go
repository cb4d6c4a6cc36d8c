package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/local"
)

// usage is what one measured process took.
type usage struct {
	wall time.Duration // from before its start until its work was done
	cpu  time.Duration
	peak int // resident KiB, or 0 where there is no /proc
}

// process is a running side, or one of the projector's other commands.
type process struct {
	cmd     *exec.Cmd
	started time.Time
	output  bytes.Buffer

	done chan struct{} // closed once it has exited and peak is final
	peak int
}

// start runs a program at its default settings. The caller must wait or stop.
func start(ctx context.Context, path string, args ...string) (*process, error) {
	p := &process{cmd: exec.CommandContext(ctx, path, args...), done: make(chan struct{})}
	p.cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "PROJECTOR_") })
	p.cmd.Stdout, p.cmd.Stderr = &p.output, &p.output
	p.started = time.Now()
	child, err := local.Spawn(p.cmd)
	if err != nil {
		return nil, err
	}
	go p.watch(child.Done())
	return p, nil
}

// watch samples the high-water mark until the process ends. The figure that
// wait(2) gives will not do: on Linux it starts at the parent's own peak.
func (p *process) watch(exited <-chan struct{}) {
	defer close(p.done)
	tick := time.NewTicker(25 * time.Millisecond)
	defer tick.Stop()
	for {
		select {
		case <-exited:
			return
		case <-tick.C:
			p.peak = max(p.peak, highWaterMark(p.cmd.Process.Pid))
		}
	}
}

func highWaterMark(pid int) (kib int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	if _, err := fmt.Sscan(rest, &kib); err != nil {
		return 0
	}
	return kib
}

// wait lets the process end by itself.
func (p *process) wait() (usage, error) {
	<-p.done
	state := p.cmd.ProcessState
	if !state.Success() {
		return usage{}, p.failure(errors.New(state.String()))
	}
	return usage{wall: time.Since(p.started), cpu: state.UserTime() + state.SystemTime(), peak: p.peak}, nil
}

// stop ends the clock, then the process: shutting down is not measured.
func (p *process) stop() (usage, error) {
	wall := time.Since(p.started)
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // it may have ended already
	kill := time.AfterFunc(20*time.Second, func() { _ = p.cmd.Process.Kill() })
	defer kill.Stop()
	u, err := p.wait()
	u.wall = wall
	return u, err
}

// await polls until done says so. The pause is a hundredth of the time so far,
// which bounds both the error and the cost.
func (p *process) await(done func() (bool, error)) error {
	const patience = 10 * time.Minute
	for began := time.Now(); time.Since(began) < patience; {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-p.done:
			return fmt.Errorf("ended before its work was done (%s)", p.cmd.ProcessState)
		case <-time.After(max(time.Since(began)/100, 25*time.Millisecond)):
		}
	}
	return fmt.Errorf("not done after %s", patience)
}

// abandon stops the process because of err, and explains.
func (p *process) abandon(err error) error {
	_, _ = p.stop()
	return p.failure(err)
}

// failure adds the end of the output to err. The process must have ended.
func (p *process) failure(err error) error {
	out := p.output.Bytes()
	return fmt.Errorf("%s %s: %w\n%s", filepath.Base(p.cmd.Path), p.cmd.Args[1], err, out[max(0, len(out)-2000):])
}
