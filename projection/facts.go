// Package projection holds the rules that make the tables a function of the
// topic: how events merge into a vessel's [Facts], which rows the facts give,
// and what a writer must do about the journal row that it read.
//
// It has no I/O, clock or goroutine. Callers bring the time and carry out the
// decisions, so the simulation and the product run the same code.
package projection

import (
	"cmp"
	"strings"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
)

// Mark is an event's time, partition and offset. The zero Mark stands for
// no event, because no event has the time 0.
type Mark struct {
	Time      int64 // microseconds since 1970
	Offset    int64
	Partition int32
}

// Set reports whether there is an event.
func (m Mark) Set() bool { return m.Time != 0 }

// Follows reports whether m is known to come after o, or o is empty. Events
// with equal times in different partitions of a topic do not follow each other.
func (m Mark) Follows(o Mark) bool {
	return m.beats(o) && (m.Time != o.Time || m.Partition == o.Partition || m.era() != o.era())
}

// beats is the total order that picks the event to keep of each kind.
func (m Mark) beats(o Mark) bool {
	return m.Set() && (!o.Set() || cmp.Or(cmp.Compare(m.Time, o.Time), cmp.Compare(o.era(), m.era()),
		cmp.Compare(m.Partition, o.Partition), cmp.Compare(m.Offset, o.Offset)) > 0)
}

// Creation is the latest Created.
type Creation struct {
	Mark
	Name, Category, Center string
	Public                 bool // the event said all_centers
	Imported               bool // "projector import" published it
	Attributes             events.Attributes
}

// beats picks the later Created. Two copies of one event can differ if an earlier release stored the
// first. Then the copy decoded today wins, because its narrowed text sorts first, it has more attributes,
// and it has plain digits where the earlier release kept a whole number's point or exponent.
func (c *Creation) beats(o *Creation) bool {
	if c.Mark != o.Mark || *c == *o {
		return c.Mark.beats(o.Mark)
	}
	count, floatSigns := measure(c.Attributes)
	otherCount, otherFloatSigns := measure(o.Attributes)
	return c.Set() && cmp.Or(
		cmp.Compare(c.Name, o.Name), cmp.Compare(c.Category, o.Category), cmp.Compare(c.Center, o.Center),
		cmp.Compare(otherCount, count), cmp.Compare(floatSigns, otherFloatSigns), cmp.Compare(o.Attributes, c.Attributes)) < 0
}

func measure(a events.Attributes) (count, floatSigns int) {
	for _, value := range a.All() {
		count++
		floatSigns += strings.Count(value, ".") + strings.Count(value, "e") + strings.Count(value, "E")
	}
	return count, floatSigns
}

// Departure is the latest departure, or the latest
// correction, which has no port if it says "none".
type Departure struct {
	Mark
	Port string
	At   int64 // milliseconds since 1970
}

func (d Departure) beats(o Departure) bool {
	if d.Set() && o.Set() && d.At != o.At {
		return d.At > o.At
	}
	if d.Mark == o.Mark {
		return d.Set() && d.Port < o.Port // as for a Creation
	}
	return d.Mark.beats(o.Mark)
}

// Facts is all that matters of a vessel's events: the latest of each kind.
// Equal facts compare equal with ==.
type Facts struct {
	Created    Creation
	Deleted    Mark
	Hidden     Mark
	Revealed   Mark
	Departure  Departure
	Correction Departure
	// EverCreated stays true after a deletion has erased the Created.
	EverCreated bool
	// Audience is all who may ever have seen the vessel. It only grows.
	Audience Audience
}

// FactsOf returns what one normalized event, at that partition and offset, says.
func FactsOf(e events.Event, partition int, offset int64) Facts {
	mark := Mark{Time: e.Time.UnixMicro(), Partition: int32(partition), Offset: offset}
	var f Facts
	switch d := e.Data.(type) {
	case events.Created:
		f.Created = Creation{
			Mark: mark, Name: d.Name, Category: d.Category, Center: d.CreationCenter, Attributes: d.Attributes,
			Public: d.Visibility == events.AllCenters, Imported: strings.HasPrefix(e.ID, events.ImportIDPrefix),
		}
		f.EverCreated = true
	case events.DepartureRecorded:
		switch {
		case !d.Correction:
			f.Departure = Departure{mark, d.Port, d.DepartedAt.UnixMilli()}
		case d.Port != "":
			f.Correction = Departure{mark, d.Port, d.DepartedAt.UnixMilli()}
		default:
			f.Correction.Mark = mark
		}
	case events.VisibilityChanged:
		if d.Visibility == events.AllCenters {
			f.Revealed = mark
		} else {
			f.Hidden = mark
		}
	case events.Deleted:
		f.Deleted = mark
	}
	f.Audience = f.evidentAudience()
	return f
}

// evidentAudience is the audience that follows from the latest events alone.
func (f *Facts) evidentAudience() Audience {
	if f.Created.Public || f.Revealed.Set() {
		return Everyone
	}
	return Audience(f.Created.Center)
}

// SameEvents is == without the audience. Earlier releases kept no audience, so an
// upgraded journal may know a smaller audience than its topic gives.
func (f Facts) SameEvents(o Facts) bool {
	f.Audience = o.Audience
	return f == o
}

