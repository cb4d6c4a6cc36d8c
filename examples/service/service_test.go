package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/query"
	"github.com/vesselprojector/vessel-projector/query/querytest"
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

func namesOf(vessels []query.Vessel) string {
	var names []string
	for _, v := range vessels {
		names = append(names, v.Name)
	}
	return strings.Join(names, ", ")
}

func TestSearch(t *testing.T) {
	serve(t, func(t *testing.T, f fixture) {
		for _, name := range []string{"Mærsk Essen", "Havmåke", "Mærsk Alfa"} {
			f.create(name, "bergen")
		}
		for parameters, want := range map[string]string{
			"":                  "3: Havmåke, Mærsk Alfa, Mærsk Essen",
			"offset=1&limit=1":  "3: Mærsk Alfa",
			"q=essen+mearsk":    "1: Mærsk Essen",
			"q=ma&category=tug": "0: ",
		} {
			var found query.Found
			err := json.Unmarshal([]byte(f.expect(http.StatusOK, "GET", "/vessels?"+parameters, "")), &found)
			if got := fmt.Sprintf("%d: %s", found.Total, namesOf(found.Vessels)); err != nil || got != want {
				t.Errorf("?%s gives %s, want %s (%v)", parameters, got, want, err)
			}
		}
		f.expect(http.StatusBadRequest, "GET", "/vessels?offset=two", "")
		f.expect(http.StatusBadRequest, "GET", "/vessels?offset=-1", "")
		f.expect(http.StatusOK, "GET", "/", "")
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

func TestAHiddenVesselGoesWithinMaxAge(t *testing.T) {
	serve(t, func(_ *testing.T, f fixture) {
		id, path := f.create("Theirs", "bergen")
		f.expect(http.StatusOK, "GET", path, "")
		f.send(id, hidden)
		time.Sleep(maxAge + time.Millisecond)
		f.expect(http.StatusNotFound, "GET", path, "")
	})
}

// stream keeps the last board that was sent.
type stream struct {
	*httptest.ResponseRecorder
	last atomic.Value
}

func (s *stream) Write(event []byte) (int, error) {
	var b board
	err := json.Unmarshal(bytes.TrimPrefix(event, []byte("data: ")), &b)
	s.last.Store(fmt.Sprintf("live %t: %s", b.Live, namesOf(b.Vessels)))
	return len(event), err
}

func TestTheBoardFollowsDeparturesWhileItIsLive(t *testing.T) {
	serve(t, func(t *testing.T, f fixture) {
		first, _ := f.create("First", "bergen")
		second, _ := f.create("Second", "bergen")
		ctx, cancel := context.WithCancel(t.Context())
		w := &stream{ResponseRecorder: httptest.NewRecorder()}
		go f.service.routes().ServeHTTP(w, httptest.NewRequestWithContext(ctx, "GET", "/departures/noosl", nil))
		defer settle()
		defer cancel()
		shows := func(want string) {
			t.Helper()
			settle()
			settle()
			if got := w.last.Load(); got != want {
				t.Errorf("the board is %q, want %q", got, want)
			}
		}

		shows("live true: ")
		f.send(first, events.DepartureRecorded{Port: "NOOSL", DepartedAt: time.Now().Add(-time.Hour)})
		f.send(second, events.DepartureRecorded{Port: "NOOSL", DepartedAt: time.Now()})
		shows("live true: Second, First")
		f.send(second, hidden)
		shows("live true: First")
		f.Fail(errors.New("no hosts"))
		shows("live false: ")
		f.Fail(nil)
		shows("live true: First")
	})
}
