package edit_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// countingLog counts the records that are fetched.
type countingLog struct {
	topic.Source
	fetched *atomic.Int64
}

type countingReader struct {
	topic.Reader
	fetched *atomic.Int64
}

func (l countingLog) Read(ctx context.Context, from map[int]topic.Position) (topic.Reader, error) {
	r, err := l.Source.Read(ctx, from)
	return countingReader{r, l.fetched}, err
}

func (r countingReader) Poll(ctx context.Context) ([]topic.Fetch, error) {
	fetches, err := r.Reader.Poll(ctx)
	for _, f := range fetches {
		r.fetched.Add(int64(len(f.Records)))
	}
	return fetches, err
}

func (d *desk) registerHistory(of edit.Selection) (rows []edit.HistoryRow, largestPage int) {
	d.t.Helper()
	_, err := d.RegisterHistory(d.t.Context(), of, func(page []edit.HistoryRow) error {
		rows, largestPage = append(rows, page...), max(largestPage, len(page))
		return nil
	})
	d.must(err)
	return rows, largestPage
}

func TestTheRegistersHistoryComesInOrderAndAWindowCostsWhatItHolds(t *testing.T) {
	const total = 60_000
	d := newDesk(t)
	value, err := d.event(-48*time.Hour, hiding).MarshalJSON()
	d.must(err)
	at := func(i int) time.Time { return d.start.Add(time.Duration(i-total) * time.Second) }
	for i := range total {
		d.topic.Append(i%3, topic.Record{Value: value, Timestamp: at(i)})
	}
	rows, largestPage := d.registerHistory(edit.Selection{})
	inOrder := slices.IsSortedFunc(rows, func(a, b edit.HistoryRow) int { return a.Recorded.Compare(b.Recorded) })
	if len(rows) != total || !inOrder || largestPage == total {
		t.Errorf("got %d rows, %d of them at once; in order: %t", len(rows), largestPage, inOrder)
	}

	var fetched atomic.Int64
	d.Log = countingLog{d.Log, &fetched}
	window := edit.Selection{Window: ingest.Window{Since: at(20_000), Until: at(20_999)}}
	if rows, _ := d.registerHistory(window); len(rows) != 1000 || fetched.Load() > 1500 {
		t.Errorf("got %d rows by fetching %d records", len(rows), fetched.Load())
	}

	// A producer may date a record long before its neighbours.
	d.topic.Configure(topic.Settings{MaxClockLead: time.Minute})
	d.topic.Append(0, topic.Record{Value: value, Timestamp: at(20_500)})
	if rows, _ := d.registerHistory(window); len(rows) != 1001 {
		t.Errorf("got %d rows of a topic that producers date", len(rows))
	}
}

func TestTheRegistersHistoryIsChosenBySourceAndType(t *testing.T) {
	d := newDesk(t)
	other := d.event(2*time.Second, hiding)
	other.Source = "Kari Nordmann"
	d.send(1, d.event(0, restrictedAda), d.event(time.Second, publicAda), other)
	d.sendRefusedHide(2)
	d.project()
	d.send(0, d.event(2*time.Minute, revealing))
	for _, c := range []struct {
		of       edit.Selection
		inEffect []bool
	}{
		{edit.Selection{}, []bool{false, true, false, true, false}},
		{edit.Selection{Source: "Kari Nordmann"}, []bool{false}},
		{edit.Selection{Source: "upstream", Type: events.TypeCreated}, []bool{false, true}},
		{edit.Selection{Source: "s", Type: events.TypeVisibilityChanged}, []bool{true}},
	} {
		rows, _ := d.registerHistory(c.of)
		var got []bool
		for _, r := range rows {
			got = append(got, r.InEffect)
			if r.Event.Subject != d.vessel || r.Waiting != (r.Partition == 0) {
				t.Errorf("got %+v", r)
			}
		}
		if !slices.Equal(got, c.inEffect) {
			t.Errorf("%+v: in effect: %v, want %v", c.of, got, c.inEffect)
		}
	}
}
