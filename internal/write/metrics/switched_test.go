package metrics

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/twin"
)

func TestAScrapeNamesTheKeyspaceAndFollowsASwitch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := twin.NewCluster()
		cluster.Create("vessel", 0)
		cluster.Create("vessel_2", 0)
		client := cluster.Connect()
		m := New()
		if err := m.Identify("v1.2.3", "vessel", "events"); err != nil {
			t.Fatal(err)
		}
		go m.WatchSwitch(t.Context(), client, "vessel")
		expect := func(series string) {
			t.Helper()
			time.Sleep(switchPoll + time.Second) // on the bubble's clock
			scrape := httptest.NewRecorder()
			m.Handler().ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil))
			if !strings.Contains(scrape.Body.String(), "\n"+series+"\n") {
				t.Errorf("the scrape lacks %s", series)
			}
		}
		expect(`projector_info{keyspace="vessel",topic="events",version="v1.2.3"} 1`)
		expect("projector_switched 0")
		for _, step := range []struct{ readers, want string }{{"vessel_2", "1"}, {"vessel", "0"}} {
			if err := client.PointReaders(t.Context(), "vessel", step.readers); err != nil {
				t.Fatal(err)
			}
			expect("projector_switched " + step.want)
		}
	})
}
