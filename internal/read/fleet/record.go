package fleet

import (
	"time"
	"unique"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/read/search"
	"github.com/vesselprojector/vessel-projector/projection"
)

// A record is a vessel in compact form. The zero record is an empty slot.
type record struct {
	search.Description
	kind     unique.Handle[kind]
	port     unique.Handle[string] // "" if the vessel shows no departure
	departed int64                 // in milliseconds since 1970
}

// kind is the fields that many vessels have in common, so each combination is stored once.
type kind struct {
	category, center, scope string
	visibility              events.Visibility
}

func recordOf(v projection.Vessel) record {
	return record{
		Description: search.Describe(v.UUID, v.Name, v.Attributes),
		kind:        unique.Make(kind{v.Category, v.CreationCenter, v.Scope(), v.Visibility}),
		port:        unique.Make(v.LastDeparturePort),
		departed:    v.LastDepartureTime.UnixMilli(),
	}
}

func (r *record) vessel() projection.Vessel {
	k := r.kind.Value()
	return projection.Vessel{
		UUID: r.UUID, Name: r.Name, Attributes: r.Attributes,
		Category: k.category, CreationCenter: k.center, Visibility: k.visibility,
		LastDeparturePort: r.port.Value(), LastDepartureTime: time.UnixMilli(r.departed).UTC(),
	}
}

func (r *record) exists() bool { return r.kind != unique.Handle[kind]{} }

// Measured sizes, in bytes. A letter is in the name, perhaps in its key, and in the sets of a few grams.
const (
	perRecord    = 195
	perLetter    = 6
	perAttribute = 8
)

// bytes estimates the memory of a record, with its share of the indexes.
func (r *record) bytes() int {
	if !r.exists() {
		return 0
	}
	letters := len(r.Name) + len(r.Attributes.Get(projection.FormerNames))
	size := perRecord + perLetter*letters + len(r.Attributes)
	for range r.Attributes.All() {
		size += perAttribute
	}
	return size
}

func sameDescription(a, b *record) bool { return a.Description == b.Description }
func sameKind(a, b *record) bool        { return a.kind == b.kind }
func sameDeparture(a, b *record) bool   { return a.port == b.port && a.departed == b.departed }
