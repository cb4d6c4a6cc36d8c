package local

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// StartLimit is generous: three nodes and a broker may share two cores.
const StartLimit = 4 * time.Minute

// stopLimit is how long a clean shutdown may take.
const stopLimit = time.Minute

// Server is one broker or one Cassandra node.
type Server struct {
	name, addr, home string
	java             string
	args             []string
	ready            string                      // what its log says once it accepts clients
	prepare          func(context.Context) error // if set, it runs before each start

	mu       sync.Mutex
	process  *Process
	logStart int // where the present process's part of the log begins
	stopped  bool
}

// Addr returns where clients connect, as host:port. A restart keeps it.
func (s *Server) Addr() string { return s.addr }

// LogPath returns the server's log file. A restart appends to it.
func (s *Server) LogPath() string { return filepath.Join(s.home, "server.log") }

// Kill ends the server as a crash would, and returns once it has exited.
func (s *Server) Kill() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.process != nil {
		s.process.Kill()
	}
}

// Signal sends the running server a signal.
func (s *Server) Signal(signal os.Signal) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.process.cmd.Process.Signal(signal)
}

// Restart kills the server if it is running, starts it on any data that it has,
// and returns once it accepts clients. ctx bounds only the wait.
func (s *Server) Restart(ctx context.Context) error {
	if s.prepare != nil {
		if err := s.prepare(ctx); err != nil {
			return fmt.Errorf("preparing %s: %w", s.name, err)
		}
	}
	if err := s.launch(); err != nil {
		return fmt.Errorf("starting %s: %w", s.name, err)
	}
	return s.Await(ctx, s.ready)
}

func (s *Server) stop(cleanly bool) {
	s.mu.Lock()
	s.stopped = true
	if cleanly && s.process != nil {
		s.process.terminate(stopLimit)
	}
	s.mu.Unlock()
	s.Kill()
}

func (s *Server) launch() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		return os.ErrClosed
	}
	if s.process != nil {
		s.process.Kill()
	}
	if info, err := os.Stat(s.LogPath()); err == nil {
		s.logStart = int(info.Size())
	}
	process, err := spawnLogged(s.LogPath(), s.java, s.args...)
	if err != nil {
		return err
	}
	s.process = process
	return nil
}

// Await returns once the present process has logged the text.
func (s *Server) Await(ctx context.Context, text string) error {
	s.mu.Lock()
	process, from := s.process, s.logStart
	s.mu.Unlock()

	limit := time.After(StartLimit)
	for {
		log, err := os.ReadFile(s.LogPath())
		if err != nil {
			return err
		}
		if bytes.Contains(log[min(from, len(log)):], []byte(text)) {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-process.Done():
			return fmt.Errorf("%s exited while starting; its log ends:\n%s", s.name, lastLines(s.LogPath()))
		case <-limit:
			return fmt.Errorf("%s did not log %q within %s; its log ends:\n%s", s.name, text, StartLimit, lastLines(s.LogPath()))
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// write puts a file in the server's directory and returns its path, with the
// forward slashes that Java takes on every system.
func (s *Server) write(name, content string) (string, error) {
	if err := os.MkdirAll(s.home, 0o755); err != nil {
		return "", err
	}
	path := filepath.Join(s.home, name)
	return filepath.ToSlash(path), os.WriteFile(path, []byte(content), 0o600)
}
