package harness

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/operate/local"
)

// Process is a run of the binary, or of another program. It is killed when its test ends.
type Process struct {
	site           *Site
	command        string
	cmd            *exec.Cmd
	child          *local.Process
	stdout, stderr buffer
	started        time.Time
	lasting        bool // it has no reason to exit

	done    chan struct{} // closed once it has exited and peakKiB is final
	peakKiB int
}

// Start starts a command on the site's servers, topic and keyspace.
func (s *Site) Start(args ...string) *Process {
	s.t.Helper()
	return s.start("", args)
}

// Project starts a projector, which must not exit until it is told to.
func (s *Site) Project(flags ...string) *Process {
	s.t.Helper()
	p := s.Start(append([]string{"run"}, flags...)...)
	p.lasting = true
	return p
}

func (s *Site) start(input string, args []string) *Process {
	s.t.Helper()
	connection := []string{"--keyspace", s.Keyspace}
	if s.Topic != nil {
		connection = append(connection, "--topic", s.Topic.Name)
	}
	// A server that the test has not started gets a dead address, never the default.
	for flag, addresses := range map[string][]string{"--brokers": s.Brokers, "--cassandra": s.Hosts} {
		if len(addresses) == 0 {
			addresses = []string{s.FreeAddress()}
		}
		connection = append(connection, flag, strings.Join(addresses, ","))
	}
	return s.spawn("projector "+strings.Join(args, " "), input, exec.Command(s.program, slices.Concat(args, connection, s.Flags)...))
}

// Exec starts another program, with no argument added.
func (s *Site) Exec(program string, args ...string) *Process {
	s.t.Helper()
	return s.spawn(filepath.Base(program), "", exec.Command(program, args...))
}

func (s *Site) spawn(command, input string, cmd *exec.Cmd) *Process {
	s.t.Helper()
	p := &Process{site: s, command: command, cmd: cmd, started: time.Now(), done: make(chan struct{})}
	p.cmd.Env = append(slices.DeleteFunc(os.Environ(), isSetting), s.Env...)
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = strings.NewReader(input), &p.stdout, &p.stderr

	var err error
	p.child, err = local.Spawn(p.cmd)
	s.must(err)
	go p.watchMemory()
	*s.processes = append(*s.processes, p)
	s.t.Cleanup(func() {
		p.Kill()
		if s.t.Failed() && strings.HasPrefix(command, "projector run") {
			s.t.Logf("the log of %s ends:\n%s", p, tail(p.Log()))
		}
	})
	return p
}

func isSetting(variable string) bool {
	return strings.HasPrefix(strings.ToUpper(variable), "PROJECTOR_")
}

func (p *Process) String() string {
	return fmt.Sprintf("%q (process %d)", p.command, p.Pid())
}

// Pid returns the process's id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Log returns what the process has written to standard error so far.
func (p *Process) Log() string { return p.stderr.String() }

// AwaitLog waits until the log holds text.
func (p *Process) AwaitLog(text string) {
	p.site.t.Helper()
	p.site.Eventually(fmt.Sprintf("%s logs %q", p, text), func() error {
		if !strings.Contains(p.Log(), text) {
			return fmt.Errorf("its log ends:\n%s", tail(p.Log()))
		}
		return nil
	})
}

// Await polls until done says so. The pause is about a hundredth of the time so
// far, which bounds both the error and the cost of timing a process by it.
func (p *Process) Await(done func() bool) {
	t := p.site.t
	t.Helper()
	for began := time.Now(); !done(); {
		if time.Since(began) > Patience {
			t.Fatalf("%s is not done after %s; its log ends:\n%s", p, Patience, tail(p.Log()))
		}
		select {
		case <-p.done:
			t.Fatalf("exited before its work was done: %s", p.Wait())
		case <-t.Context().Done():
			t.Fatal(t.Context().Err())
		case <-time.After(max(time.Since(began)/100, 25*time.Millisecond)):
		}
	}
}

// Exited reports whether the process is over.
func (p *Process) Exited() bool {
	select {
	case <-p.child.Done():
		return true
	default:
		return false
	}
}

// Signal sends the process a signal.
func (p *Process) Signal(signal os.Signal) {
	p.site.t.Helper()
	p.site.must(p.cmd.Process.Signal(signal))
}

// Kill sends SIGKILL and waits. A projector must have lasted until then.
func (p *Process) Kill() {
	p.site.t.Helper()
	if p.lasting && p.Exited() {
		p.site.t.Errorf("%s exited by itself, with status %d", p, p.cmd.ProcessState.ExitCode())
	}
	p.lasting = false
	p.child.Kill()
}

// Terminate sends SIGTERM, and demands a clean exit within ten seconds.
func (p *Process) Terminate() {
	p.site.t.Helper()
	p.started = time.Now()
	p.Signal(syscall.SIGTERM)
	p.Wait().Exits(0).Within(10 * time.Second)
}

// Wait returns how the process ended.
func (p *Process) Wait() Result {
	p.site.t.Helper()
	p.lasting = false
	ctx := p.site.t.Context()
	if ctx.Err() != nil {
		ctx = context.WithoutCancel(ctx) // a test's cleanups may wait too
	}
	select {
	case <-p.done:
	case <-ctx.Done():
		p.site.t.Fatal(ctx.Err())
	case <-time.After(Patience):
		p.site.t.Fatalf("%s did not exit; its log ends:\n%s", p, tail(p.Log()))
	}
	state := p.cmd.ProcessState
	return Result{
		Code: state.ExitCode(), Stdout: p.stdout.String(), Stderr: p.Log(),
		Took: time.Since(p.started), CPU: state.UserTime() + state.SystemTime(), PeakKiB: p.peakKiB,
		t: p.site.t, command: p.String(),
	}
}

// buffer may be read while the process writes to it.
type buffer struct {
	mu    sync.Mutex
	bytes bytes.Buffer
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.bytes.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.bytes.String()
}

func tail(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-25):], "\n")
}
