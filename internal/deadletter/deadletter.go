// Package deadletter chooses, exports and dismisses refused records.
package deadletter

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

// Refusal is a dead letter without its record, and what can be read of its event.
type Refusal struct {
	store.DeadLetter
	Source, Type string
	// Whatever it may have been meant to do counts, as it could not be decoded.
	mayHide, mayDelete bool
}

// RecordIDs returns the places of the records.
func RecordIDs(all []Refusal) (ids []store.RecordID) {
	for _, r := range all {
		ids = append(ids, r.ID())
	}
	return ids
}

// WithoutDeadLetter returns, in the order given, the records that k has no dead letter of.
func WithoutDeadLetter(ctx context.Context, k *store.Keyspace, ids []store.RecordID) (missing []store.RecordID, err error) {
	for some := range slices.Chunk(ids, store.MaxKeys) {
		stored, err := k.DeadLetters.Get(ctx, some)
		if err != nil {
			return nil, err
		}
		for _, id := range some {
			if !slices.ContainsFunc(stored, func(d store.DeadLetter) bool { return d.ID() == id }) {
				missing = append(missing, id)
			}
		}
	}
	return missing, nil
}

// Filter chooses dead letters. Its zero value chooses those that are open.
type Filter struct {
	Source    string     // the whole of it
	Reason    string     // a part of it, in any case
	Subject   *uuid.UUID // nil for any
	Dismissed bool       // too
	Limit     int        // the first so many; 0 for all
}

// Refusals returns the dead letters that f chooses, in the topic's order.
func Refusals(ctx context.Context, k *store.Keyspace, f Filter) (chosen []Refusal, err error) {
	byPlace := func(a, b Refusal) int { return a.Compare(b.DeadLetter) }
	trim := func() {
		slices.SortFunc(chosen, byPlace)
		if f.Limit > 0 {
			chosen = chosen[:min(len(chosen), f.Limit)]
		}
	}
	err = k.DeadLetters.Scan(ctx, func(page []store.DeadLetter) error {
		for _, d := range page {
			if d.Dismissed && !f.Dismissed || !strings.Contains(strings.ToLower(d.Reason), strings.ToLower(f.Reason)) {
				continue
			}
			if r := Describe(d); (f.Source == "" || r.Source == f.Source) && (f.Subject == nil || r.Subject == *f.Subject) {
				chosen = append(chosen, r)
			}
		}
		if f.Limit > 0 && len(chosen) > 2*f.Limit {
			trim()
		}
		return nil
	})
	trim()
	return chosen, err
}

var anySubject = regexp.MustCompile(`subject\W+([0-9a-f-]{32,36})`)

// Describe reads what it can of a refused event, however that is spelled or wrapped.
func Describe(d store.DeadLetter) Refusal {
	var attributes struct{ Source, Type string }
	envelope, _ := Envelope(d)
	_ = json.Unmarshal(envelope, &attributes) // what is not text stays empty
	r := Refusal{DeadLetter: d, Source: attributes.Source, Type: attributes.Type}
	r.Key, r.Value, r.Headers = nil, nil, nil

	text := string(d.Value)
	for _, h := range d.Headers {
		decoded, _ := base64.StdEncoding.DecodeString(string(h.Value))
		text += " " + h.Key + ":" + string(h.Value) + " " + h.Key + ":" + string(decoded)
	}
	text = strings.ToLower(text)
	kind := strings.ToLower(r.Type)
	if !strings.Contains(kind, "vessel") {
		kind = text
	}
	unreadable := r.Type == "" && (d.Value == nil || d.Truncated || bytes.IndexByte(d.Value, 0) >= 0)
	r.mayDelete = unreadable || strings.Contains(kind, "delet") || strings.Contains(kind, "remov")
	r.mayHide = strings.Contains(text, string(events.CreationCenterOnly)) || strings.Contains(kind, "hid") ||
		(strings.Contains(kind, "visibility") || strings.Contains(kind, "creat")) && !strings.Contains(text, string(events.AllCenters))

	if found := anySubject.FindStringSubmatch(text); r.Subject == uuid.Nil && found != nil {
		r.Subject, _ = events.ParseSubject(found[1])
	}
	keyed, _ := events.ParseSubject(string(d.Key))
	r.Subject = cmp.Or(r.Subject, keyed)
	return r
}

// Envelope returns a refused record as a structured CloudEvent on one line, with
// its faults as they were. It reports false if the record holds no JSON event.
func Envelope(d store.DeadLetter) ([]byte, bool) {
	attributes := map[string]json.RawMessage{}
	structured := false
	for _, h := range d.Headers {
		key := strings.ToLower(h.Key)
		if name, ok := strings.CutPrefix(strings.Replace(key, "ce-", "ce_", 1), "ce_"); ok {
			attributes[name], _ = json.Marshal(string(h.Value)) // text always encodes
		}
		structured = structured || key == "content-type" && bytes.Contains(bytes.ToLower(h.Value), []byte("cloudevents+json"))
	}
	var value bytes.Buffer
	plain := events.Record{Value: d.Value}.Payload()
	isJSON := json.Compact(&value, plain) == nil
	if structured || attributes["specversion"] == nil {
		return value.Bytes(), isJSON && value.Bytes()[0] == '{' && !d.Truncated
	}
	if isJSON {
		attributes["data"] = value.Bytes()
	} else if len(plain) > 0 {
		attributes["data_base64"], _ = json.Marshal(plain)
	}
	line, err := json.Marshal(attributes)
	return line, err == nil && !d.Truncated
}

// StillShowing returns the refused hides whose vessels are public, and the
// refused deletions whose vessels exist.
func StillShowing(ctx context.Context, k *store.Keyspace, all []Refusal) (showing []Refusal, err error) {
	doubtful := slices.DeleteFunc(slices.Clone(all), func(r Refusal) bool { return r.Dismissed || !r.mayHide && !r.mayDelete })
	for some := range slices.Chunk(doubtful, store.MaxKeys) {
		ids := make([]uuid.UUID, len(some))
		for i, r := range some {
			ids[i] = r.Subject
		}
		vessels, err := k.Rows.Vessels(ctx, ids)
		if err != nil {
			return nil, err
		}
		for _, r := range some {
			if v, exists := vessels[r.Subject]; exists && (r.mayDelete || v.Visibility == events.AllCenters) {
				showing = append(showing, r)
			}
		}
	}
	return showing, nil
}
