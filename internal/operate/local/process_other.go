//go:build !linux

package local

import "syscall"

// diesWithParent has no parent-death signal to use here. The child stays in
// the terminal's process group, where Ctrl-C and a hang-up reach it.
func diesWithParent() *syscall.SysProcAttr { return nil }
