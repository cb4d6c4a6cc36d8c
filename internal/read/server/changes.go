package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/query"
	"github.com/vesselprojector/vessel-projector/watch"
)

const (
	// startWithin is how long a stream may hold back its status, in case the watch refuses its token.
	startWithin    = 2 * time.Second
	keepAliveEvery = 15 * time.Second
	// sendWithin is how long a caller may leave an event unread, once the connection's buffers are full.
	sendWithin = 10 * time.Second
)

type changeEvent struct {
	UUID   uuid.UUID     `json:"uuid"`
	Gone   bool          `json:"gone"`
	Vessel *query.Vessel `json:"vessel"`
}

type stateEvent struct {
	Live  bool   `json:"live"`
	Cause string `json:"cause"`
}

// notLive stands for every cause, because a watch's own may name servers.
const notLive = "the tables cannot be read, or no projector is keeping them current"

func (s *Server) changes(w http.ResponseWriter, r *http.Request) error {
	center, g, err := s.authorize(r)
	if err != nil {
		return err
	}
	p := parse(r)
	// A browser that reconnects keeps its first address, so the header is the later of the two.
	from := cmp.Or(r.Header.Get("Last-Event-ID"), p.text("from"))
	if err := p.done(); err != nil || r.Method == http.MethodHead {
		return err
	}
	defer s.streams.Add(-1)
	if s.streams.Add(1) > s.maxStreams {
		return errBusy
	}

	ctx, end := context.WithCancelCause(r.Context())
	defer end(nil)
	defer context.AfterFunc(g.valid, func() { end(context.Cause(g.valid)) })()
	defer context.AfterFunc(s.stopping, func() { end(errStopping) })()
	out := newStream(w, end)
	defer out.close()
	err = follow(ctx, s.db, watch.Config{Center: center, From: from}, out)
	if !out.close() {
		return err
	}
	if r.Context().Err() == nil && !errors.Is(err, errUnsent) {
		out.write(encodeEvent("problem", "", s.explain(err)))
	}
	return nil
}

// follow sends a watch's changes and states, and returns the error that ends it.
func follow(ctx context.Context, db *query.DB, config watch.Config, out *stream) error {
	config.OnState = func(state watch.State) {
		switch {
		case ctx.Err() != nil, errors.Is(state.Cause, watch.ErrLost), errors.Is(state.Cause, query.ErrInvalid):
			// The watch is ending, and its error says more.
		case state.Live:
			out.send(encodeEvent("state", state.Token, stateEvent{Live: true}))
		default:
			out.send(encodeEvent("state", "", stateEvent{Cause: notLive}))
		}
	}
	for change, err := range watch.Changes(ctx, db, config) {
		if err := cmp.Or(context.Cause(ctx), err); err != nil {
			return err
		}
		event := changeEvent{UUID: change.UUID, Gone: change.Gone}
		if !change.Gone {
			event.Vessel = &change.Vessel
		}
		out.send(encodeEvent("change", change.Token, event))
	}
	return errUnreadable // a watch ends only with an error
}

func encodeEvent(name, id string, data any) string {
	line, _ := json.Marshal(data) // plain values
	if id == "" {
		return fmt.Sprintf("event: %s\ndata: %s\n\n", name, line)
	}
	return fmt.Sprintf("event: %s\nid: %s\ndata: %s\n\n", name, id, line)
}

var errUnsent = errors.New("the caller is not reading")

// stream writes server-sent events. A timer adds comments, so that both ends notice a dead connection.
type stream struct {
	w   http.ResponseWriter
	end context.CancelCauseFunc

	mu              sync.Mutex
	keepAlive       *time.Timer
	started, closed bool
}

func newStream(w http.ResponseWriter, end context.CancelCauseFunc) *stream {
	s := &stream{w: w, end: end}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keepAlive = time.AfterFunc(startWithin, func() { s.send(":\n\n") })
	return s
}

func (s *stream) send(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	if !s.started {
		s.started = true
		s.w.Header().Set("Content-Type", "text/event-stream")
		s.w.Header().Set("X-Accel-Buffering", "no") // or nginx holds events back
	}
	s.write(text)
	s.keepAlive.Reset(keepAliveEvery)
}

// write needs the lock, or a closed stream.
func (s *stream) write(text string) {
	control := http.NewResponseController(s.w)
	_ = control.SetWriteDeadline(time.Now().Add(sendWithin)) // if the connection is broken, the write fails too
	_, err := io.WriteString(s.w, text)
	if err != nil || control.Flush() != nil {
		s.end(errUnsent)
		return
	}
	_ = control.SetWriteDeadline(time.Time{}) // HTTP/2 would end an idle stream at the deadline
}

// close makes send do nothing, and reports whether the status has been sent.
func (s *stream) close() (started bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.keepAlive.Stop()
	return s.started
}
