package pipeline_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/simulation"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
	"github.com/vesselprojector/vessel-projector/projection"
)

func TestAnUpgradeAppliesEveryHideOfAStoredBatch(t *testing.T) {
	simulation.Script(t, func(t *testing.T, s *simulation.Site) {
		letter := store.DeadLetter{Reason: "value: text follows the JSON object", Dismissed: true}
		for _, name := range []string{"Ada", "Zoe"} {
			letter.Value = fmt.Appendf(letter.Value, `{"type":"vessel.deleted","subject":%q}`, s.Cargo(name, events.AllCenters))
		}
		s.Replay()
		letter.Offset, letter.Timestamp = 9, time.Now()
		s.Must(s.Keyspace().DeadLetters.Store(t.Context(), []store.DeadLetter{letter}))
		hid := 0
		s.Must(pipeline.Rejudge(t.Context(), s.Config, func(projection.Vessel) { hid++ }))
		if hid != 2 {
			t.Errorf("it hid %d vessels", hid)
		}
	})
}

func createdWith(id uuid.UUID, source, attributes string) topic.Record {
	return topic.Record{Timestamp: time.Now(), Value: fmt.Appendf(nil, `{"specversion":"1.0","id":"1","source":%q,"type":"vessel.created",
		"subject":%q,"time":%q,"data":{"name":"Ada","category":"tug","creation_center":"oslo","attributes":%s}}`,
		source, id, time.Now().Format(time.RFC3339Nano), attributes)}
}

func TestAReplayRenewsAttributesThatWereReadOtherwise(t *testing.T) {
	for _, c := range []struct{ written, old, want string }{
		{`{"a":1e3}`, "1e3", "1000"}, {`{"a":0.5e1}`, "0.5e1", "5"}, {`{"a":9100102.0}`, "9100102.0", "9100102"},
		{`[{"key":"a","value":"1.0"}]`, "", "1.0"},
	} {
		simulation.Script(t, func(t *testing.T, s *simulation.Site) {
			id, k := uuid.New(), s.Keyspace()
			r := createdWith(id, "/a", c.written)
			e, err := events.Decode(events.Record{Value: r.Value})
			s.Must(err)
			today := projection.FactsOf(e, 0, s.Topic.Append(0, r))
			old := today
			if old.Created.Attributes = ""; c.old != "" {
				old.Created.Attributes = events.NewAttributes(map[string]string{"a": c.old})
			}
			if old.Merge(today) != today || today.Merge(old) != today {
				t.Errorf("%s: the old reading wins a merge", c.written)
			}
			s.Must(k.Journal.Settle(t.Context(), []projection.Plan{{ID: id, State: old, Stamp: 1}}))
			s.Replay()
			rows, err := k.Rows.Vessels(t.Context(), []uuid.UUID{id})
			if got := rows[id].Attributes.Get("a"); got != c.want || err != nil {
				t.Errorf("%s: got %q, %v", c.written, got, err)
			}
		})
	}
}

func TestAttributesOfAnotherShapeAreLoggedOnceForEachSource(t *testing.T) {
	simulation.Script(t, func(t *testing.T, s *simulation.Site) {
		var log bytes.Buffer
		s.Config.Log = slog.New(slog.NewTextHandler(&log, nil))
		for _, c := range [][2]string{{"/a", `["imo"]`}, {"/a", "7"}, {"/b", `"imo=1"`}, {"/c", "[]"}, {"/c", `""`}, {"/c", "null"}} {
			s.Topic.Append(0, createdWith(uuid.New(), c[0], c[1]))
		}
		s.Must(s.Project(5 * time.Second)())
		if got := log.String(); strings.Count(got, "ignoring attributes") != 2 || strings.Contains(got, "source=/c") {
			t.Errorf("it logged:\n%s", got)
		}
	})
}
