package local

import "syscall"

// diesWithParent also gives the child a process group of its own, so that
// Ctrl-C reaches only the parent, which then stops things in order.
func diesWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
