package local

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/fault"
)

const maxNodes = 9

// Ports come from below the range that systems give to outgoing connections,
// so that no client takes a server's port while it starts or restarts.
const firstPort, portCount = 20000, 12000

type ports struct {
	cql, gossip                 int
	broker, controller, secured int
}

// ErrPort matches the error of an [Options.Port] that cannot be used.
var ErrPort = errors.New("unusable port")

func (o Options) ports() (ports, error) {
	nodes, first, last := max(o.Nodes, o.Brokers), o.Port, o.Port+4
	if first == 0 {
		return choosePorts(nodes)
	}
	for port := first; port <= last; port++ {
		if err := tryPort(nodes, port); err != nil {
			return ports{}, fault.Mark(ErrPort, "the servers need ports %d to %d, and %d is not free: %w", first, last, port, err)
		}
	}
	return ports{broker: first, cql: first + 1, controller: first + 2, gossip: first + 3, secured: last}, nil
}

func choosePorts(nodes int) (ports, error) {
	var free []int
	var err error
	for range 200 {
		port := firstPort + rand.IntN(portCount)
		err = tryPort(nodes, port)
		if err != nil || slices.Contains(free, port) {
			continue
		}
		free = append(free, port)
		if len(free) == 5 {
			return ports{free[0], free[1], free[2], free[3], free[4]}, nil
		}
	}
	return ports{}, fmt.Errorf("no free loopback port: %w", err)
}

func tryPort(nodes, port int) error {
	for node := range nodes {
		if err := CheckFree(address(node, port)); err != nil {
			return err
		}
	}
	return nil
}

// CheckFree returns nil if the caller can now listen on a loopback address.
func CheckFree(address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	if err := listener.Close(); err != nil {
		return err
	}
	// A child that another goroutine forked meanwhile keeps the listener open
	// until it executes its program.
	stillListening := func() bool {
		conn, err := net.DialTimeout("tcp", address, time.Second)
		if err == nil {
			_ = conn.Close() // nothing was sent
		}
		return err == nil
	}
	for range 100 {
		if !stillListening() {
			return nil
		}
		time.Sleep(time.Millisecond)
	}
	return fmt.Errorf("%s is still in use", address)
}

func loopback(node int) string { return "127.0.0." + strconv.Itoa(node+1) }

func address(node, port int) string { return net.JoinHostPort(loopback(node), strconv.Itoa(port)) }
