package edit

import (
	"net/url"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/ingest"
)

// Selection chooses events by when the broker recorded them, by source and by type. A zero field chooses all.
type Selection struct {
	ingest.Window
	Source string
	Type   events.Type
}

func (s Selection) hasSource(source string) bool {
	return s.Source == "" || PlainSource(source) == PlainSource(s.Source)
}

func (s Selection) has(r HistoryRow) bool {
	return s.Holds(r.Recorded) && s.hasSource(r.Event.Source) && (s.Type == "" || r.Type == string(s.Type))
}

// PlainSource returns an event's source without the percent-encoding that publishing adds.
func PlainSource(source string) string {
	if plain, err := url.PathUnescape(source); err == nil {
		return plain
	}
	return source
}
