//go:build unix

package main

import (
	"time"

	"golang.org/x/sys/unix"
)

// nap sleeps for less than the millisecond to which an idle Go process rounds.
func nap(d time.Duration) {
	timeout := unix.NsecToTimeval(d.Nanoseconds())
	_, _ = unix.Select(0, nil, nil, nil, &timeout) // a signal only brings the next poll forward
}
