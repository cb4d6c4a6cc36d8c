//go:build browser

// Package browser_test tries the page of "projector serve" in Chromium, on tables in memory. It needs Node 20 and npm,
// and chromium on the PATH or in $CHROMIUM. The tests are in page.test.js; this file gives them servers.
package browser_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/read/server"
	"github.com/vesselprojector/vessel-projector/query/querytest"
)

func TestPage(t *testing.T) {
	chromium, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil {
		t.Fatalf("%v; install Chromium, or name it in $CHROMIUM", err)
	}
	control := httptest.NewServer(&controller{t: t})
	defer control.Close()
	t.Setenv("CHROMIUM", chromium)
	t.Setenv("CONTROL", control.URL)

	run(t, "npm", "ci", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund")
	run(t, "node", "--test-reporter=spec", "page.test.js")
}

func run(t *testing.T, name string, args ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), name, args...)
	command.Stdout, command.Stderr = t.Output(), t.Output()
	if err := command.Run(); err != nil {
		t.Fatalf("%s: %v", name, err)
	}
}

// controller does what a test asks: it starts a site, and then publishes to it or breaks it.
type controller struct {
	t    *testing.T
	mu   sync.Mutex
	site *site // the latest
}

func (c *controller) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var err error
	switch r.URL.Path {
	case "/start":
		if c.site, err = startSite(c.t, r.Body); err == nil {
			fmt.Fprint(w, c.site.http.URL)
		}
	case "/publish":
		var batch []events.Event
		if err = json.NewDecoder(r.Body).Decode(&batch); err == nil {
			_, err = c.site.projector.Publisher().Publish(r.Context(), batch...)
		}
	case "/fail":
		c.site.projector.Fail(errors.New("no host answers"))
	case "/heal":
		c.site.projector.Fail(nil)
	case "/stop":
		c.site.stopped.Store(true)
		c.site.http.CloseClientConnections()
	case "/resume":
		c.site.stopped.Store(false)
	default:
		err = fmt.Errorf("no action %s", r.URL.Path)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
}

// site is a server with tables of its own.
type site struct {
	projector *querytest.Projector
	http      *httptest.Server
	stopped   atomic.Bool // it drops every connection, but keeps its port
}

// startSite takes a server's Config as JSON, with the tokens themselves in place of their file's name.
func startSite(t *testing.T, request io.Reader) (*site, error) {
	var config server.Config
	if err := json.NewDecoder(request).Decode(&config); err != nil {
		return nil, err
	}
	if tokens := config.Tokens; tokens != "" {
		config.Tokens = filepath.Join(t.TempDir(), "tokens")
		if err := os.WriteFile(config.Tokens, []byte(tokens), 0o600); err != nil {
			return nil, err
		}
	}
	s := &site{projector: querytest.NewProjector(t, 0)}
	handler, err := server.New(s.projector.DB, config)
	if err != nil {
		return nil, err
	}
	s.http = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.stopped.Load() {
			panic(http.ErrAbortHandler)
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(s.http.Close)
	return s, nil
}
