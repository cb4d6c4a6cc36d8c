package edit_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// checkHistory takes each row as its place, its type and what holds of it.
func (d *desk) checkHistory(want ...string) edit.History {
	d.t.Helper()
	h, err := d.History(d.t.Context(), d.vessel, edit.Selection{})
	d.must(err)
	var got []string
	for _, e := range h.Rows {
		line := fmt.Sprintf("%d/%d refused", e.Partition, e.Offset)
		if e.Refusal == "" {
			line = fmt.Sprintf("%d/%d %s", e.Partition, e.Offset, strings.TrimPrefix(e.Type, "vessel."))
		}
		for i, holds := range []bool{e.InEffect, e.Waiting, e.Gone} {
			if holds {
				line += []string{" in effect", " waiting", " gone"}[i]
			}
		}
		got = append(got, line)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		d.t.Error(diff)
	}
	return h
}

func TestHistorySaysWhatIsInEffect(t *testing.T) {
	d := newDesk(t)
	d.checkHistory()
	left := events.DepartureRecorded{Port: "A", DepartedAt: d.start}
	d.send(2, d.event(1*time.Second, publicAda), d.event(5*time.Second, left))
	d.send(1, d.event(4*time.Second, restrictedAda), d.event(2*time.Second, hiding), d.event(3*time.Second, revealing))
	other := d.event(0, publicAda)
	other.Subject[7]++
	d.send(0, other)
	d.project()
	d.send(0, d.event(6*time.Second, events.DepartureRecorded{Correction: true}))
	past := []string{"2/0 created", "1/1 visibility_changed", "1/2 visibility_changed", "1/0 created in effect"}
	d.checkHistory(append(past, "2/1 departure_recorded in effect", "0/1 departure_recorded waiting")...)
	d.project()
	d.checkHistory(append(past, "2/1 departure_recorded", "0/1 departure_recorded in effect")...)
	d.send(0, d.event(7*time.Second, events.Deleted{}))
	d.project()
	past[3] = "1/0 created"
	d.checkHistory(append(past, "2/1 departure_recorded", "0/1 departure_recorded", "0/2 deleted in effect")...)
}

func TestHistoryKnowsImportsAndRefusedHides(t *testing.T) {
	d := newDesk(t)
	d.do("import Ada tug oslo public")
	d.sendRefusedHide(1)
	d.project()
	for _, gone := range []string{"", " gone"} {
		h := d.checkHistory("0/0 created in effect"+gone, "1/0 refused in effect"+gone)
		if !h.Rows[0].Imported || h.Rows[1].Imported || !h.Rows[1].Hides {
			t.Errorf("got %+v", h.Rows)
		}
		d.topic.Trim(0, 1)
		d.topic.Trim(1, 1)
	}
}

func TestHistoryOutlastsRetentionAsFarAsTheKeyspaceDoes(t *testing.T) {
	d := newDesk(t)
	d.send(1, d.event(0, restrictedAda), d.event(time.Second, publicAda))
	d.topic.Append(1, topic.Record{Timestamp: d.start.Add(2 * time.Second), Value: fmt.Appendf(nil, `{"type":"vessel.sunk","subject":"%s"}`, d.vessel)})
	d.send(1, d.event(3*time.Second, hiding))
	d.project()
	d.topic.Trim(1, 3)
	h := d.checkHistory("1/1 created in effect gone", "1/2 refused gone", "1/3 visibility_changed in effect")
	if len(h.Cut) != 1 || h.Rows[0].Event.Data != publicAda || h.Rows[1].Type != "vessel.sunk" || h.Rows[2].Event.Source != "upstream" {
		t.Errorf("got %+v", h)
	}
}

func TestHistoryFindsEverySpellingOfTheUUID(t *testing.T) {
	d := newDesk(t)
	id := d.vessel.String()
	structured := func(subject string) string {
		return fmt.Sprintf(`{"specversion":"1.0","id":"1","source":"s","type":"vessel.deleted","subject":"%s","time":"2026-03-01T08:00:00Z"}`, subject)
	}
	binary := func(subject string) (headers []topic.Header) {
		for name, value := range map[string]string{"specversion": "1.0", "id": "1", "source": "s", "type": "vessel.deleted", "subject": subject, "time": "2026-03-01T08:00:00Z"} {
			headers = append(headers, topic.Header{Key: "ce_" + name, Value: []byte(value)})
		}
		return headers
	}
	wrap := func(event string) []byte {
		return fmt.Appendf(nil, `{"specversion":"1.0","type":"parcel","data_base64":"%s"}`, base64.StdEncoding.EncodeToString([]byte(event)))
	}
	var want []string
	for i, r := range []topic.Record{
		{Value: []byte(structured(strings.ToUpper(id)))},
		{Value: []byte(structured(" " + strings.ReplaceAll(id, "-", "")))},
		{Value: []byte(structured(`\u0061` + id[1:]))},
		{Value: []byte("\x00\x00\x00\x00\x07" + structured(id))},
		{Headers: binary(strings.ToUpper(id))},
		{Headers: binary(id), Value: []byte("{}")},
		// The rest are refused.
		{Key: []byte(id)},
		{Headers: binary(base64.StdEncoding.EncodeToString([]byte(id)))},
		{Value: wrap(structured(id))},
		{Value: wrap("{\n" + structured(id)[1:])},
	} {
		r.Timestamp = d.start
		d.topic.Append(0, r)
		kind := "deleted"
		if i > 5 {
			kind = "refused"
		}
		want = append(want, fmt.Sprintf("0/%d %s waiting", i, kind))
	}
	d.checkHistory(want...)
}

func TestARecordThatOnlyTheProjectorMayReadIsAFailure(t *testing.T) {
	d := newDesk(t)
	d.send(0, d.event(0, publicAda))
	d.topic.Append(1, topic.Record{Value: []byte("\x00\x00\x00\x00\x07\x02\x31")})
	check := func(when string, ofHistory, ofChanges error) {
		t.Helper()
		_, history := d.History(t.Context(), d.vessel, edit.Selection{})
		_, plan := d.Change(t.Context(), []edit.ID{{UUID: d.vessel}}, hiding, edit.Options{Source: "kari"})
		_, diff := allowing().Plan(t.Context(), d.Editor, fileOf("imo:1 Ada tug oslo -"))
		if !errors.Is(history, ofHistory) || !errors.Is(plan, ofChanges) || !errors.Is(diff, ofChanges) {
			t.Errorf("%s: history: %v; plan: %v; diff: %v", when, history, plan, diff)
		}
	}
	check("not projected", ingest.ErrNeedsSchema, ingest.ErrNeedsSchema)
	d.project()
	check("refused", nil, nil)
	d.must(d.Keyspace.DeadLetters.(store.DeadLetters).Remove(t.Context(), []store.RecordID{{Partition: 1}}))
	check("read by the projector", ingest.ErrNeedsSchema, nil)
}
