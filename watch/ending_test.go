package watch_test

import (
	"context"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/watch"
)

func TestAWatchIsNotLiveWhileAChangeWaitsBehindItsBacklog(t *testing.T) {
	inWorld(t, func(w *world) {
		w.project("blue")
		earlier := w.watch(oslo)
		config := watch.Config{Center: "oslo", From: earlier.token()}
		earlier.stop()
		for range 20 {
			w.create(0, "Ada")
		}
		pass(3)
		ctx, stop := context.WithTimeout(w.Context(), time.Minute)
		defer stop()
		var hidden uuid.UUID
		var gone, live bool
		config.OnState = func(s watch.State) {
			if s.Live {
				live = true
				stop()
			}
		}
		for change, err := range watch.Changes(ctx, w.db, config) {
			if err == nil && hidden == uuid.Nil {
				hidden = change.UUID
				w.hide(hidden)
			}
			gone = gone || change.Gone
			time.Sleep(time.Second)
		}
		if !live || !gone {
			t.Errorf("live: %t; the hide was reported first: %t", live, gone)
		}
	})
}

func TestAWatchEndsWhenItsDBIsClosed(t *testing.T) {
	inWorld(t, func(w *world) {
		w.project("blue")
		ctx, stop := context.WithTimeout(w.Context(), time.Minute)
		defer stop()
		time.AfterFunc(5*time.Second, w.db.Close)
		for _, err := range watch.Changes(ctx, w.db, watch.Config{Center: "oslo"}) {
			if err == nil || ctx.Err() != nil {
				t.Errorf("it ended with %v", err)
			}
		}
	})
}
