package exhaustive

import (
	"fmt"
	"slices"
	"time"

	"github.com/vesselprojector/vessel-projector/projection"
)

// bounds is the size of the world.
type bounds struct {
	attempts [writers]int8 // how often each writer may announce, before it stops for good
	clocks   int           // each attempt's clock reads any of this many values, so stamps tie and go back
	faults   int8          // timeouts, restarts and lost announcements, in all
}

// pastStamp is that of the scenario's past, which has settled before the writers start.
const pastStamp = 1

// step is what a writer is waiting for.
type step int8

const (
	starting step = iota
	announcing
	reading
	projecting
	settling
	stopped
)

type writer struct {
	step     step
	attempts int8
	write    id      // its projection.Write
	request  id      // the announcement, decision or settlement that it has sent
	reading  answers // what its read could return
}

// state is the world at one moment. A request that nobody waits for any more
// stays among the answers, and so may land at any later time.
type state struct {
	writers         [writers]writer
	journal, tables answers
	oneReplica      answers // of the journal; kept only for the mistake of reading one replica
	faults          int8
}

// world carries out the five steps as package pipeline does, around the real [projection.Write].
type world struct {
	scenario
	bounds
	mistake
	codec
	journals *store[journal]
	tables   *store[tables]

	writes    []projection.Write
	writeIDs  map[string]id
	fresh     [writers]id
	begun     map[[3]id][2]id
	decisions []decision
	decided   map[[2]id]id
}

// decision is what a writer makes of one answer to its read.
type decision struct {
	write      id // afterwards
	planned    bool
	plan       projection.Plan
	batches    []id
	settlement id
	stuck      bool // it would restamp for ever, even with nobody else moving
}

func newWorld(s scenario, b bounds, m mistake) *world {
	w := &world{
		scenario: s, bounds: b, mistake: m, codec: newCodec(), journals: newStore[journal](), tables: newStore[tables](),
		writeIDs: map[string]id{}, begun: map[[3]id][2]id{}, decided: map[[2]id]id{},
	}
	for i, e := range s.events {
		w.fresh[i] = w.writeID(projection.Write{Vessel: vesselID, Facts: e.facts, Rewrite: e.rewrite})
	}
	return w
}

// writeID goes by the printed form, as that has the unexported fields too.
func (w *world) writeID(write projection.Write) id {
	return remember(w.writeIDs, fmt.Sprintf("%#v", write), func() id {
		w.writes = append(w.writes, write)
		return id(len(w.writes) - 1)
	})
}

func (w *world) start() (s state) {
	if past := merge(w.past...); past != (projection.Facts{}) {
		s.journal = w.journals.acknowledge(0, w.journals.id(w.settlement(projection.Plan{Stamp: pastStamp, State: past})))
		s.tables = w.tables.acknowledge(0, w.tables.id(w.rowsOf(past, pastStamp)))
	}
	if w.readsOneReplica {
		s.oneReplica = s.journal
	}
	return s
}

// happening is what leads from one state to the next.
type happening int8

const (
	starts happening = iota
	acknowledged
	lost
	timesOut
	restarts
	reads
)

// move is one step of a schedule.
type move struct {
	writer   int8
	what     happening
	answer   id // to its read
	decision id
}

// moves visits each state that could come next.
//
// A writer sends each request as early as it can. That leaves out no schedule,
// because a request that has been sent need not land until later.
func (w *world) moves(s state, visit func(move, state)) {
	if i := slices.IndexFunc(s.writers[:], func(me writer) bool { return me.step == starting }); i >= 0 {
		w.announce(s, move{writer: int8(i)}, w.fresh[i], visit)
		return
	}
	for i, me := range s.writers {
		m := move{writer: int8(i)}
		switch me.step {
		case announcing:
			w.announced(s, m, visit)
		case reading:
			w.decide(s, m, visit)
		case projecting:
			next, d := s, &w.decisions[me.request]
			for _, batch := range d.batches {
				next.tables = w.tables.acknowledge(next.tables, batch)
			}
			w.sendToJournal(&next, d.settlement)
			next.writers[i].step, next.writers[i].request = settling, d.settlement
			if !w.mayFail(s, i) {
				next.writers[i] = writer{step: settling, attempts: w.attempts[i], request: d.settlement}
			}
			visit(m.as(acknowledged), next)
		case settling:
			// An acknowledgement would only narrow what others can read, so the checker supposes it instead.
		case stopped:
			continue
		}
		if next := s; w.mayFail(s, i) {
			next.faults++
			w.announce(next, m.as(timesOut), me.write, visit)
			w.announce(next, m.as(restarts), w.fresh[i], visit)
		}
	}
}

