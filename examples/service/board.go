package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"time"

	"github.com/vesselprojector/vessel-projector/query"
	"github.com/vesselprojector/vessel-projector/watch"
)

const boardSize = 20

// board is a port's latest departures. It has none while it is not live, as one
// of them might have been hidden since.
type board struct {
	Live    bool           `json:"live"`
	Vessels []query.Vessel `json:"vessels"`
}

// departures sends a port's board as a server-sent event, and again whenever it
// may have changed. After an error it ends, and the browser asks again.
func (s *service) departures(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	states := s.changes(ctx)
	w.Header().Set("Content-Type", "text/event-stream")
	for live, open := false, true; open; {
		var latest query.Page
		var err error
		if live { // not from Cached, which may not have the change yet
			latest, err = s.db.Center(s.center).Departures(r.PathValue("port")).Page(ctx, boardSize, "")
		}
		if err != nil {
			log.Print("the board ended: ", err)
			return
		}
		text, _ := json.Marshal(board{live, latest.Vessels}) // vessels always encode
		fmt.Fprintf(w, "data: %s\n\n", text)
		if http.NewResponseController(w).Flush() != nil {
			return
		}
		time.Sleep(200 * time.Millisecond) // so that a burst of changes costs one read
		select {
		case live, open = <-states:
		case <-time.After(time.Minute): // departures grow too old, with no event
		}
	}
}

// changes says whether the watch is live, each time that or a vessel changes. A
// slow receiver gets only the latest. The channel is closed when the watch ends.
func (s *service) changes(ctx context.Context) <-chan bool {
	states := make(chan bool, 1)
	live := false
	notify := func() {
		select {
		case <-states:
		default:
		}
		states <- live
	}
	config := watch.Config{Center: s.center, OnState: func(state watch.State) {
		live = state.Live
		notify()
	}}
	go func() {
		defer close(states)
		for _, err := range watch.Changes(ctx, s.db, config) {
			if err != nil && ctx.Err() == nil {
				log.Print("the watch ended: ", err)
			}
			notify()
		}
	}()
	return states
}
