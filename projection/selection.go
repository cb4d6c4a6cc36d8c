package projection

import (
	"cmp"

	"github.com/google/uuid"
)

// EndOfTime is after every departure, in milliseconds, and its negative before.
const EndOfTime = 1 << 48

// Selection is the part of one partition that a list reads.
type Selection struct {
	Table Table
	Scope string
	Text  string // the folded fragment, category or port
	// Since and Until bound a departure, in milliseconds, both included.
	Since, Until int64
}

// Position is a row's place in a selection. It holds no scope, so that one
// position serves both of the scopes that a center reads.
type Position struct {
	Suffix string // Q3 on a name table
	At     int64  // Q5
	UUID   uuid.UUID
}

// Compare orders positions as the tables order their rows.
func (p Position) Compare(o Position) int {
	return cmp.Or(cmp.Compare(p.Suffix, o.Suffix), cmp.Compare(o.At, p.At), CompareUUIDs(p.UUID, o.UUID))
}

// Hit is a vessel, and where a selection found it.
type Hit struct {
	Position Position
	Vessel   Vessel
}

// Chunk is the next part of a selection. It can be empty and still go on,
// if every row in it was filtered out.
type Chunk struct {
	Hits []Hit
	Next *Position // read on after this; nil at the end
}
