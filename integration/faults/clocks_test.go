//go:build faults && unix

package faults_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
)

func clockOffBy(skew time.Duration) func(*testing.T, *harness.Site) {
	return func(t *testing.T, s *harness.Site) {
		skewed := s.Skewed(skew)
		// An event is refused if it is ahead of the clock, which shows that the patch works.
		probe := s.Traffic.Cargo("Probe", model.Public)
		probe.Time = time.Now().Add(skew)
		skewed.Feed(harness.JSONLines(probe), "publish", "--dry-run", "-").Exits(0)
		probe.Time = probe.Time.Add(time.Hour)
		skewed.Feed(harness.JSONLines(probe), "publish", "--dry-run", "-").Exits(2).Says("five minutes")

		s.Create(1)
		db := s.Reader()
		vessel := s.Traffic.Cargo("Belle", model.Public)
		s.Topic.Send(append(s.Traffic.Fleet(30), vessel, s.Traffic.Depart(vessel, harness.Ports[0], time.Hour))...)
		started := time.Now()
		projector := skewed.Project()
		s.Converge()
		s.OK("verify")
		skewed.OK("verify")
		s.Eventually("the tables are called current", func() error {
			age, err := db.Staleness(t.Context())
			if err == nil && age > time.Since(started)+time.Second {
				t.Fatalf("beside a live projector, the staleness is %s", age)
			}
			return err
		})

		projector.Terminate()
		s.Topic.Send(s.Traffic.Hide(vessel))
		s.Eventually("the stop is noticed", func() error {
			age, err := db.Staleness(t.Context())
			if err == nil && age < 5*time.Second {
				err = fmt.Errorf("the staleness is %s", age)
			}
			return err
		})
		s.Eventually("status notices it too", func() error {
			if status := s.Run("status"); status.Code != 1 {
				return fmt.Errorf("%s", status)
			}
			return nil
		})

		// A true clock can take over.
		s.Project()
		s.Converge()
	}
}
