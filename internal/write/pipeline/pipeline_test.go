package pipeline_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/simulation"
	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
	"github.com/vesselprojector/vessel-projector/projection"
)

func TestSimulation(t *testing.T) { simulation.Check(t, 1_000_000, 40) }

func visibilityOf(t *testing.T, s *simulation.Site, id uuid.UUID) events.Visibility {
	t.Helper()
	rows, err := s.Keyspace().Rows.Vessels(t.Context(), []uuid.UUID{id})
	s.Must(err)
	return rows[id].Visibility
}

func TestWhatNeedsAnOperatorEndsRunAndReplay(t *testing.T) {
	for words, spoil := range map[string]func(*simulation.Site){
		"is compacted":    func(s *simulation.Site) { s.Topic.Configure(topic.Settings{Compacted: true}) },
		"date their own":  func(s *simulation.Site) { s.Topic.Configure(topic.Settings{MaxClockLead: time.Hour}) },
		"is not migrated": func(s *simulation.Site) { s.Config.Keyspace = "typo" },
		"does not exist":  func(s *simulation.Site) { s.Topic.Delete() },
		"projects topic":  func(s *simulation.Site) { s.Config.Topic = twin.NewTopic("other", 1).Open() },
		"re-created": func(s *simulation.Site) {
			s.Topic.Recreate(1)
			s.Config.Topic = s.Topic.Open()
		},
		"offsets 1 to 1 are gone": func(s *simulation.Site) {
			s.Topic.Trim(0, 2)
			s.Config.AcceptGaps = map[int]int64{0: 1}
		},
		"rejected": func(s *simulation.Site) {
			s.Intercept(func(r twin.Request) error {
				if r.Name == "Rows.Write" {
					return store.ErrRejected
				}
				return nil
			})
		},
	} {
		t.Run(words, func(t *testing.T) {
			simulation.Script(t, func(t *testing.T, s *simulation.Site) {
				s.Cargo("Ada", events.AllCenters)
				s.Replay()
				s.Cargo("Zoe", events.AllCenters)
				spoil(s)
				s.Refused(s.Project(time.Minute)(), words)
				_, err := pipeline.Replay(t.Context(), s.Config, pipeline.ReplayOptions{})
				s.Refused(err, words)
			})
		})
	}
}

// sharing is a log whose members are given only one partition.
type sharing struct {
	topic.Log
	topic.Member
	partition int
}

func (s sharing) Join(ctx context.Context, group string) (_ topic.Member, err error) {
	s.Member, err = s.Log.Join(ctx, group)
	return s, err
}

func (s sharing) Next(ctx context.Context) (topic.Assignment, error) {
	assignment, err := s.Member.Next(ctx)
	assignment.Partitions = []int{s.partition}
	return assignment, err
}

func TestAProjectorWithOnlyNewPartitionsRefusesANewTopic(t *testing.T) {
	simulation.Script(t, func(t *testing.T, s *simulation.Site) {
		s.Cargo("Ada", events.AllCenters)
		s.Replay()
		s.Topic.Recreate(2)
		s.Topic.Append(1, topic.Record{Value: []byte("garbage")})
		s.Config.Topic = sharing{Log: s.Topic.Open(), partition: 1}
		s.Refused(s.Project(time.Minute)(), "re-created")
		k := s.Keyspace()
		if checkpoints, err := k.Checkpoints.Load(t.Context(), k.Topic); err != nil || len(checkpoints) != 1 {
			t.Errorf("the checkpoints are %v: %v", checkpoints, err)
		}
	})
}

// leaderless is a log that fails whatever needs every partition.
type leaderless struct{ topic.Log }

var errNoLeader = errors.New("a partition has no leader")

func (leaderless) Bounds(context.Context) ([]topic.Bounds, error) { return nil, errNoLeader }

func (leaderless) Check(context.Context, map[int]topic.Position) error { return errNoLeader }

func TestAPartitionWithNoLeaderHoldsUpNoOther(t *testing.T) {
	simulation.Script(t, func(t *testing.T, s *simulation.Site) {
		s.Topic.AddPartitions(1)
		s.Replay()
		s.Topic.AddPartitions(1)
		s.SendRaw("expires")
		s.Topic.Trim(0, 1)
		ada := s.Cargo("Ada", events.AllCenters)
		s.Config.Topic, s.Config.AcceptGaps = sharing{Log: leaderless{s.Topic.Open()}}, map[int]int64{0: 1}
		s.Must(s.Project(10 * time.Second)())
		k := s.Keyspace()
		checkpoints, err := k.Checkpoints.Load(t.Context(), k.Topic)
		s.Must(err)
		if visibilityOf(t, s, ada) == "" || len(checkpoints) != 3 {
			t.Errorf("the vessel is missing, or some of the checkpoints %v", checkpoints)
		}
		if !s.Config.Metrics.Lag.DeleteLabelValues("0") {
			t.Error("no lag was shown")
		}
	})
}

func TestAnIdleProjectorNoticesCompaction(t *testing.T) {
	simulation.Script(t, func(_ *testing.T, s *simulation.Site) {
		wait := s.Project(time.Minute)
		time.Sleep(15 * time.Second)
		s.Topic.Configure(topic.Settings{Compacted: true})
		s.Refused(wait(), "is compacted")
	})
}

