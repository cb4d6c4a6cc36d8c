package cassandra

import (
	"cmp"
	"encoding/binary"
	"time"

	"github.com/gocql/gocql"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

// cells is a row of any of the five tables. Empty text and a zero time are null.
type cells struct {
	scope, initial, suffix, folded           string
	name, category, visibility, center, port string
	id                                       gocql.UUID
	departed                                 int64 // milliseconds
	attributes                               attributeCell
}

func cellsOf(v *projection.Vessel) cells {
	c := cells{
		id: gocql.UUID(v.UUID), name: v.Name, category: v.Category, visibility: string(v.Visibility),
		center: v.CreationCenter, port: v.LastDeparturePort, attributes: attributeCell(v.Attributes),
	}
	if v.Departed() {
		c.departed = v.LastDepartureTime.UnixMilli()
	}
	return c
}

// setKey makes c the row of t with that key.
func (t *table) setKey(c *cells, key *projection.Key) {
	if t.keyText != nil {
		*t.keyText(c) = key.Text
	}
	c.scope, c.initial = key.Scope, cmp.Or(key.Misfiled, projection.Initial(c.suffix))
	if t.byTime() {
		c.departed = key.At
	}
}

// keyOf is the inverse of setKey.
func (t *table) keyOf(which projection.Table, c *cells) projection.Key {
	key := projection.Key{Table: which, Scope: c.scope, At: t.position(c).At}
	if t.keyText != nil {
		key.Text = *t.keyText(c)
	}
	if c.initial != projection.Initial(c.suffix) {
		key.Misfiled = c.initial
	}
	return key
}

func (t *table) position(c *cells) projection.Position {
	p := projection.Position{Suffix: c.suffix, UUID: uuid.UUID(c.id)}
	if t.byTime() {
		p.At = c.departed
	}
	return p
}

func (c *cells) vessel() projection.Vessel {
	v := projection.Vessel{
		UUID: uuid.UUID(c.id), Name: c.name, Category: c.category,
		Visibility: events.Visibility(c.visibility), CreationCenter: c.center, LastDeparturePort: c.port,
		Attributes: events.Attributes(c.attributes),
	}
	if c.departed != 0 {
		v.LastDepartureTime = time.UnixMilli(c.departed).UTC()
	}
	return v
}

// size returns the length of a column's value, or 0 for a null.
func (c *cells) size(col *column) int {
	switch {
	case col.text != nil:
		return len(*col.text(c))
	case col.kind == "uuid":
		return len(c.id)
	case col.name == attributes.name:
		return c.attributes.size()
	case c.departed == 0:
		return 0
	}
	return 8
}

func (c *cells) bind(a *args, all columns) {
	for i := range all {
		switch col := &all[i]; {
		case col.text != nil:
			bindBytes(a, *col.text(c))
		case col.kind == "uuid":
			bindBytes(a, c.id[:])
		case col.name == attributes.name:
			bindBytes(a, c.attributes.appendTo(make([]byte, 0, 128)))
		default:
			a.bigint(c.departed)
		}
	}
}

// keyArgs returns the values that some key columns have in a row of t.
func (t *table) keyArgs(id uuid.UUID, key projection.Key, all columns) []any {
	c, a := cells{id: gocql.UUID(id)}, new(args)
	t.setKey(&c, &key)
	c.bind(a, all)
	return a.take()
}

// targets returns the cells to scan the columns into.
func (c *cells) targets(all columns) []any {
	targets := make([]any, len(all))
	for i, col := range all {
		switch {
		case col.text != nil:
			targets[i] = col.text(c)
		case col.kind == "uuid":
			targets[i] = &c.id
		case col.name == attributes.name:
			targets[i] = &c.attributes
		default:
			targets[i] = &c.departed
		}
	}
	return targets
}

// attributeCell is the attributes column, a frozen map. A vessel with no attributes has a null.
type attributeCell events.Attributes

// appendTo adds the map's wire form: a count, and each key and value after its length.
func (c attributeCell) appendTo(wire []byte) []byte {
	start, count := len(wire), uint32(0)
	wire = append(wire, 0, 0, 0, 0)
	for key, value := range events.Attributes(c).All() {
		count++
		wire = append(binary.BigEndian.AppendUint32(wire, uint32(len(key))), key...)
		wire = append(binary.BigEndian.AppendUint32(wire, uint32(len(value))), value...)
	}
	binary.BigEndian.PutUint32(wire[start:], count)
	return wire
}

// size returns the length of the wire form, or 0 for a null.
func (c attributeCell) size() int {
	if c == "" {
		return 0
	}
	size := 4
	for key, value := range events.Attributes(c).All() {
		size += 8 + len(key) + len(value)
	}
	return size
}

// UnmarshalCQL implements [gocql.Unmarshaler].
func (c *attributeCell) UnmarshalCQL(info gocql.TypeInfo, wire []byte) error {
	*c = ""
	if len(wire) == 0 {
		return nil
	}
	var values map[string]string
	err := gocql.Unmarshal(info, wire, &values)
	*c = attributeCell(events.NewAttributes(values))
	return err
}
