package harness

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"sync"
)

// Link carries a site's connections to one Cassandra node.
type Link struct {
	node, listen netip.AddrPort

	mu   sync.Mutex
	cut  bool
	open map[net.Conn]bool
}

// Linked returns a copy of s that reaches each node by a link of its own, which a test can cut.
func (s *Site) Linked() (*Site, []*Link) {
	s.t.Helper()
	linked, port := *s, netip.MustParseAddrPort(s.FreeAddress()).Port()
	linked.Hosts = nil
	var links []*Link
	for _, host := range s.Hosts {
		node := netip.MustParseAddrPort(host)
		l := &Link{node: node, listen: netip.AddrPortFrom(node.Addr(), port), open: map[net.Conn]bool{}}
		listener, err := net.Listen("tcp", l.listen.String())
		s.must(err)
		context.AfterFunc(s.t.Context(), func() { listener.Close() })
		go l.accept(listener)
		linked.Hosts, links = append(linked.Hosts, l.listen.String()), append(links, l)
	}
	return &linked, links
}

// Cut closes the link's connections, and each new one until Mend. It returns how many there were.
func (l *Link) Cut() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cut = true
	for client := range l.open {
		client.Close()
	}
	return len(l.open)
}

// Mend lets connections pass again.
func (l *Link) Mend() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cut = false
}

func (l *Link) accept(listener net.Listener) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go l.serve(client)
	}
}

func (l *Link) serve(client net.Conn) {
	defer client.Close()
	if !l.admit(client) {
		return
	}
	defer l.forget(client)
	node, err := net.Dial("tcp", l.node.String())
	if err != nil {
		return
	}
	defer node.Close()
	go func() {
		defer node.Close()
		_, _ = io.Copy(node, client) // the client reports a lost connection
	}()
	for err == nil {
		err = l.relayAnswer(client, node)
	}
}

func (l *Link) admit(client net.Conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.cut {
		l.open[client] = true
	}
	return !l.cut
}

func (l *Link) forget(client net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.open, client)
}

// relayAnswer passes on one frame of protocol 4. In a list of peers it gives the
// links' port for the nodes' own, or the driver would connect to them directly.
func (l *Link) relayAnswer(client io.Writer, node io.Reader) error {
	const headerBytes = 9 // the last four are the length of the body
	frame := make([]byte, headerBytes)
	if _, err := io.ReadFull(node, frame); err != nil {
		return err
	}
	frame = append(frame, make([]byte, binary.BigEndian.Uint32(frame[headerBytes-4:]))...)
	if _, err := io.ReadFull(node, frame[headerBytes:]); err != nil {
		return err
	}
	if bytes.Contains(frame, []byte("native_port")) {
		frame = bytes.ReplaceAll(frame, portCell(l.node), portCell(l.listen))
	}
	_, err := client.Write(frame)
	return err
}

// portCell returns the port as a cell of type int: its length, and then its value.
func portCell(address netip.AddrPort) []byte {
	return binary.BigEndian.AppendUint32([]byte{0, 0, 0, 4}, uint32(address.Port()))
}
