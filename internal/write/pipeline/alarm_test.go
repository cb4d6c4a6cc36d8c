package pipeline_test

import (
	"context"
	"errors"
	"math"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/simulation"
	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/projection"
)

// scrape returns a series' value, or -1 if it is absent.
func scrape(s *simulation.Site, series string) float64 {
	page := httptest.NewRecorder()
	s.Config.Metrics.Handler().ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for line := range strings.SplitSeq(page.Body.String(), "\n") {
		if text, found := strings.CutPrefix(line, series+" "); found {
			value, err := strconv.ParseFloat(text, 64)
			s.Must(err)
			return value
		}
	}
	return -1
}

func TestAcceptedEventsAreCountedByType(t *testing.T) {
	simulation.Script(t, func(t *testing.T, s *simulation.Site) {
		id := s.Cargo("Ada", events.CreationCenterOnly)
		want := map[string]float64{"created": 1}
		for i, c := range []struct {
			label string
			data  events.Data
		}{
			{"departure", events.DepartureRecorded{Port: "oslo", DepartedAt: time.Now().Add(-time.Hour)}},
			{"hide", events.VisibilityChanged{Visibility: events.CreationCenterOnly}},
			{"reveal", events.VisibilityChanged{Visibility: events.AllCenters}},
			{"deletion", events.Deleted{}},
		} {
			for range i + 2 {
				s.Send(id, time.Minute, c.data)
				want[c.label]++
			}
		}
		s.SendRaw(`{"type":"vessel.deleted","subject":"` + id.String() + `"}`)
		// The round that is abandoned must not count.
		var failed atomic.Bool
		s.Intercept(func(r twin.Request) error {
			if r.Name == "Journal.Settle" && !failed.Swap(true) {
				return errors.New("connection lost")
			}
			return nil
		})
		s.Must(s.Project(20 * time.Second)())
		for label, count := range want {
			if got := scrape(s, `projector_events_total{type="`+label+`"}`); got != count {
				t.Errorf("%s: counted %v, want %v", label, got, count)
			}
		}
	})
}

func TestTheFleetIsEstimatedFromASample(t *testing.T) {
	for _, c := range []struct {
		vessels, deleted int
		tolerance        float64
		requests         int64
	}{{0, 0, 0, 64}, {300, 200, 0, 64}, {12_000, 0, 0.05, 12}, {2100, 9900, 0.1, 12}} {
		simulation.Script(t, func(t *testing.T, s *simulation.Site) {
			plans := make([]projection.Plan, c.vessels+c.deleted)
			for i := range plans {
				plans[i] = projection.Plan{ID: uuid.UUID{14: byte(i >> 8), 15: byte(i)}, Stamp: 1}
				if i < c.vessels {
					plans[i].State.Created.Time = 1
				} else {
					plans[i].State.Deleted.Time = 1
				}
			}
			s.Must(s.Keyspace().Journal.Settle(t.Context(), plans))

			var requests atomic.Int64
			back := time.Now().Add(15 * time.Second)
			s.Intercept(func(r twin.Request) error {
				if time.Now().Before(back) {
					return errors.New("no connection")
				}
				if r.Name == "Journal.Count" {
					requests.Add(1)
				}
				return nil
			})
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			go s.Config.Metrics.WatchFleet(ctx, s.Client, s.Config.Keyspace)
			time.Sleep(time.Second)
			if got := scrape(s, "projector_vessels"); got != -1 {
				t.Errorf("before any answer the fleet is %v", got)
			}
			time.Sleep(4 * time.Minute)
			want := float64(c.vessels)
			if got := scrape(s, "projector_vessels"); math.Abs(got-want) > c.tolerance*want || requests.Load() > c.requests {
				t.Errorf("%+v: estimated %v, in %d requests", c, got, requests.Load())
			}
		})
	}
}
