package lifecycle_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/operate/lifecycle"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

func (s site) migrate(o lifecycle.MigrateOptions) (lifecycle.Migrated, error) {
	o.Keyspace = s.Config.Keyspace
	return lifecycle.Migrate(s.t.Context(), s.Client, s.Config, o)
}

func TestABareMigrateReadsNoJournal(t *testing.T) {
	script(t, func(t *testing.T, s site) {
		s.Config.Keyspace = "fresh"
		s.Intercept(func(r twin.Request) error {
			if r.Name != "Catalog.Reload" {
				t.Errorf("migrate sent %s", r.Name)
			}
			return nil
		})
		for _, created := range []bool{true, false} {
			done, err := s.migrate(lifecycle.MigrateOptions{})
			if err != nil || done.Created != created || done.Upgraded || done.TTLChanged || done.Layout != projection.DefaultLayout() {
				t.Errorf("%+v, %v", done, err)
			}
		}
	})
}

func TestAnUpgradeResumesAfterAnyStep(t *testing.T) {
	for _, failing := range []string{"Upgrade.ShutOut", "Upgrade.Convert", "Rows.Write", "Upgrade.Finish"} {
		script(t, func(t *testing.T, s site) {
			ada := s.Cargo("Ada", events.AllCenters)
			s.Replay()
			// An earlier release only kept this deletion, which has no source, as a dead letter.
			value := fmt.Sprintf(`{"specversion":"1.0","id":"1","type":"vessel.deleted","subject":%q,"time":%q}`, ada, time.Now().Format(time.RFC3339))
			letter := store.DeadLetter{Record: topic.Record{Offset: 1, Timestamp: time.Now(), Value: []byte(value)}, Subject: ada}
			s.Must(s.Keyspace().DeadLetters.Store(t.Context(), []store.DeadLetter{letter}))
			s.Cluster.SetWriteFormat(s.home, 2)

			var named []string
			o := lifecycle.MigrateOptions{Hid: func(v projection.Vessel) { named = append(named, v.Name) }}
			s.Intercept(func(r twin.Request) error {
				if r.Name == failing {
					return fault.Permanent("stopped")
				}
				return nil
			})
			_, err := s.migrate(o)
			s.Refused(err, "resumes it")
			s.Refused(s.Project(time.Minute)(), "projector migrate")

			failing = ""
			done, err := s.migrate(o)
			if err != nil || !done.Upgraded || done.WriteFormat != store.WriteFormat {
				t.Fatalf("%+v, %v", done, err)
			}
			if s.vessel(s.home, ada).Visibility != events.CreationCenterOnly || !slices.Equal(named, []string{"Ada"}) {
				t.Errorf("the vessel is %+v, and the upgrade named %q", s.vessel(s.home, ada), named)
			}
		})
	}
}

func TestAnUpgradeWaitsForOldProjectorsToStop(t *testing.T) {
	for beatsFor, stops := range map[time.Duration]bool{20 * time.Second: true, time.Minute: false} {
		script(t, func(t *testing.T, s site) {
			s.Replay()
			k, end := s.Keyspace(), time.Now().Add(beatsFor)
			s.Cluster.SetWriteFormat(s.home, 1)
			s.Intercept(func(r twin.Request) error {
				if strings.HasSuffix(r.Name, "Convert") && time.Now().Before(end) {
					t.Error("the upgrade went on beside a projector")
				}
				return nil
			})
			stopped := make(chan error)
			go func() {
				var err error
				for ; time.Now().Before(end); time.Sleep(store.Heartbeat) {
					err = errors.Join(err, k.Checkpoints.Store(t.Context(), k.Topic, map[int]store.Checkpoint{0: {Stamp: time.Now().UnixMicro()}}))
				}
				stopped <- err
			}()
			_, err := s.migrate(lifecycle.MigrateOptions{})
			s.Must(<-stopped)
			if stops {
				s.Must(err)
			} else {
				s.Refused(err, "still running")
			}
		})
	}
}

func TestALongerTTLIsCompleteAfterAReplayOrInTime(t *testing.T) {
	script(t, func(t *testing.T, s site) {
		s.Replay()
		setTTL := func(ttl time.Duration) {
			t.Helper()
			done, err := s.migrate(lifecycle.MigrateOptions{Migration: store.Migration{DepartureTTL: &ttl}})
			if err != nil || !done.TTLChanged || s.Keyspace().DepartureTTL != ttl {
				t.Fatalf("%+v, %v", done, err)
			}
		}
		// A window of 0 is the whole TTL.
		wantWindow := func(want time.Duration) {
			t.Helper()
			var got time.Duration
			if from := s.Keyspace().DeparturesFrom; !from.IsZero() {
				got = time.Since(from).Round(time.Hour)
			}
			if got != want {
				t.Fatalf("Q5 is complete for %s, want %s", got, want)
			}
		}
		setTTL(2 * time.Hour)
		wantWindow(0)
		setTTL(5 * time.Hour)
		wantWindow(2 * time.Hour)
		time.Sleep(time.Hour) // the older rows go on expiring
		wantWindow(2 * time.Hour)
		setTTL(10 * time.Hour)
		wantWindow(2 * time.Hour)
		time.Sleep(7 * time.Hour)
		wantWindow(7 * time.Hour)
		time.Sleep(4 * time.Hour)
		wantWindow(0)

		setTTL(0)
		wantWindow(10 * time.Hour)
		s.Replay()
		wantWindow(0)
	})
}

func TestAnUpgradeNeedsTheRegistryForARefusedHideInAvro(t *testing.T) {
	script(t, func(t *testing.T, s site) {
		ada := s.Cargo("Ada", events.AllCenters)
		s.Replay()
		letter := store.DeadLetter{Record: topic.Record{Offset: 1, Value: []byte("\x00\x00\x00\x00\x07avro")}, Subject: ada, Reason: "time: no zone"}
		s.Must(s.Keyspace().DeadLetters.Store(t.Context(), []store.DeadLetter{letter}))
		s.Cluster.SetWriteFormat(s.home, 2)
		_, err := s.migrate(lifecycle.MigrateOptions{})
		s.Refused(err, "stopped no projector")
		s.Refused(err, ada.String())
	})
}
