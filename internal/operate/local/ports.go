package local

import (
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"time"
)

// Ports come from below the range that systems give to outgoing connections,
// so that no client takes a server's port while it starts or restarts.
const firstPort, portCount = 20000, 12000

// Ports are the same on each loopback address.
type Ports struct{ Broker, CQL, Controller, Gossip, Spare int }

// findPorts takes five ports in a row from first or, if first is 0, any five that are free.
func findPorts(first, nodes int) (Ports, error) {
	last := first + 4
	if first == 0 {
		return choosePorts(nodes)
	}
	for port := first; port <= last; port++ {
		if err := tryPort(nodes, port); err != nil {
			return Ports{}, fmt.Errorf("the servers need ports %d to %d, and %d is not free: %w; choose another --port",
				first, last, port, err)
		}
	}
	return Ports{first, first + 1, first + 2, first + 3, last}, nil
}

func choosePorts(nodes int) (Ports, error) {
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
			return Ports{free[0], free[1], free[2], free[3], free[4]}, nil
		}
	}
	return Ports{}, fmt.Errorf("no free loopback port: %w", err)
}

func tryPort(nodes, port int) error {
	for node := range nodes {
		if err := CheckFree(Address(node, port)); err != nil {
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

// Loopback returns the address of the server with that number, from 0.
func Loopback(node int) string { return "127.0.0." + strconv.Itoa(node+1) }

// Address is Loopback with a port.
func Address(node, port int) string { return net.JoinHostPort(Loopback(node), strconv.Itoa(port)) }
