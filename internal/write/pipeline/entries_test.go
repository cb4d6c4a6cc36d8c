package pipeline

import (
	"testing"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

func TestAFetchThatSpansTwoRoundsIsWholeInTheSecondsEntry(t *testing.T) {
	maker := entryMaker{logged: map[int]int64{0: 0}, carried: map[int][]store.Change{}}
	c := collector{round: newRound()}
	take := func(vessel byte, next int64) {
		b := batch{verdicts: []ingest.Verdict{{Vessel: uuid.UUID{vessel}}}}
		if next > 0 {
			b.fetched = &topic.Fetch{Position: topic.Position{Next: next}}
			c.advance(b.fetched, 0)
		}
		c.round.add(b)
	}
	take(1, 1)
	take(2, 0)
	maker.entries(c.round)
	c.round = newRound()
	take(3, 3)
	entries := maker.entries(c.round)
	named := map[uuid.UUID]bool{}
	for _, change := range entries[0].Changes {
		named[change.UUID] = true
	}
	if e := entries[0]; e.From != 1 || e.To != 3 || !named[uuid.UUID{2}] || !named[uuid.UUID{3}] {
		t.Errorf("got %+v", entries)
	}
}
