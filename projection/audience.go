package projection

import (
	"slices"
	"strings"

	"github.com/vesselprojector/vessel-projector/events"
)

// Audience is a set of centers, which may be empty or all of them. A scope is
// the audience of the rows in it. Equal audiences compare equal with ==.
type Audience string

// Everyone is the audience of a public vessel.
const Everyone Audience = events.PublicScope

// betweenCenters is a byte that no valid UTF-8 has.
const betweenCenters = "\xff"

// Scopes returns the audience's centers, or the public scope alone.
func (a Audience) Scopes() []string {
	if a == "" {
		return nil
	}
	return strings.Split(string(a), betweenCenters)
}

// Includes reports whether the center is in the audience.
func (a Audience) Includes(center string) bool {
	return a == Everyone || slices.Contains(a.Scopes(), center)
}

// Union returns the centers of both.
func (a Audience) Union(b Audience) Audience {
	switch {
	case b == "" || a == b || a == Everyone:
		return a
	case a == "" || b == Everyone:
		return b
	}
	centers := strings.Split(string(a+betweenCenters+b), betweenCenters)
	slices.Sort(centers)
	return Audience(strings.Join(slices.Compact(centers), betweenCenters))
}
