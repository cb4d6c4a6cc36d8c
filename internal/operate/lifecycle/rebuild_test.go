package lifecycle_test

import (
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/internal/operate/lifecycle"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

func TestRebuildKeepsThePastAndTheSettings(t *testing.T) {
	script(t, func(t *testing.T, s site) {
		s.Replay()
		past := uuid.New()
		s.writeOnlyTo(s.home, past, events.Created{Name: "Past", Category: "cargo", CreationCenter: "oslo"})
		recent := s.Cargo("Recent", events.AllCenters)
		present := s.open(s.home)
		for _, c := range []struct {
			name        string
			asked, want projection.Indexing
		}{
			{"second", "", projection.Tables},
			{"third", projection.Memory, projection.Memory},
			{"fourth", "", projection.Memory},
			{"fifth", projection.Tables, projection.Tables},
		} {
			o := into(c.name)
			o.Indexing = c.asked
			done, err := s.rebuild(present.Name, o)
			s.Must(err)
			if k := done.Keyspace; k.Indexing != c.want || k.DepartureTTL != present.DepartureTTL || done.Verified.Vessels != 2 {
				t.Errorf("%s: built %+v, and verified %+v", c.name, k.Metadata, done.Verified)
			}
			if s.vessel(c.name, past).Name != "Past" || s.vessel(c.name, recent).Name != "Recent" {
				t.Errorf("%s lacks a vessel", c.name)
			}
			present = done.Keyspace
		}
		s.wantReadersOn(s.home)
	})
}

func TestRebuildRefusesAKeyspaceThatIsInUse(t *testing.T) {
	script(t, func(t *testing.T, s site) {
		s.Replay()
		ours := s.Config.Topic
		s.use("alias")
		s.use("read")
		s.Must(s.Client.PointReaders(t.Context(), "alias", "read"))
		s.use("projected")
		s.Config.Topic = twin.NewTopic("another", 1).Open()
		s.project("projected", time.Minute)
		time.Sleep(time.Second)

		_, err := s.rebuild(s.home, into("fresh"))
		s.Refused(err, "projects topic")
		_, err = s.Client.Open(t.Context(), "fresh")
		s.wantError(err, store.ErrNoKeyspace)

		s.Config.Topic = ours
		for name, words := range map[string]string{s.home: "name another", "read": `readers of "alias"`, "projected": "still running"} {
			_, err := s.rebuild(s.home, into(name))
			s.Refused(err, words)
		}
	})
}

func TestRebuildMendsWrongRowsOrFails(t *testing.T) {
	for lead, mended := range map[time.Duration]bool{time.Second: true, 48 * time.Hour: false} {
		script(t, func(t *testing.T, s site) {
			s.Cargo("Ada", events.AllCenters)
			s.Replay()
			stray := projection.Vessel{UUID: uuid.New(), Name: "Stray", Category: "cargo", CreationCenter: "oslo", Visibility: events.AllCenters}
			o := into("next")
			o.Replayed = func() {
				k := s.open("next")
				_, err := k.Rows.Write(t.Context(), []projection.Plan{{ID: stray.UUID, Stamp: time.Now().Add(lead).UnixMicro(), Vessel: stray, Puts: k.Keys(stray)}})
				s.Must(err)
			}
			done, err := s.rebuild(s.home, o)
			if !mended {
				s.wantError(err, lifecycle.ErrDamaged)
			} else if err != nil || done.Verified.Drifted == 0 || s.vessel("next", stray.UUID).Name != "" {
				t.Errorf("%+v, %v", done.Verified, err)
			}
		})
	}
}
