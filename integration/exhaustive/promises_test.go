package exhaustive

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vesselprojector/vessel-projector/projection"
)

// The promises that are checked in every state, for every answer that a read could
// get. So they also hold if any writer stops for good at any point. A batch is whole
// here; while one is half applied, each row is as it is in one of the answers.
const (
	rowsFollow     = "the rows are those of every event whose batch is acknowledged, and perhaps of others"
	rowsAreSettled = "with nothing pending, the rows are those of the journal's state"
	stateIsKept    = "the journal's state has every event that has settled"
	pendingEnds    = "once every writer has settled, nothing is pending"
	writersFinish  = "a writer that is left alone restamps at most once"
)

// breach is a broken promise.
type breach struct {
	promise string
	details []string
}

// outcome is the part of a state that the promises are about.
type outcome struct {
	journal, tables answers
	settlements     [writers]id // that each writer has sent, as its batch was acknowledged
}

func (s state) outcome() outcome {
	o := outcome{journal: s.journal, tables: s.tables}
	for i, w := range s.writers {
		if w.step == settling {
			o.settlements[i] = w.request
		}
	}
	return o
}

func (o outcome) complete() bool { return !slices.Contains(o.settlements[:], 0) }

// checker checks the promises of one world.
type checker struct {
	*world
	pictures *pool[shown]
	ofTables map[id]id
	ofFacts  map[id]id
	allowed  map[[writers]bool][]id
	checked  map[outcome]*breach
}

func newChecker(w *world) *checker {
	return &checker{w, newPool[shown](), map[id]id{}, map[id]id{}, map[[writers]bool][]id{}, map[outcome]*breach{}}
}

func (c *checker) checkMove(m move) *breach {
	if m.what == reads && c.decisions[m.decision].stuck {
		return &breach{promise: writersFinish}
	}
	return nil
}

func (c *checker) checkState(s state) *breach {
	o := s.outcome()
	return remember(c.checked, o, func() *breach { return c.checkOutcome(o) })
}

func (c *checker) checkOutcome(o outcome) *breach {
	var written [writers]bool
	for i, settlement := range o.settlements {
		written[i] = settlement != 0
	}
	if b := c.checkRows(o.tables, rowsFollow, c.possibleFacts(written)); b != nil {
		return b
	}
	for _, answer := range c.journals.sets[o.journal] {
		if j := &c.journals.values[answer]; j.settled() {
			if b := c.checkRows(o.tables, rowsAreSettled, []id{id(j.state.value)}); b != nil {
				b.details = slices.Insert(b.details, 0, "the journal has "+c.describeJournal(answer))
				return b
			}
		}
	}
	return c.checkSettlements(o)
}

// checkSettlements supposes that each settlement is acknowledged, and then that all are.
func (c *checker) checkSettlements(o outcome) *breach {
	all := o.journal
	for i, settlement := range o.settlements {
		if settlement == 0 {
			continue
		}
		all = c.journals.acknowledge(all, settlement)
		var only [writers]bool
		only[i] = true
		for _, answer := range c.journals.sets[c.journals.acknowledge(o.journal, settlement)] {
			if !slices.Contains(c.possibleFacts(only), id(c.journals.values[answer].state.value)) {
				return &breach{stateIsKept, []string{"the journal has " + c.describeJournal(answer)}}
			}
		}
	}
	for _, answer := range c.journals.sets[all] {
		if o.complete() && !c.journals.values[answer].settled() {
			return &breach{pendingEnds, []string{"the journal has " + c.describeJournal(answer)}}
		}
	}
	return nil
}

// possibleFacts returns those writers' events merged with each choice of the others.
func (c *checker) possibleFacts(written [writers]bool) []id {
	return remember(c.allowed, written, func() (ids []id) {
		for choice := range 1 << writers {
			facts := merge(c.past...)
			for i, e := range c.events {
				if written[i] || choice>>i&1 == 1 {
					facts = facts.Merge(e.facts)
				}
			}
			ids = append(ids, c.facts.id(facts))
		}
		return ids
	})
}

// checkRows demands that each answer is exactly the rows of one of those facts.
func (c *checker) checkRows(a answers, promise string, facts []id) *breach {
	rowsOf := func(f id) id {
		return remember(c.ofFacts, f, func() id { return c.pictures.id(c.rowsOf(c.facts.values[f], pastStamp).shown()) })
	}
	for _, answer := range c.tables.sets[a] {
		got := remember(c.ofTables, answer, func() id { return c.pictures.id(c.tables.values[answer].shown()) })
		if slices.ContainsFunc(facts, func(f id) bool { return rowsOf(f) == got }) {
			continue
		}
		var nearest []string
		for _, f := range facts {
			lines := c.differences(c.pictures.values[got], c.pictures.values[rowsOf(f)])
			if nearest == nil || len(lines) < len(nearest) {
				nearest = lines
			}
		}
		return &breach{promise, nearest}
	}
	return nil
}

func (w *world) describeJournal(answer id) string {
	j := w.decode(w.journals.values[answer])
	text := fmt.Sprintf("state %s at %d", w.describeFacts(j.State), j.Stamp)
	for _, e := range j.Pending {
		text += fmt.Sprintf(", %s's %s at %d", writerNames[e.ID.Token/maxAttempts], w.describeFacts(e.Facts), e.ID.Stamp)
	}
	return text
}

// describeFacts names the events that the facts have, or have outdated.
func (w *world) describeFacts(f projection.Facts) string {
	var names []string
	for _, e := range slices.Concat(w.past, w.events[:]) {
		if f.Merge(e.facts) == f && !slices.Contains(names, e.name) {
			names = append(names, e.name)
		}
	}
	return "{" + strings.Join(names, ", ") + "}"
}
