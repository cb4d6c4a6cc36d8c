//go:build unix

package local

import (
	"context"
	"net"
	"os/exec"
	"sync"
	"testing"
)

func TestFreePortCanBeUsedWhileChildrenStart(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	var forking sync.WaitGroup
	defer forking.Wait()
	defer stop()
	for range 3 {
		forking.Go(func() {
			for ctx.Err() == nil {
				if err := exec.Command("true").Run(); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}

	// No other test takes these ports.
	used := 0
	for port := firstPort - 1000; port < firstPort; port++ {
		if CheckFree(Address(0, port)) != nil {
			continue
		}
		listener, err := net.Listen("tcp", Address(0, port))
		if err != nil {
			t.Fatal(err)
		}
		if CheckFree(Address(0, port)) == nil {
			t.Errorf("port %d passes for free while it is in use", port)
		}
		if err := listener.Close(); err != nil {
			t.Fatal(err)
		}
		used++
	}
	if used == 0 {
		t.Error("no port was free")
	}
}
