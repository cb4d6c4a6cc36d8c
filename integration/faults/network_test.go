//go:build faults && unix

package faults_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"

	"github.com/vesselprojector/vessel-projector/integration/harness"
)

// proxied returns a copy of s whose commands reach Cassandra through a proxy.
func proxied(t *testing.T, s *harness.Site) (*harness.Site, *toxiproxy.Proxy) {
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	proxy := toxiproxy.NewProxy(server, "cassandra", s.FreeAddress(), s.Hosts[0])
	if err := proxy.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(proxy.Stop)
	behind := *s
	behind.Hosts = []string{proxy.Listen}
	return &behind, proxy
}

// delay holds back what passes the proxy, "upstream" or "downstream".
func delay(t *testing.T, proxy *toxiproxy.Proxy, stream string, by time.Duration) {
	t.Helper()
	toxic := fmt.Sprintf(`{"name":"late","type":"latency","stream":%q,"attributes":{"latency":%d}}`, stream, by.Milliseconds())
	if _, err := proxy.Toxics.AddToxicJson(strings.NewReader(toxic)); err != nil {
		t.Fatal(err)
	}
}

// gated returns a copy of s whose requests to Cassandra are held if they contain
// mark. For each, held gives the function that lets it pass.
func gated(t *testing.T, s *harness.Site, mark []byte) (_ *harness.Site, held <-chan func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	g := gate{ctx: t.Context(), mark: mark, held: make(chan func())}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go g.serve(client, s.Hosts[0])
		}
	}()
	behind := *s
	behind.Hosts = []string{listener.Addr().String()}
	return &behind, g.held
}

type gate struct {
	ctx  context.Context
	mark []byte
	held chan func()
}

// serve relays one connection, until the client closes it or the test ends.
func (g gate) serve(client net.Conn, host string) {
	defer client.Close()
	node, err := net.Dial("tcp", host)
	if err != nil {
		return
	}
	defer node.Close()
	go io.Copy(client, node) //nolint:errcheck // the client reports it
	for buffer := make([]byte, 64<<10); ; {
		n, err := client.Read(buffer)
		if err != nil || bytes.Contains(buffer[:n], g.mark) && g.hold() != nil {
			return
		}
		if _, err := node.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func (g gate) hold() error {
	holding, pass := context.WithCancel(g.ctx)
	defer pass()
	select {
	case g.held <- pass:
	case <-holding.Done():
	}
	<-holding.Done()
	return g.ctx.Err()
}

func connectionsCut(t *testing.T, s *harness.Site) {
	s, proxy := proxied(t, s)
	projectors, converge := busy(s)
	for range 4 {
		proxy.Stop()
		s.AwaitTraffic(100)
		s.Eventually("the proxy has its port back", proxy.Start)
		s.AwaitProgress()
	}
	projectors[0].AwaitLog(proxy.Listen)
	converge()
}

// One projector's requests, then its answers, take longer than it waits. All
// the while another, on a sound link, writes the same vessels.
func batchesLandLate(t *testing.T, s *harness.Site) {
	slow, proxy := proxied(t, s)
	s.Create(4)
	address := s.FreeAddress()
	slow.Project("--group", s.Keyspace, "--listen", address)
	s.Project("--group", s.Keyspace)
	s.Topic.AwaitMembers(s.Keyspace, 2)
	stop := s.Stream()

	const retries = `projector_retries_total{kind="request"}`
	for _, stream := range []string{"upstream", "downstream"} {
		s.CatchUp()
		var before float64
		s.AwaitMetric(address, retries, func(got float64) bool { before = got; return true })
		delay(t, proxy, stream, 7*time.Second)
		s.AwaitMetric(address, retries, func(got float64) bool { return got > before })
		s.AwaitTraffic(300)
		s.AwaitStatus(address, "/livez", http.StatusOK)
		if err := proxy.Toxics.RemoveToxic(t.Context(), "late"); err != nil {
			t.Fatal(err)
		}
	}
	s.AwaitTraffic(200)
	stop()
	s.Converge()
}