func (w *world) mayFail(s state, i int) bool {
	return s.faults < w.faults && s.writers[i].attempts < w.attempts[i]
}

func (m move) as(what happening) move {
	m.what = what
	return m
}

func (w *world) sendToJournal(s *state, write id) {
	s.journal = w.journals.send(s.journal, write)
	if w.readsOneReplica {
		s.oneReplica = w.journals.send(s.oneReplica, write)
	}
	for i := range s.writers {
		if other := &s.writers[i]; other.step == reading {
			other.reading = w.journals.send(other.reading, write)
		}
	}
}

// announce is step 1, with each reading of the clock.
func (w *world) announce(s state, m move, write id, visit func(move, state)) {
	attempts := s.writers[m.writer].attempts
	if attempts == w.attempts[m.writer] {
		s.writers[m.writer] = writer{step: stopped}
		visit(m, s)
		return
	}
	token := id(m.writer*maxAttempts + attempts)
	for clock := range id(w.clocks) {
		begun := remember(w.begun, [3]id{write, clock, token}, func() [2]id {
			next := w.writes[write]
			next.Begin(time.UnixMicro(pastStamp+1+int64(clock)), uint64(token))
			return [2]id{w.writeID(next), w.journals.id(w.announcement(next.Announcement()))}
		})
		next := s
		next.writers[m.writer] = writer{step: announcing, attempts: attempts + 1, write: begun[0], request: begun[1]}
		if !w.announcesNothing {
			w.sendToJournal(&next, begun[1])
		}
		visit(m, next)
	}
}

// announced ends step 1 and begins step 2.
func (w *world) announced(s state, m move, visit func(move, state)) {
	next := s
	me := &next.writers[m.writer]
	if !w.announcesNothing && !w.announcesToOneReplica {
		next.journal = w.journals.acknowledge(s.journal, me.request)
	}
	me.step, me.request, me.reading = reading, 0, next.journal
	if w.readsOneReplica {
		me.reading = s.oneReplica
	}
	visit(m.as(acknowledged), next)

	// Killed nodes may drop it before the read. If they drop it later, the writer's
	// lost connection abandons the round, which the simulation covers.
	if s.faults < w.faults {
		token := w.writes[me.write].Announcement().ID.Token
		without := slices.DeleteFunc(slices.Clone(w.journals.sets[s.journal]), func(j id) bool {
			return w.journals.values[j].pending[token] != cell{}
		})
		next.journal, me.reading, next.faults = s.journal, w.journals.set(without), s.faults+1
		visit(m.as(lost), next)
	}
}

// decide ends step 2 with each answer, takes step 3, and begins step 4 or step 1.
func (w *world) decide(s state, m move, visit func(move, state)) {
	me := s.writers[m.writer]
	for _, answer := range w.journals.sets[me.reading] {
		m.what, m.answer = reads, answer
		m.decision = remember(w.decided, [2]id{me.write, answer}, func() id {
			w.decisions = append(w.decisions, w.decision(w.writes[me.write], w.journals.values[answer]))
			return id(len(w.decisions) - 1)
		})
		d := &w.decisions[m.decision]
		if !d.planned {
			w.announce(s, m, d.write, visit)
			continue
		}
		next := s
		next.writers[m.writer] = writer{step: projecting, attempts: me.attempts, write: d.write, request: m.decision}
		for _, batch := range d.batches {
			next.tables = w.tables.send(next.tables, batch)
		}
		if w.settlesEarly {
			w.sendToJournal(&next, d.settlement)
		}
		visit(m, next)
	}
}

func (w *world) decision(write projection.Write, row journal) (d decision) {
	d.plan, d.planned = w.callDecide(&write, w.decode(row), w.layout)
	d.write = w.writeID(write)
	if !d.planned {
		j := w.decode(row)
		write.Begin(time.UnixMicro(0), writers*maxAttempts)
		if write.Announcement().ID.Stamp > j.Stamp {
			j.Pending = append(j.Pending, write.Announcement())
		}
		_, planned := w.callDecide(&write, j, w.layout)
		d.stuck = !planned
		return d
	}
	for _, batch := range w.batches(d.plan) {
		d.batches = append(d.batches, w.tables.id(w.batch(batch)))
	}
	settlement := w.settlement(d.plan)
	if w.settles != nil {
		w.settles(&settlement, row)
	}
	d.settlement = w.journals.id(settlement)
	return d
}
