// Package server answers the reads of packages query and watch over HTTP, as api/openapi.yaml describes.
// It decides who may read as which center, and leaves what a center sees to those packages.
package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/vesselprojector/vessel-projector/api"
	"github.com/vesselprojector/vessel-projector/internal/read/server/page"
	"github.com/vesselprojector/vessel-projector/query"
)

// DefaultMaxStreams is the default of [Config.MaxStreams].
const DefaultMaxStreams = 10_000

// Config says who may read. It needs Centers or Tokens.
type Config struct {
	// Centers are open to every caller on this host. "*" is any center.
	Centers []string
	// Tokens names a file of lines "CENTER TOKEN".
	Tokens string

	MaxStreams int
	Log        *slog.Logger // nil for none
}

// Server is an [http.Handler]. Only [Server.Serve] makes it ready, and follows the file of tokens.
type Server struct {
	db  *query.DB
	log *slog.Logger
	mux *http.ServeMux

	open   *grant  // what every caller has; nil if there are tokens
	tokens *tokens // nil if there are none

	reads      *semaphore.Weighted
	waits      atomic.Int64
	streams    atomic.Int64
	maxStreams int64
	loaded     atomic.Bool
	stopping   context.Context //nolint:containedctx // it ends the streams of every request
	stop       context.CancelFunc

	failures rate.Sometimes // an outage fails every request, so few of them are logged
	requests *prometheus.CounterVec
	seconds  *prometheus.HistogramVec
}

// New returns a server that reads db, and leaves closing it to the caller.
func New(db *query.DB, config Config) (*Server, error) {
	s := &Server{
		db: db, log: cmp.Or(config.Log, slog.New(slog.DiscardHandler)), mux: http.NewServeMux(),
		reads: semaphore.NewWeighted(maxVesselsInFlight), maxStreams: int64(cmp.Or(config.MaxStreams, DefaultMaxStreams)),
		failures: rate.Sometimes{Interval: 10 * time.Second},
	}
	var err error
	switch {
	case (len(config.Centers) == 0) == (config.Tokens == ""):
		err = errors.New("give --center, for callers on this host, or --tokens, and not both")
	case config.Tokens == "":
		s.open, err = openTo(config.Centers)
	default:
		s.tokens = &tokens{path: config.Tokens}
		err = s.tokens.reload()
	}
	if err != nil {
		return nil, err
	}
	s.stopping, s.stop = context.WithCancel(context.Background())

	metrics := s.measure()
	s.route("/v1/centers", "centers", s.centers)
	s.route("/v1/centers/{center}/vessels", "vessels", s.read(vessels))
	s.route("/v1/centers/{center}/vessels/{id}", "vessel", s.read(vessel))
	s.route("/v1/centers/{center}/departures/{port}", "departures", s.read(departures))
	s.route("/v1/centers/{center}/search", "search", s.read(search))
	s.route("/v1/centers/{center}/changes", "changes", s.changes)
	s.route("/openapi.yaml", "openapi", text("application/yaml", api.OpenAPI))
	s.route("/livez", "livez", ok)
	s.route("/readyz", "readyz", s.readyz)
	s.route("/metrics", "metrics", mount(metrics))
	s.route("/{$}", "page", mount(page.Handler()))
	s.route("/assets/", "page", mount(page.Handler()))
	s.route("/", "other", func(http.ResponseWriter, *http.Request) error { return errNoRoute })
	return s, nil
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	s.mux.ServeHTTP(w, r)
}

// A handler returns an error only if it has written nothing.
type handler func(http.ResponseWriter, *http.Request) error

// route serves a path, and counts its requests under a name that holds nothing of the request.
func (s *Server) route(path, name string, handle handler) {
	seconds, succeeded := s.seconds.WithLabelValues(name), s.requests.WithLabelValues(name, "200")
	s.mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
		began := time.Now()
		var err error
		switch {
		case s.tokens == nil && !isLoopback(r.Host):
			err = errWrongHost
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			err = errReadOnly
		default:
			err = handle(w, r)
		}
		switch {
		case err == nil:
			succeeded.Inc()
		case r.Context().Err() != nil:
			s.requests.WithLabelValues(name, "499").Inc() // the caller left, which is no failure of the server
		default:
			p := s.explain(err)
			p.write(w)
			s.requests.WithLabelValues(name, strconv.Itoa(p.Status)).Inc()
		}
		if name != "changes" { // a stream lasts as long as its caller likes
			seconds.Observe(time.Since(began).Seconds())
		}
	})
}

// measure makes the server's metrics, and returns their handler.
func (s *Server) measure() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	s.requests = add.NewCounterVec(prometheus.CounterOpts{
		Name: "projector_http_requests_total", Help: "Requests that have ended.",
	}, []string{"route", "code"})
	s.seconds = add.NewHistogramVec(prometheus.HistogramOpts{
		Name: "projector_http_request_seconds", Help: "Time to answer a request, other than a stream.",
		Buckets: []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10},
	}, []string{"route"})
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "projector_http_streams", Help: "Open streams of changes."},
		func() float64 { return float64(s.streams.Load()) })
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "projector_http_ready", Help: "1 if /readyz succeeds, or else 0."},
		func() float64 {
			if s.ready() != nil {
				return 0
			}
			return 1
		})
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

func (s *Server) ready() error {
	switch {
	case s.stopping.Err() != nil:
		return errStopping
	case s.tokens != nil && s.tokens.broken():
		return errNoTokens
	case !s.loaded.Load():
		return errNotLoaded
	}
	return nil
}

func (s *Server) readyz(w http.ResponseWriter, r *http.Request) error {
	if err := s.ready(); err != nil {
		return err
	}
	return ok(w, r)
}

var ok = text("text/plain; charset=utf-8", "ok\n")

func text(contentType, body string) handler {
	return func(w http.ResponseWriter, _ *http.Request) error {
		w.Header().Set("Content-Type", contentType)
		_, _ = io.WriteString(w, body) // it fails only if the caller has left
		return nil
	}
}

func mount(h http.Handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		h.ServeHTTP(w, r)
		return nil
	}
}
