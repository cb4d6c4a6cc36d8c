package main

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/query"
)

// publisher is a *publish.Publisher, or querytest's.
type publisher interface {
	Publish(context.Context, ...events.Event) ([]events.Receipt, error)
}

type service struct {
	center    string
	db        *query.DB
	publisher publisher
}

// maxAge is how out of date a search or a vessel may be, if another process changed it.
const maxAge = time.Second

//go:embed page.html
var page embed.FS

var errNotOurs = errors.New("only the center that created a vessel may change it")

func (s *service) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, page, "page.html") })
	mux.HandleFunc("GET /departures/{port}", s.departures)
	mux.Handle("GET /vessels", respond(s.search))
	mux.Handle("GET /vessels/{id}", respond(s.get))
	mux.Handle("PUT /vessels/{id}/visibility", respond(s.setVisibility))
	return mux
}

// search takes ?q=, ?category=, ?offset= and ?limit=. With no q, it lists alphabetically.
func (s *service) search(ctx context.Context, r *http.Request) (query.Found, error) {
	offset, offsetErr := strconv.Atoi(cmp.Or(r.FormValue("offset"), "0"))
	limit, limitErr := strconv.Atoi(cmp.Or(r.FormValue("limit"), "0"))
	if cmp.Or(offsetErr, limitErr) != nil {
		return query.Found{}, fmt.Errorf("%w: offset and limit are whole numbers", query.ErrInvalid)
	}
	search := query.Search{Text: r.FormValue("q"), Category: r.FormValue("category"), Offset: offset, Limit: limit}
	return s.db.Cached(maxAge).Center(s.center).Search(ctx, search)
}

func (s *service) get(ctx context.Context, r *http.Request) (query.Vessel, error) {
	id, err := uuid.Parse(r.PathValue("id"))
	if err != nil {
		return query.Vessel{}, fmt.Errorf("%w: %w", query.ErrInvalid, err)
	}
	return s.db.Cached(maxAge).Center(s.center).Get(ctx, id)
}

// setVisibility answers once the tables show the change, so the client reads its own write.
func (s *service) setVisibility(ctx context.Context, r *http.Request) (query.Vessel, error) {
	var change events.VisibilityChanged
	if err := json.NewDecoder(io.LimitReader(r.Body, 1<<10)).Decode(&change); err != nil {
		return query.Vessel{}, fmt.Errorf("%w: %w", query.ErrInvalid, err)
	}
	vessel, err := s.get(ctx, r)
	if err != nil {
		return vessel, err
	}
	if vessel.CreationCenter != s.center {
		return vessel, errNotOurs
	}
	event := events.Event{ID: uuid.NewString(), Source: "/examples/service", Subject: vessel.UUID, Time: time.Now(), Data: change}
	receipts, err := s.publisher.Publish(ctx, event)
	if err != nil {
		return vessel, err
	}
	if err := s.db.Confirm(ctx, event, receipts[0]); err != nil {
		return vessel, err
	}
	return s.get(ctx, r) // cached reads see what this process has confirmed
}

// respond gives a handler a deadline, and writes its result as JSON.
func respond[T any](handle func(context.Context, *http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), 5*time.Second)
		defer cancel()
		result, err := handle(ctx, r)
		_, badField := errors.AsType[*events.FieldError](err)
		switch {
		case err == nil:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(result) // fails only if the client has gone
		case r.Context().Err() != nil: // the client has gone, as the page does when one types on
		case errors.Is(err, query.ErrInvalid), badField:
			http.Error(w, err.Error(), http.StatusBadRequest)
		case errors.Is(err, errNotOurs):
			http.Error(w, err.Error(), http.StatusForbidden)
		case errors.Is(err, query.ErrNotFound):
			http.Error(w, err.Error(), http.StatusNotFound)
		case errors.Is(err, query.ErrOverruled):
			http.Error(w, err.Error(), http.StatusConflict)
		case errors.Is(err, query.ErrDeadLetter):
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		default:
			log.Print(err)
			http.Error(w, "try again later; a change may still take effect", http.StatusServiceUnavailable)
		}
	}
}