// MayLeaveScope reports whether these events could take a vessel out of someone's sight.
func (f *Facts) MayLeaveScope() bool { return f.Created.Set() || f.Hidden.Set() || f.Deleted.Set() }

// Normalize returns stored facts with the text that their events decode to
// today. Text that an event may no longer hold stays as it is. Merging the
// result with f gives the result.
func (f Facts) Normalize() Facts {
	renew := func(text *string, normalize func(string) (string, error)) {
		if normal, err := normalize(*text); err == nil {
			*text = normal
		}
	}
	if f.Created.Set() {
		renew(&f.Created.Category, events.Category)
		renew(&f.Created.Center, events.Center)
		f.Audience = f.Audience.Union(f.evidentAudience())
	}
	if f.Departure.Set() {
		renew(&f.Departure.Port, events.Port)
	}
	return f
}

// Merge returns the facts of both sets of events. It is commutative,
// associative and idempotent, which is why order and repetition cannot matter.
func (f Facts) Merge(o Facts) Facts {
	f.Add(&o)
	return f
}

// Add is [Facts.Merge] in place.
func (f *Facts) Add(o *Facts) {
	if o.Created.beats(&f.Created) {
		f.Created = o.Created
	}
	if o.Deleted.beats(f.Deleted) {
		f.Deleted = o.Deleted
	}
	if o.Hidden.beats(f.Hidden) {
		f.Hidden = o.Hidden
	}
	if o.Revealed.beats(f.Revealed) {
		f.Revealed = o.Revealed
	}
	if o.Departure.beats(f.Departure) {
		f.Departure = o.Departure
	}
	if o.Correction.Mark.beats(f.Correction.Mark) {
		f.Correction = o.Correction
	}
	f.EverCreated = f.EverCreated || o.EverCreated
	f.Audience = f.Audience.Union(o.Audience)
	// At an equal time the Created stays, because it may yet outrank another Created
	// that does follow the deletion, and forgetting it would make order matter.
	if f.Deleted.Set() && f.Deleted.Time > f.Created.Time {
		f.Created = Creation{}
	}
}

// Exists reports whether the vessel has a Created that follows any deletion.
func (f Facts) Exists() bool { return f.Created.Follows(f.Deleted) }

// Public reports whether a reveal follows every restriction.
func (f Facts) Public() bool {
	return !f.HideStands() && (f.Created.Public || !f.Created.Set() || f.Revealed.Follows(f.Created.Mark))
}

// HideStands reports whether there is a hide, and no reveal with a later time.
// Offsets do not settle a tie, because the reveal may have been sent twice.
func (f Facts) HideStands() bool {
	return f.Hidden.Set() && (!f.Revealed.Set() || f.Revealed.Time <= f.Hidden.Time)
}

// Restriction takes the facts of one event. It returns the event's mark if the event is a hide,
// or a Created that does not say all_centers.
func (f Facts) Restriction() Mark {
	if f.Created.Set() && !f.Created.Public {
		return f.Created.Mark
	}
	return f.Hidden
}

// LastDeparture returns the departure that stands, which has no port if there
// is none. A correction voids a departure that does not follow it.
func (f Facts) LastDeparture() Departure {
	if d, c := f.Departure, f.Correction; d.Follows(c.Mark) && (c.Port == "" || d.At >= c.At) {
		return d
	}
	return f.Correction
}

// Explain says why the vessel is public, hidden or absent.
func (f Facts) Explain() string {
	switch {
	case f == Facts{}:
		return "absent: no event has been projected"
	case !f.Exists() && f.Deleted.Set():
		return "absent: no Created follows its Deleted"
	case !f.Exists():
		return "absent: its facts are waiting for a Created"
	case f.HideStands():
		return "hidden: a VisibilityChanged hid it, and no reveal is later"
	case !f.Public():
		return "hidden: its Created does not say all_centers, and no reveal follows that"
	case f.Hidden.Set() || !f.Created.Public:
		return "public: a reveal follows every restriction"
	}
	return "public: its Created says all_centers, and nothing hid it"
}

// eraBits holds more offsets than any partition reaches.
const (
	eraBits = 48
	eraSpan = 1 << eraBits
)

// OfEarlierTopic moves the facts' offsets below zero, for a topic that has been
// replaced. They keep their order, and the new topic's records come after them.
func (f Facts) OfEarlierTopic() Facts {
	for _, m := range f.marks() {
		if m.Set() {
			m.Offset -= eraSpan
		}
	}
	return f
}

// Origin returns the event's offset in its own topic, and how many topics ago
// that was: era 0 is the present topic.
func (m Mark) Origin() (era int, offset int64) { return m.era(), m.Offset & (eraSpan - 1) }

func (m Mark) era() int { return -int(m.Offset >> eraBits) }

// When returns the event's time.
func (m Mark) When() time.Time { return time.UnixMicro(m.Time).UTC() }

func (f *Facts) marks() [6]*Mark {
	return [...]*Mark{&f.Created.Mark, &f.Deleted, &f.Hidden, &f.Revealed, &f.Departure.Mark, &f.Correction.Mark}
}
