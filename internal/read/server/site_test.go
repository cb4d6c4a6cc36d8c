package server_test

import (
	"context"
	"iter"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/apiclient"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/read/server"
	"github.com/vesselprojector/vessel-projector/query/querytest"
)

var (
	anyCenter = server.Config{Centers: []string{"*"}}

	belle, _ = events.VesselID("imo", "9074729") // public, and created by brest
	secret   = uuid.MustParse("5ec4e700-0000-4000-8000-000000000000")
	hide     = events.VisibilityChanged{Visibility: events.CreationCenterOnly}
)

func event(id uuid.UUID, data events.Data) events.Event {
	return events.Event{ID: uuid.NewString(), Source: "/test", Subject: id, Time: time.Now(), Data: data}
}

// site is a server on tables in memory.
type site struct {
	*querytest.Projector
	t      *testing.T
	server *server.Server
	log    lockedText
}

func newSite(t *testing.T, config server.Config) *site {
	t.Helper()
	s := &site{Projector: querytest.NewProjector(t, 80_000*time.Second), t: t}
	history := []events.Event{
		event(belle, events.Created{
			Name: `Belle "Étoile" <b>`, Category: "cargo", CreationCenter: "brest", Visibility: events.AllCenters,
			Attributes: events.NewAttributes(map[string]string{"imo": "9074729", "flag": "FR"}),
		}),
		event(belle, events.DepartureRecorded{Port: "FRBES", DepartedAt: time.Now().Add(-time.Hour)}),
		event(secret, events.Created{Name: "Secret", Category: "tug", CreationCenter: "brest"}),
	}
	for i := range history {
		history[i].Time = history[i].Time.Add(-time.Minute)
	}
	s.Publish(history...)
	config.Log = slog.New(slog.NewTextHandler(&s.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	var err error
	if s.server, err = server.New(s.DB, config); err != nil {
		t.Fatal(err)
	}
	return s
}

// do answers a request with no network, and holds the answer to the OpenAPI document.
func (s *site) do(r *http.Request) *httptest.ResponseRecorder {
	s.t.Helper()
	w := httptest.NewRecorder()
	s.server.ServeHTTP(w, r)
	checkAnswer(s.t, r, w)
	return w
}

func request(path string) *http.Request {
	return httptest.NewRequest(http.MethodGet, "http://localhost"+path, nil)
}

// expect demands a status, and a body that holds each text. It returns the body.
func (s *site) expect(path string, status int, texts ...string) string {
	s.t.Helper()
	w := s.do(request(path))
	body := w.Body.String()
	if w.Code != status {
		s.t.Errorf("%s: got %d %s, want %d", path, w.Code, body, status)
	}
	for _, text := range texts {
		if !strings.Contains(body, text) {
			s.t.Errorf("%s: %s lacks %s", path, body, text)
		}
	}
	return body
}

// start serves at an address until stop is called, or the test ends.
func (s *site) start(address string) (client apiclient.Client, stop func()) {
	s.t.Helper()
	listener, err := s.server.Listen(address)
	if err != nil {
		s.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- s.server.Serve(ctx, listener) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-served; err != nil {
			s.t.Error(err)
		}
	})
	s.t.Cleanup(stop)
	return apiclient.Client{URL: "http://" + listener.Addr().String()}, stop
}

func (s *site) await(what string, done func() bool) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	if err := fault.Poll(ctx, what, 10*time.Millisecond, func() (bool, error) { return done(), nil }); err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) awaitReadyz(status int) {
	s.t.Helper()
	s.await("/readyz", func() bool { return s.do(request("/readyz")).Code == status })
}

// feed is an open stream of changes.
type feed struct {
	t     *testing.T
	next  func() (apiclient.Event, error, bool)
	close func()
}

func follow(t *testing.T, client apiclient.Client, center, from string) feed {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	next, stop := iter.Pull2(client.Changes(ctx, center, from))
	t.Cleanup(stop)
	return feed{t, next, stop}
}

// until returns the first event that matches, or else the error that ends the stream.
func (f feed) until(matches func(apiclient.Event) bool) (apiclient.Event, error) {
	f.t.Helper()
	for {
		e, err, open := f.next()
		if !open {
			f.t.Fatal("the stream has ended")
		}
		if e.Name != "" {
			checkSchema(f.t, "/components/schemas/"+strings.ToUpper(e.Name[:1])+e.Name[1:], e.Data)
		}
		if err != nil || matches(e) {
			return e, err
		}
	}
}

func (f feed) must(matches func(apiclient.Event) bool) apiclient.Event {
	f.t.Helper()
	e, err := f.until(matches)
	if err != nil {
		f.t.Fatal(err)
	}
	return e
}

func (f feed) endsWith(code string) {
	f.t.Helper()
	if _, err := f.until(func(apiclient.Event) bool { return false }); apiclient.Code(err) != code {
		f.t.Errorf("the stream ended with %v, want %s", err, code)
	}
}

func isLive(e apiclient.Event) bool   { return e.Live }
func isChange(e apiclient.Event) bool { return e.Name == "change" }

type lockedText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *lockedText) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *lockedText) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
