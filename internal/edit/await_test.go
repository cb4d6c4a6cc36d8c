package edit_test

import (
	"context"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/simulation"
	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

func TestAwaitReportsOnlyItsOwnDeadLetters(t *testing.T) {
	// A few receipts are looked up, and many are found by a scan.
	for _, count := range []int{3, 1100} {
		simulation.Script(t, func(t *testing.T, s *simulation.Site) {
			receipts, err := edit.NewReceipts(t.Context(), s.Keyspace(), s.Config.Topic.Name())
			s.Must(err)
			for range count {
				_, r := s.Send(uuid.UUID{1}, 0, events.Deleted{})
				receipts.Add(r)
			}
			s.SendRaw("someone else's")
			var most int64
			await := func() error {
				open := func(context.Context) (*store.Keyspace, error) { return s.Keyspace(), nil }
				_, err := receipts.Await(t.Context(), open, func(done, total int64, _ bool) {
					most = max(most, total-done)
					s.Replay()
				})
				return err
			}
			if err := await(); err != nil || most != int64(count) {
				t.Errorf("waited for %d of %d: %v", most, count, err)
			}
			receipts.Add(s.SendRaw("garbage"))
			s.Refused(await(), "1 became dead letters")
		})
	}
}

// keyedCheckpoints refuses an empty partition key, as Cassandra does.
type keyedCheckpoints struct{ store.Checkpoints }

func (c keyedCheckpoints) Load(ctx context.Context, topic string) (map[int]store.Checkpoint, error) {
	if topic == "" {
		return nil, store.ErrRejected
	}
	return c.Checkpoints.Load(ctx, topic)
}

func TestAnEmptyFileIsAwaitedAtOnce(t *testing.T) {
	d := newDesk(t)
	d.Keyspace.Checkpoints = keyedCheckpoints{d.Keyspace.Checkpoints}
	receipts, err := edit.NewReceipts(t.Context(), d.Keyspace, d.Log.Name())
	d.must(err)
	open := func(context.Context) (*store.Keyspace, error) { return d.Keyspace, nil }
	_, err = receipts.Await(t.Context(), open, func(int64, int64, bool) {})
	d.must(err)
}

func TestConfirmNamesTheHidesAndDeletionsThatDidNotTake(t *testing.T) {
	hide, public := events.VisibilityChanged{Visibility: events.CreationCenterOnly}, events.VisibilityChanged{Visibility: events.AllCenters}
	for name, c := range map[string]struct {
		exists  bool
		age     time.Duration // the Created's is an hour
		data    events.Data
		outcome projection.Outcome
	}{
		"a hide":               {true, 0, hide, projection.InEffect},
		"a deletion":           {true, 0, events.Deleted{}, projection.InEffect},
		"a Created":            {false, 0, events.Created{Name: "Ada", Category: "cargo", CreationCenter: "oslo", Visibility: events.CreationCenterOnly}, projection.InEffect},
		"an old hide":          {true, 2 * time.Hour, hide, projection.Overruled},
		"an old deletion":      {true, 2 * time.Hour, events.Deleted{}, projection.Overruled},
		"a hide of a typo":     {false, 0, hide, projection.NoVessel},
		"a deletion of a typo": {false, 0, events.Deleted{}, projection.NoVessel},
	} {
		simulation.Script(t, func(t *testing.T, s *simulation.Site) {
			id := uuid.New()
			if c.exists {
				id = s.Cargo("Ada", events.AllCenters)
				s.Send(id, time.Hour, public)
			}
			e, _ := s.Send(id, c.age, c.data)
			s.Replay()
			intents := edit.Intents{}
			intents.Add(e)
			got, err := intents.Confirm(t.Context(), s.Keyspace())
			s.Must(err)

			var want edit.Confirmed
			want.Vessels[c.outcome] = 1
			if c.outcome != projection.InEffect {
				want.Failed = []edit.Failure{{Vessel: id, Deletion: c.data == events.Deleted{}, Outcome: c.outcome}}
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s (-want +got):\n%s", name, diff)
			}
		})
	}
}

func TestConfirmTakesTheDepartureThatWins(t *testing.T) {
	d := newDesk(t)
	d.send(0, d.event(-time.Hour, publicAda))
	intents := edit.Intents{}
	for _, left := range []events.DepartureRecorded{
		{Port: "A", DepartedAt: d.start}, {Port: "B", DepartedAt: d.start}, {Port: "C", DepartedAt: d.start.Add(-time.Minute)},
	} {
		e := d.event(left.DepartedAt.Sub(d.start), left)
		d.send(0, e)
		intents.Add(e)
	}
	d.project()
	got, err := intents.Confirm(t.Context(), d.Keyspace)
	d.must(err)
	if got.Vessels[projection.InEffect] != 1 {
		t.Errorf("got %+v", got)
	}
}
