package projection

// Indexing is how a keyspace answers Q3 and Q4.
type Indexing string

// The indexing modes.
const (
	Memory Indexing = "memory"
	Tables Indexing = "tables"
	Native Indexing = "native"
)

// Keeper is who maintains the table or index that answers a read.
type Keeper uint8

// The keepers.
const (
	Projector Keeper = iota // in a table
	Cassandra               // in a SASI index, or a materialized view
	Reader                  // in its own memory
)

// modes is the one description of each indexing mode.
var modes = map[Indexing]struct {
	names, categories Keeper
	readFormat        int // readers of an earlier format refuse the keyspace
}{
	Memory: {names: Reader, categories: Projector, readFormat: 2},
	Tables: {names: Projector, categories: Projector, readFormat: 1},
	Native: {names: Cassandra, categories: Cassandra, readFormat: 1},
}

// Valid reports whether there is such a mode.
func (i Indexing) Valid() bool { return i.ReadFormat() != 0 }

// ReadFormat returns the read format of a keyspace in this mode.
func (i Indexing) ReadFormat() int { return modes[i].readFormat }

// KeptBy returns who keeps a table, or what stands in for it.
func (l Layout) KeptBy(t Table) Keeper {
	switch t {
	case ByName:
		return modes[l.Indexing].names
	case ByCategory:
		return modes[l.Indexing].categories
	}
	return Projector
}

// Writes reports whether the projector itself writes that table.
func (l Layout) Writes(t Table) bool { return l.KeptBy(t) == Projector }
