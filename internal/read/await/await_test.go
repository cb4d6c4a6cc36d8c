package await_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/internal/read/await"
	"github.com/vesselprojector/vessel-projector/internal/read/reader"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/internal/write/metrics"
	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
	"github.com/vesselprojector/vessel-projector/projection"
)

// site is a topic and its tables in simulated time, projected only when a test says so.
type site struct {
	*testing.T
	topic   *twin.Topic
	client  *twin.Client
	readers *reader.DB
}

func onSite(t *testing.T, test func(s site)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)))
		cluster := twin.NewCluster()
		cluster.Create("vessel", 0)
		client := cluster.Connect()
		test(site{t, twin.NewTopic("events", 1), client, reader.New(client, "vessel", true)})
	})
}

func (s site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s site) sendRaw(value []byte) events.Receipt {
	offset := s.topic.Append(0, topic.Record{Timestamp: time.Now(), Value: value})
	return events.Receipt{Topic: "events", Offset: offset, Recorded: time.Now().UnixMilli()}
}

func (s site) send(age time.Duration, data events.Data) (events.Event, events.Receipt) {
	e := events.Event{ID: "1", Source: "/test", Subject: uuid.UUID{1}, Time: time.Now().Add(-age), Data: data}
	value, err := e.MarshalJSON()
	s.must(err)
	return e, s.sendRaw(value)
}

func (s site) project() *store.Readable {
	_, err := pipeline.Replay(s.Context(), pipeline.Config{
		Topic: s.topic.Open(), Cluster: s.client, Keyspace: "vessel", Concurrency: 2, Log: slog.New(slog.DiscardHandler), Metrics: metrics.New(),
	}, pipeline.ReplayOptions{})
	s.must(err)
	k, err := s.client.OpenReadable(s.Context(), "vessel")
	s.must(err)
	return k
}

func (s site) wait(receipts *await.Receipts) error {
	ctx, cancel := context.WithTimeout(s.Context(), time.Minute)
	defer cancel()
	_, err := receipts.Wait(ctx, s.readers)
	return err
}

func receiptsOf(all ...events.Receipt) *await.Receipts {
	receipts := &await.Receipts{Topic: "events"}
	for _, r := range all {
		receipts.Add(r)
	}
	return receipts
}

func TestAWaitReportsOnlyItsOwnDeadLetters(t *testing.T) {
	// A few receipts are looked up, and many are found by a scan.
	for _, count := range []int64{3, 1100} {
		onSite(t, func(s site) {
			receipts := receiptsOf()
			for range count {
				_, r := s.send(0, events.Deleted{})
				receipts.Add(r)
			}
			s.sendRaw([]byte("someone else's"))
			var most int64
			receipts.Progress = func(_ string, done, total int64) {
				most = max(most, total-done)
				s.project()
			}
			if err := s.wait(receipts); err != nil || most != count {
				s.Errorf("waited for %d of %d: %v", most, count, err)
			}
			for _, want := range []string{"became a dead letter", "2 became dead letters"} {
				receipts.Add(s.sendRaw([]byte("garbage")))
				if err := s.wait(receipts); !errors.Is(err, await.ErrDeadLetter) || !strings.Contains(err.Error(), want) {
					s.Errorf("got %v, want %q", err, want)
				}
			}
		})
	}
}

func TestAWaitEndsSoonAfterTheProjector(t *testing.T) {
	for delay, most := range map[time.Duration]time.Duration{
		5500 * time.Microsecond: time.Millisecond, 100 * time.Millisecond: 13 * time.Millisecond, 30 * time.Second: 250 * time.Millisecond,
	} {
		onSite(t, func(s site) {
			k := s.project()
			_, r := s.send(0, events.Deleted{})
			due := time.Now().Add(delay)
			time.AfterFunc(delay, func() {
				_ = k.Checkpoints.(store.Checkpoints).Store(s.Context(), "events", map[int]store.Checkpoint{0: {Position: topic.Position{Next: 1}, Stamp: 1 << 62}})
			})
			s.must(s.wait(receiptsOf(r)))
			if late := time.Since(due); late < 0 || late > most {
				s.Errorf("after %s it was %s late", delay, late)
			}
		})
	}
}

func TestAWaitAlsoReachesEarlierEvents(t *testing.T) {
	onSite(t, func(s site) {
		s.send(0, events.Deleted{})
		receipts := &await.Receipts{Topic: "events", Reach: map[int]int64{0: 1}}
		if err := s.wait(receipts); !errors.Is(err, context.DeadlineExceeded) {
			s.Errorf("with no projector: %v", err)
		}
		s.project()
		s.must(s.wait(receipts))
	})
}

