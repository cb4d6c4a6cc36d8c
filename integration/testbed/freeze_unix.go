//go:build unix

package testbed

import "syscall"

// Freeze stops the server as a hung machine would: connections to it stay
// open and new ones are accepted, but nothing is answered.
func (s *Server) Freeze() error { return s.Signal(syscall.SIGSTOP) }

// Thaw lets a frozen server go on.
func (s *Server) Thaw() error { return s.Signal(syscall.SIGCONT) }
