package exhaustive

import (
	"fmt"
	"slices"
	"strings"
)

// result is what a search found.
type result struct {
	states   int
	complete int // states in which every writer has sent its settlement
	breach   *breach
	trace    string // a shortest schedule that leads to the breach
}

// node is a state, and how the search first came to it.
type node struct {
	state  state
	move   move
	parent int32
}

// search visits every state of the world, breadth first, until one breaks a promise.
// If some promises are given, it ignores the others.
func (w *world) search(only ...string) (r result) {
	c := newChecker(w)
	nodes := []node{{state: w.start()}}
	seen := map[state]struct{}{}
	for i := 0; i < len(nodes) && r.breach == nil; i++ {
		w.moves(nodes[i].state, func(m move, s state) {
			_, known := seen[s]
			b := c.checkMove(m)
			if r.breach != nil || known && b == nil {
				return
			}
			if b == nil {
				b = c.checkState(s)
			}
			if b != nil && (only == nil || slices.Contains(only, b.promise)) {
				r.breach = b
			} else if known {
				return
			}
			seen[s], nodes = struct{}{}, append(nodes, node{s, m, int32(i)})
			if s.outcome().complete() {
				r.complete++
			}
		})
	}
	r.states = len(nodes)
	if r.breach != nil {
		r.trace = w.trace(nodes, r.breach)
	}
	return r
}

// trace tells the schedule that leads to the last node.
func (w *world) trace(nodes []node, b *breach) string {
	var lines []string
	for i := int32(len(nodes) - 1); i != 0; i = nodes[i].parent {
		n := nodes[i]
		before, after := nodes[n.parent].state.writers[n.move.writer], n.state.writers[n.move.writer]
		lines = append(lines, fmt.Sprintf("  %-6s %s", writerNames[n.move.writer], w.tell(n.move, before, after)))
	}
	lines = append(lines, fmt.Sprint(w.scenario))
	slices.Reverse(lines)
	lines = append(lines, "Once some of the requests on their way land, this is broken: "+b.promise)
	for _, detail := range b.details {
		lines = append(lines, "  "+detail)
	}
	return strings.Join(lines, "\n")
}

var requestNames = map[step]string{announcing: "announcement", reading: "read", projecting: "batch", settling: "settlement"}

// tell says what happened to a writer, and what it did next.
func (w *world) tell(m move, before, after writer) string {
	var happened, did string
	switch request := requestNames[before.step]; m.what {
	case starts:
		happened = "starts"
	case acknowledged:
		happened = "has its " + request + " acknowledged"
	case lost:
		happened = "has its announcement acknowledged, but then lost"
	case timesOut:
		happened = "gives up on its " + request
	case restarts:
		happened = "is killed during its " + request + ", gets its event again"
	case reads:
		happened = "reads " + w.describeJournal(m.answer)
	}
	switch after.step {
	case announcing:
		e := w.writes[after.write].Announcement()
		did = fmt.Sprintf("announces %s at %d", w.describeFacts(e.Facts), e.ID.Stamp)
	case reading:
		did = "begins to read"
	case projecting:
		p := w.decisions[after.request].plan
		did = fmt.Sprintf("sends the batch for %s at %d", w.describeFacts(p.State), p.Stamp)
	case settling:
		did = "sends its settlement"
	case stopped:
		did = "stops instead of restamping"
	}
	return happened + "; " + did
}
