package deadletter_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/simulation"
	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/internal/operate/deadletter"
	"github.com/vesselprojector/vessel-projector/internal/operate/verify"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
)

const person = "Ann Owner"

// sendPersonal publishes a record that is refused, and names a person in every part and in its reason.
func sendPersonal(s *simulation.Site, kind string, vessel uuid.UUID) {
	s.Topic.Append(0, topic.Record{
		Timestamp: time.Now(), Key: []byte(person), Headers: headers("owner", person),
		Value: fmt.Appendf(nil, `{"specversion":"1.0","id":"1","source":"/a","type":%q,"subject":%q,"time":%q}`, kind, vessel, person),
	})
}

// mentions counts the person's name in the keyspace's dead letters.
func mentions(t *testing.T, s *simulation.Site) (n int) {
	t.Helper()
	for d, err := range s.Keyspace().DeadLetters.Scan(t.Context()) {
		s.Must(err)
		n += strings.Count(fmt.Sprintf("%s %s %s %s", d.Key, d.Headers, d.Value, d.Reason), person)
	}
	return n
}

func purgeAll(t *testing.T, s *simulation.Site, force bool) error {
	t.Helper()
	k := s.Keyspace()
	_, err := deadletter.Purge(t.Context(), k, choose(t, k, deadletter.Filter{Dismissed: true, Unpurged: true}), force, nil)
	return err
}

func TestAPurgeOutlastsEveryWriterAndKeepsItsHide(t *testing.T) {
	simulation.Script(t, func(t *testing.T, s *simulation.Site) {
		hidden, doubted := s.Cargo("Ada", events.AllCenters), s.Cargo("Zoe", events.AllCenters)
		sendPersonal(s, "vessel.deleted", hidden)
		sendPersonal(s, "vessel.visibility_changed", doubted)
		// A projector that cannot checkpoint leaves the records to be delivered again.
		s.Intercept(func(r twin.Request) error {
			if r.Name == "Checkpoints.Store" {
				time.Sleep(time.Second) // so that the failure does not abandon the round
				return errors.New("connection lost")
			}
			return nil
		})
		s.Must(s.Project(5 * time.Second)())
		s.Intercept(func(twin.Request) error { return nil })
		home := s.Keyspace()
		s.Must(home.DeadLetters.Dismiss(t.Context(), []store.RecordID{{Offset: 2}}))

		s.Refused(purgeAll(t, s, false), "--force")
		if n := mentions(t, s); n != 8 {
			t.Fatalf("before the purge the name is there %d times", n)
		}
		s.Must(purgeAll(t, s, true))

		check := func(after string) {
			t.Helper()
			k := s.Keyspace()
			rows, err := k.Rows.Vessels(t.Context(), []uuid.UUID{hidden})
			s.Must(err)
			kept := choose(t, k, deadletter.Filter{Dismissed: true})
			left := choose(t, k, deadletter.Filter{Dismissed: true, Unpurged: true})
			if n := mentions(t, s); n+len(left) > 0 || len(kept) != 2 || rows[hidden].Visibility != events.CreationCenterOnly {
				t.Errorf("after %s: %d mentions in %+v, and the vessel is %+v", after, n, kept, rows[hidden])
			}
		}
		check("the purge")
		s.Must(s.Project(20 * time.Second)())
		check("redelivery")
		s.Replay()
		check("a replay")
		found, err := verify.Run(t.Context(), verify.Options{Keyspace: home, Topic: s.Config.Topic, Repair: pipeline.Repairer(s.Config)})
		s.Must(err)
		check(fmt.Sprintf("verify, which found %+v", found))

		copyInto := func(name string, options pipeline.ReplayOptions) {
			t.Helper()
			s.Config.Keyspace, options.From = name, home.Name
			_, err := pipeline.Replay(t.Context(), s.Config, options)
			s.Must(err)
			check("a copy into " + name)
		}
		for _, name := range []string{"empty", "unpurged", "no_journal", "new_topic"} {
			s.Cluster.Create(name, 0)
		}
		copyInto("empty", pipeline.ReplayOptions{})
		s.Replay()
		check("a replay of the copy")
		s.Config.Keyspace = "unpurged"
		s.Replay()
		copyInto("unpurged", pipeline.ReplayOptions{})

		s.Topic.Recreate(1)
		s.Config.Topic = s.Topic.Open()
		copyInto("new_topic", pipeline.ReplayOptions{NewTopic: true})

		s.Config.Keyspace = "no_journal"
		for d, err := range home.DeadLetters.Scan(t.Context()) {
			s.Must(errors.Join(err, s.Keyspace().DeadLetters.Store(t.Context(), []store.DeadLetter{d})))
		}
		s.Send(hidden, time.Hour, events.Created{Name: "Ada", Category: "tug", CreationCenter: "oslo", Visibility: events.AllCenters})
		s.Replay()
		check("a replay that has the hide from the purged dead letter alone")
	})
}

func TestAPurgeWaitsForTheUpgrade(t *testing.T) {
	k := emptyKeyspace(t, twin.NewCluster(), "vessel")
	chosen := refuse(t, k, topic.Record{Value: []byte(person)})
	k.WriteFormat--
	if _, err := deadletter.Purge(t.Context(), k, chosen, true, nil); !errors.Is(err, store.ErrNoKeyspace) {
		t.Errorf("got %v", err)
	}
}