func TestAReceiptOfAReplacedTopicFails(t *testing.T) {
	onSite(t, func(s site) {
		s.send(0, events.Deleted{})
		_, old := s.send(0, events.Deleted{})
		s.project()
		time.Sleep(time.Second)
		s.topic.Recreate(1)
		var fresh []events.Receipt
		for range 3 { // the last is beyond the checkpoint
			_, r := s.send(0, events.Deleted{})
			fresh = append(fresh, r)
		}
		for _, receipts := range []*await.Receipts{receiptsOf(fresh[0]), receiptsOf(fresh...)} {
			if err := s.wait(receipts); !errors.Is(err, topic.ErrReplaced) {
				s.Errorf("got %v", err)
			}
		}
		s.must(s.wait(receiptsOf(old)))
		if _, ok := errors.AsType[*store.TopicError](s.wait(&await.Receipts{Topic: "other"})); !ok {
			s.Error("another topic's receipts were taken")
		}
	})
}

// switching is readers that move to another keyspace just as a wait ends.
type switching struct {
	await.Readers
	asked int
}

func (r *switching) Confirmed(context.Context, *store.Readable) (bool, error) {
	r.asked++
	return r.asked > 1, nil
}

func TestAWaitGoesOnAfterASwitch(t *testing.T) {
	onSite(t, func(s site) {
		_, r := s.send(0, events.Deleted{})
		s.project()
		readers := &switching{Readers: s.readers}
		if _, err := receiptsOf(r).Wait(s.Context(), readers); err != nil || readers.asked != 2 {
			s.Errorf("asked %d times: %v", readers.asked, err)
		}
	})
}

func TestConfirmSaysWhatCameOfTheEvents(t *testing.T) {
	var (
		public     = events.Created{Name: "Ada", Category: "cargo", CreationCenter: "oslo", Visibility: events.AllCenters}
		restricted = events.Created{Name: "Ada", Category: "cargo", CreationCenter: "oslo", Visibility: events.CreationCenterOnly}
		hide       = events.VisibilityChanged{Visibility: events.CreationCenterOnly}
		reveal     = events.VisibilityChanged{Visibility: events.AllCenters}
		noon       = time.Date(2026, time.February, 1, 12, 0, 0, 0, time.UTC)
	)
	left := func(port string, at time.Time) events.Data {
		return events.DepartureRecorded{Port: port, DepartedAt: at}
	}
	type data = []events.Data
	for name, c := range map[string]struct {
		past, sent data // the past is an hour old
		age        time.Duration
		outcome    projection.Outcome
		lost       string
	}{
		"a hide":               {data{public}, data{hide}, 0, projection.InEffect, ""},
		"a deletion":           {data{public}, data{events.Deleted{}}, 0, projection.InEffect, ""},
		"a second deletion":    {data{public, events.Deleted{}}, data{events.Deleted{}}, 0, projection.InEffect, ""},
		"a Created":            {nil, data{restricted}, 0, projection.InEffect, ""},
		"an old hide":          {data{public, reveal}, data{hide}, 2 * time.Hour, projection.Overruled, "hide"},
		"an old restriction":   {data{public}, data{restricted}, 2 * time.Hour, projection.Overruled, "hide"},
		"an old deletion":      {data{public}, data{events.Deleted{}}, 2 * time.Hour, projection.Overruled, "deletion"},
		"a hide of a typo":     {nil, data{hide}, 0, projection.NoVessel, "hide"},
		"a deletion of a typo": {nil, data{events.Deleted{}}, 0, projection.NoVessel, "deletion"},

		// These vessels are gone, but would come back public.
		"an old hide after a deletion": {data{public, reveal, events.Deleted{}}, data{hide}, 2 * time.Hour, projection.Overruled, "hide"},
		"the same with a Created":      {data{public, reveal, events.Deleted{}}, data{hide, restricted}, 2 * time.Hour, projection.Overruled, "hide"},
		"the same with a deletion":     {data{public, reveal, events.Deleted{}}, data{hide, events.Deleted{}}, 2 * time.Hour, projection.InEffect, "hide"},

		"a hide and a deletion":  {data{public, reveal}, data{hide, events.Deleted{}}, 0, projection.InEffect, ""},
		"departures in disorder": {data{public}, data{left("A", noon), left("B", noon), left("C", noon.Add(-time.Hour))}, 0, projection.InEffect, ""},
	} {
		onSite(t, func(s site) {
			for _, d := range c.past {
				s.send(time.Hour, d)
			}
			var intents await.Intents
			for _, d := range c.sent {
				e, _ := s.send(c.age, d)
				intents.Add(e)
			}
			var got []await.Result
			s.must(intents.Confirm(s.Context(), s.project(), func(r await.Result) { got = append(got, r) }))
			if len(got) != 1 || got[0].Outcome != c.outcome || got[0].Lost != c.lost || got[0].Vessel.UUID != (uuid.UUID{1}) {
				s.Errorf("%s: got %+v", name, got)
			}
		})
	}
}
