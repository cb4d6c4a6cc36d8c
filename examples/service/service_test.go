package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/query"
	"github.com/vesselprojector/vessel-projector/query/querytest"
	"github.com/vesselprojector/vessel-projector/watch"
)

// fixture is oslo's service, with no servers and on a fake clock.
type fixture struct {
	*querytest.Projector
	t       *testing.T
	service *service
}

func serve(t *testing.T, test func(*testing.T, fixture)) {
	synctest.Test(t, func(t *testing.T) {
		p := querytest.NewProjector(t, 0)
		s := &service{center: "oslo", db: p.DB, publisher: p.Publisher()}
		go s.cache.follow(t.Context(), p.DB, watch.Config{Log: p.Log(), Center: "oslo"})
		settle()
		test(t, fixture{p, t, s})
	})
}

// settle moves the fake clock on, and lets the watch finish what is due at that instant.
func settle() {
	time.Sleep(3 * time.Second)
	synctest.Wait()
}

func (f fixture) send(id uuid.UUID, data events.Data) {
	f.Publish(events.Event{ID: uuid.NewString(), Source: "/test", Subject: id, Time: time.Now(), Data: data})
}

func (f fixture) create(name, center string) (id uuid.UUID, path string) {
	id = uuid.New()
	f.send(id, events.Created{Name: name, Category: "cargo", CreationCenter: center, Visibility: events.AllCenters})
	settle()
	return id, "/vessels/" + id.String()
}

func (f fixture) expect(status int, method, path, body string) string {
	f.t.Helper()
	w := httptest.NewRecorder()
	f.service.routes().ServeHTTP(w, httptest.NewRequest(method, path, strings.NewReader(body)))
	if w.Code != status {
		f.t.Fatalf("%s %s: %d %s, want %d", method, path, w.Code, w.Body, status)
	}
	return w.Body.String()
}

const hide = `{"visibility":"creation_center_only"}`

var hidden = events.VisibilityChanged{Visibility: events.CreationCenterOnly}

func TestSearchInPages(t *testing.T) {
	serve(t, func(t *testing.T, f fixture) {
		f.create("Havmåke", "bergen")
		for i := range pageSize + 1 {
			f.create(fmt.Sprint("Mærsk ", i), "bergen")
		}
		var page query.Page
		for _, want := range []int{pageSize, 1} {
			body := f.expect(http.StatusOK, "GET", "/vessels?name=maersk&cursor="+page.Next, "")
			if err := json.Unmarshal([]byte(body), &page); err != nil || len(page.Vessels) != want {
				t.Fatalf("%d vessels, want %d (%v)", len(page.Vessels), want, err)
			}
		}
		f.expect(http.StatusBadRequest, "GET", "/vessels?cursor=nonsense", "")
	})
}

func TestAWriteReadsItself(t *testing.T) {
	serve(t, func(t *testing.T, f fixture) {
		_, path := f.create("Ours", "oslo")
		f.expect(http.StatusOK, "GET", path, "")
		f.expect(http.StatusOK, "PUT", path+"/visibility", hide)
		if body := f.expect(http.StatusOK, "GET", path, ""); !strings.Contains(body, "creation_center_only") {
			t.Error(body)
		}
	})
}

func TestWritesThatFail(t *testing.T) {
	serve(t, func(_ *testing.T, f fixture) {
		id, ours := f.create("Ours", "oslo")
		_, theirs := f.create("Theirs", "bergen")
		f.expect(http.StatusForbidden, "PUT", theirs+"/visibility", hide)
		f.expect(http.StatusBadRequest, "PUT", ours+"/visibility", `{"visibility":"secret"}`)

		f.Refuse("time: too far ahead")
		f.expect(http.StatusUnprocessableEntity, "PUT", ours+"/visibility", hide)

		f.Pause()
		f.expect(http.StatusServiceUnavailable, "PUT", ours+"/visibility", hide)
		f.Resume()

		reveal := events.VisibilityChanged{Visibility: events.AllCenters}
		f.Publish(events.Event{ID: "1", Source: "/test", Subject: id, Time: time.Now().Add(time.Minute), Data: reveal})
		f.expect(http.StatusConflict, "PUT", ours+"/visibility", hide)
	})
}

func TestTheCacheDropsAVesselOnceItIsHidden(t *testing.T) {
	serve(t, func(_ *testing.T, f fixture) {
		id, path := f.create("Theirs", "bergen")
		f.Pause()
		f.send(id, hidden)
		settle()
		f.expect(http.StatusOK, "GET", path, "") // after the event, and before the tables have it
		f.Resume()
		settle()
		f.expect(http.StatusNotFound, "GET", path, "")
	})
}

func TestTheCacheServesOnlyWhileTheWatchIsLive(t *testing.T) {
	serve(t, func(_ *testing.T, f fixture) {
		_, path := f.create("Theirs", "bergen")
		f.expect(http.StatusOK, "GET", path, "")
		f.Fail(errors.New("no hosts"))
		f.expect(http.StatusOK, "GET", path, "")
		settle()
		f.expect(http.StatusServiceUnavailable, "GET", path, "")
	})
}

func TestAReadThatRacesAChangeIsNotKept(t *testing.T) {
	serve(t, func(t *testing.T, f fixture) {
		id, path := f.create("Theirs", "bergen")
		_, err := f.service.cache.get(t.Context(), id, func(ctx context.Context, id uuid.UUID) (query.Vessel, error) {
			vessel, err := f.DB.Center("oslo").Get(ctx, id)
			f.send(id, hidden)
			settle()
			return vessel, err
		})
		if err != nil {
			t.Fatal(err)
		}
		f.expect(http.StatusNotFound, "GET", path, "")
	})
}