func TestAKeyspaceThatIsMadeAgainIsFilledAgain(t *testing.T) {
	simulation.Script(t, func(t *testing.T, s *simulation.Site) {
		ada, wait := s.Cargo("Ada", events.AllCenters), s.Project(time.Minute)
		time.Sleep(5 * time.Second)
		s.Cluster.Create(s.Config.Keyspace, 0)
		s.Must(wait())
		if visibilityOf(t, s, ada) == "" {
			t.Error("the vessel is missing")
		}
	})
}

func TestWhatAnOperatorShouldKnowIsLogged(t *testing.T) {
	simulation.Script(t, func(t *testing.T, s *simulation.Site) {
		s.Topic.Configure(topic.Settings{Expires: true, UncleanElection: true})
		ada, zoe := s.Cargo("Ada", events.AllCenters), s.Cargo("Zoe", events.AllCenters)
		s.Send(ada, -time.Minute, events.VisibilityChanged{Visibility: events.AllCenters})
		s.Send(ada, 0, events.VisibilityChanged{Visibility: events.CreationCenterOnly})
		s.Send(zoe, 2*time.Hour, events.Deleted{})
		for range 12 {
			s.SendRaw("garbage")
		}
		s.Must(s.Project(time.Second)())
		for _, words := range []string{"finite retention", "unclean.leader", "a hide lost", "clock runs ahead", "a deletion lost", "count=2"} {
			if strings.Count(s.Logs.String(), words) != 1 {
				t.Errorf("want %q once in:\n%s", words, &s.Logs)
			}
		}
	})
}

func TestALargeReplayWritesEveryGroup(t *testing.T) {
	simulation.Script(t, func(t *testing.T, s *simulation.Site) {
		ids := make([]uuid.UUID, 1600)
		for i := range ids {
			ids[i] = s.Cargo("A", events.AllCenters)
		}
		done, err := pipeline.Replay(t.Context(), s.Config, pipeline.ReplayOptions{})
		s.Must(err)
		rows, err := s.Keyspace().Rows.Vessels(t.Context(), ids)
		if n := len(ids); err != nil || len(rows) != n || done != (pipeline.Replayed{Events: n, Vessels: n}) {
			t.Errorf("%d rows after %+v: %v", len(rows), done, err)
		}
	})
}

func TestReplayCarriesThePastToANewTopic(t *testing.T) {
	simulation.Script(t, func(t *testing.T, s *simulation.Site) {
		s.SendRaw("garbage")
		ada := s.Cargo("Ada", events.AllCenters)
		s.Send(ada, 0, events.VisibilityChanged{Visibility: events.AllCenters})
		s.Replay()
		options := pipeline.ReplayOptions{From: s.Config.Keyspace, NewTopic: true}
		replay := func() error {
			_, err := pipeline.Replay(t.Context(), s.Config, options)
			return err
		}
		if err := replay(); !errors.Is(err, pipeline.ErrSameKeyspace) {
			t.Errorf("from itself: %v", err)
		}

		s.Topic.Recreate(1)
		s.Cluster.Create("new", 0)
		s.Config.Topic, s.Config.Keyspace = s.Topic.Open(), "new"
		s.Send(ada, 0, events.VisibilityChanged{Visibility: events.CreationCenterOnly}) // at the same time, and a lesser offset
		s.Must(s.Client.PointReaders(t.Context(), options.From, "elsewhere"))
		if err := replay(); !errors.Is(err, pipeline.ErrAbandonedSource) {
			t.Errorf("from an abandoned keyspace: %v", err)
		}
		options.NoFollow = true
		s.Must(replay())
		letters, err := s.Keyspace().DeadLetters.Get(t.Context(), []store.RecordID{{Era: 1}})
		if got := visibilityOf(t, s, ada); err != nil || len(letters) != 1 || got != events.CreationCenterOnly {
			t.Errorf("the vessel is %q, and the dead letters are %v: %v", got, letters, err)
		}
	})
}

func TestRejudgeAppliesOldDeadLettersAndFinishesWrites(t *testing.T) {
	simulation.Script(t, func(t *testing.T, s *simulation.Site) {
		refused, unfinished := s.Cargo("Ada", events.AllCenters), s.Cargo("Zoe", events.AllCenters)
		s.Replay()
		k := s.Keyspace()
		hide, _ := s.Send(refused, 0, events.VisibilityChanged{Visibility: events.CreationCenterOnly})
		value, err := hide.MarshalJSON()
		s.Must(err)
		s.Must(k.DeadLetters.Store(t.Context(), []store.DeadLetter{{Record: topic.Record{Offset: 2, Value: value}}}))
		w := &projection.Write{Vessel: unfinished, Facts: projection.FactsOf(hide, 0, 3)}
		w.Begin(time.Now().Add(time.Second), 1)
		s.Must(k.Journal.Announce(t.Context(), []*projection.Write{w}))

		s.Must(pipeline.Rejudge(t.Context(), s.Config, func(projection.Vessel) {}))
		open, err := k.DeadLetters.CountOpen(t.Context())
		a, b := visibilityOf(t, s, refused), visibilityOf(t, s, unfinished)
		if err != nil || open != 0 || a != events.CreationCenterOnly || b != a {
			t.Errorf("the vessels are %q and %q, with %d dead letters: %v", a, b, open, err)
		}
	})
}
