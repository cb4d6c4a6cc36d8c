package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/integration/apiclient"
	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/query"
)

const (
	httpConnections   = 16
	getsPerConnection = 4000
	httpQuestions     = 100 // of each spelling
	openStreams       = 5000
)

// serve measures "projector serve" from this process.
func (b *bench) serve() {
	b.withNumberedFleet(b.scaled(registerVessels), func(s site, f *fleet) {
		address := s.FreeAddress()
		server := s.Start("serve", "--listen", address, "--center", "*")
		s.AwaitStatus(address, "/readyz", http.StatusOK)
		printHeading("HTTP", "Among %s vessels, from a second process, over loopback. A cached `Get` has %d connections, "+
			"and its peer is a bare `net/http` handler that sends the same bytes. A search has one, as `pg_trgm` has, "+
			"and includes decoding the JSON.", count(len(f.vessels)), httpConnections)
		printFigures(slices.Concat(
			s.httpGets(f.vessels[0], server, address), s.httpSearches(f, address), s.httpStreams(f, server, address))...)
		stop(server)
	})
}

func (s site) httpGets(v vessel, server *harness.Process, address string) []figure {
	log.Print("  getting")
	path := fmt.Sprint(apiclient.Center(v.Center), "/vessels/", v.ID, "?max_age=", maxAge)
	program, bareAddress := filepath.Join(s.dir, "bare"), s.FreeAddress()
	s.Exec("go", "build", "-buildvcs=false", "-o", program, "github.com/vesselprojector/vessel-projector/bench/bare").
		Wait().Exits(0)
	bare := s.Exec(program, bareAddress, s.AwaitStatus(address, path, http.StatusOK))
	defer bare.Kill()
	s.AwaitStatus(bareAddress, path, http.StatusOK)

	pids, took := map[string]int{address: server.Pid(), bareAddress: bare.Pid()}, results{}
	s.settle()
	for who := range inTurn(s.rounds, []string{address, bareAddress}) {
		clock := s.startClock(pids[who])
		var connections errgroup.Group
		for range httpConnections {
			connections.Go(func() error { return repeatGet(who, path, getsPerConnection) })
		}
		s.must(connections.Wait())
		u := clock()
		u.events = httpConnections * getsPerConnection
		took[who] = append(took[who], u)
	}
	cpu := func(u usage) float64 { return u.cpu.Seconds() * 1e6 / float64(u.events) }
	return []figure{
		{"Cached `Get`", took.rate(address), "a second"},
		{"Rate, cached `Get` ÷ bare handler", 100 * took.rate(address) / took.rate(bareAddress), "%"},
		{"The server's CPU for a `Get`", took[address].median(cpu), "µs"},
		{"The bare handler's", took[bareAddress].median(cpu), "µs"},
	}
}

// repeatGet does without [http.Client], whose own cost would hide the server's.
func repeatGet(address, path string, n int) error {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	request, answers := []byte("GET "+path+" HTTP/1.1\r\nHost: localhost\r\n\r\n"), bufio.NewReader(conn)
	for range n {
		if _, err := conn.Write(request); err != nil {
			return err
		}
		answer, err := http.ReadResponse(answers, nil)
		if err != nil {
			return err
		}
		_, _ = io.Copy(io.Discard, answer.Body) // a broken connection fails the next request
		answer.Body.Close()
		if answer.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %s", path, answer.Status)
		}
	}
	return nil
}

func (s site) httpSearches(f *fleet, address string) (figures []figure) {
	log.Print("  searching")
	client := apiclient.Client{URL: "http://" + address}
	sides := []searcher{{"Cached search", func(questions []question) []reply {
		return each(questions, func(q question) reply {
			var found query.Found
			began := time.Now()
			s.must(client.Get(s.ctx, fmt.Sprintf("%s/search?q=%s&limit=%d&max_age=%s",
				apiclient.Center(q.center), url.QueryEscape(q.text), searchLimit, maxAge), &found))
			return reply{each(found.Vessels, func(v query.Vessel) string { return v.Name }), millisecondsSince(began)}
		})
	}}}
	s.scoped(func(t *scope) {
		if s.postgres != "" {
			sides = append(sides, t.startPostgres(f.vessels).searchers()...)
		}
		asked := each(spellings, func(kind spelling) []question { return kind.questions(f.rand, f.vessels, httpQuestions) })
		s.settle()
		_, took := s.askAll(sides, asked)
		rates := each(took, func(t timings) float64 { return median(each(t, perSecond)) })
		for i, side := range sides {
			figures = append(figures, figure{side.label, rates[i], "a second"})
		}
		if len(rates) > 1 {
			figures = append(figures, figure{"Rate, cached search ÷ the faster `pg_trgm`", rates[0] / slices.Max(rates[1:]), "×"})
		}
	})
	return figures
}

func perSecond(milliseconds []float64) float64 {
	total := 0.0
	for _, ms := range milliseconds {
		total += ms
	}
	return 1000 * float64(len(milliseconds)) / total
}

// httpStreams measures the server's memory once every stream is live and has had a change.
func (s site) httpStreams(f *fleet, server *harness.Process, address string) []figure {
	log.Print("  streaming")
	projector := s.Project()
	defer stop(projector)
	s.CatchUp()
	before := s.residentMiB(server)

	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	client, center := apiclient.Client{URL: "http://" + address}, f.vessels[0].Center
	var live, changed atomic.Int64
	for range openStreams {
		go func() {
			wasLive, hasChanged := false, false
			for e, err := range client.Changes(ctx, center, "") {
				switch {
				case err != nil && ctx.Err() == nil:
					log.Print("  a stream failed: ", err)
				case e.Live && !wasLive:
					wasLive = true
					live.Add(1)
				case e.Name == "change" && !hasChanged:
					hasChanged = true
					changed.Add(1)
				}
			}
		}()
	}
	server.Await(func() bool { return live.Load() == openStreams })
	began := time.Now()
	s.publish(times(1, f.renameNumbered))
	server.Await(func() bool { return changed.Load() == openStreams })
	took, after := millisecondsSince(began), s.residentMiB(server)
	return []figure{
		{"Resident, with the fleet and " + count(openStreams) + " streams", after, "MiB"},
		{"Of that, added by the streams", after - before, "MiB"},
		{"From publishing a change until every stream has it", took, "ms"},
	}
}

func (s site) residentMiB(p *harness.Process) float64 {
	process, err := procfs.NewProc(p.Pid())
	s.must(err)
	stat, err := process.Stat()
	s.must(err)
	return float64(stat.ResidentMemory()) / (1 << 20)
}
