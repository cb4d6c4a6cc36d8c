package cassandra

import (
	"cmp"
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
}

// cellsOf returns the row of t with that key. A key alone needs only v's UUID.
func (t *table) cellsOf(key projection.Key, v *projection.Vessel) cells {
	c := cells{
		scope: key.Scope, id: gocql.UUID(v.UUID), departed: key.At,
		name: v.Name, category: v.Category, visibility: string(v.Visibility), center: v.CreationCenter, port: v.LastDeparturePort,
	}
	if t.keyText != nil {
		*t.keyText(&c) = key.Text
	}
	c.initial = cmp.Or(key.Misfiled, projection.Initial(c.suffix))
	if v.Departed() {
		c.departed = v.LastDepartureTime.UnixMilli()
	}
	if t.regular.has(foldedName) {
		c.folded = projection.Fold(v.Name)
	}
	return c
}

// keyOf is the inverse of cellsOf.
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
	if t.clustering.has(departedAt) {
		p.At = c.departed
	}
	return p
}

func (c *cells) vessel() projection.Vessel {
	v := projection.Vessel{
		UUID: uuid.UUID(c.id), Name: c.name, Category: c.category,
		Visibility: events.Visibility(c.visibility), CreationCenter: c.center, LastDeparturePort: c.port,
	}
	if c.departed != 0 {
		v.LastDepartureTime = time.UnixMilli(c.departed).UTC()
	}
	return v
}

// value returns a cell to bind and its size, which is 0 for a null.
func (c *cells) value(col *column) (any, int) {
	switch {
	case col.text != nil:
		text := *col.text(c)
		return text, len(text)
	case col.kind == "uuid":
		return c.id, len(c.id)
	case c.departed == 0:
		return c.departed, 0
	}
	return c.departed, 8
}

func (c *cells) values(args []any, all columns) []any {
	for i := range all {
		value, _ := c.value(&all[i])
		args = append(args, value)
	}
	return args
}

// targets returns where to scan those columns.
func (c *cells) targets(all columns) []any {
	targets := make([]any, len(all))
	for i, col := range all {
		switch {
		case col.text != nil:
			targets[i] = col.text(c)
		case col.kind == "uuid":
			targets[i] = &c.id
		default:
			targets[i] = &c.departed
		}
	}
	return targets
}
