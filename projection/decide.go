package projection

import (
	"slices"
	"time"

	"github.com/google/uuid"
)

// AnnouncementID names one attempt to write a vessel.
type AnnouncementID struct {
	Stamp int64  // the write time, in microseconds, of all that the attempt writes
	Token uint64 // random, as two writers can pick one stamp
}

// Announcement is what a writer puts in the journal: the facts that it is about to project.
type Announcement struct {
	ID    AnnouncementID
	Facts Facts
}

// Journal is a vessel's journal row. When nothing is pending, the vessel's
// rows are exactly the rows that State gives.
type Journal struct {
	State   Facts
	Stamp   int64
	Pending []Announcement
}

// Merged returns every fact in the row.
func (j Journal) Merged() Facts {
	all := j.State
	for _, e := range j.Pending {
		all = all.Merge(e.Facts)
	}
	return all
}

// Write is one writer's work on one vessel. The writer:
//
//  1. calls [Write.Begin], and puts its announcement in the journal at its stamp;
//  2. reads the whole journal row;
//  3. calls [Write.Decide], and goes back to 1 if that gives no plan;
//  4. applies the plan in a logged batch, at the stamp; its name rows may instead be put before that, and deleted after;
//  5. once that is acknowledged, stores the plan's state and clears the
//     pending announcements in one mutation, at the stamp.
//
// Steps 1 and 2 must use quorums, so that of two overlapping writers at least
// one sees the other. A writer may stop anywhere, and its requests may land
// late or twice.
type Write struct {
	Vessel uuid.UUID
	Facts  Facts

	Rewrite  bool  // write every row, not only those that differ
	Suspects []Key // rows to delete too, unless the facts give them
	Above    int64 // a stamp that the write must exceed
	// What a repair found in wrong rows, which the journal cannot know:
	ShownTo         Audience
	WrongAttributes bool

	announcement AnnouncementID
}

// Plan is step 4 and step 5 of a [Write].
type Plan struct {
	ID      uuid.UUID
	Stamp   int64
	Vessel  Vessel // the columns of every row in Puts
	Puts    []Key
	Deletes []Key
	// SkipNulls says that no row of Puts holds a departure to be cleared, so the
	// nulls, which are tombstones, need not be written.
	SkipNulls bool
	// ClearAttributes says that a row of Puts may hold attributes, so a null for none is needed.
	ClearAttributes bool
	Audience        Audience // who may have seen the rows
	// LeavesScope says that the vessel leaves its scope, perhaps by another writer's facts.
	LeavesScope bool
	// Routine says that the journal already vouched for these rows, so they change only if they had drifted.
	Routine bool
	TTL     int   // seconds, for the departure's row
	State   Facts // what to settle
}

// CutNames takes the name rows out of p, and returns them as a plan of their own.
func (p *Plan) CutNames() Plan {
	cut := func(keys []Key) (names, others []Key) {
		n := 0
		for i, key := range keys {
			if key.Table == ByName {
				keys[n], keys[i] = key, keys[n]
				n++
			}
		}
		return keys[:n:n], keys[n:]
	}
	names := *p
	names.Puts, p.Puts = cut(p.Puts)
	names.Deletes, p.Deletes = cut(p.Deletes)
	return names
}

// Begin starts an attempt. The clock need not be right, because a slow clock only
// costs a restamp. The token must be new.
func (w *Write) Begin(now time.Time, token uint64) {
	w.announcement = AnnouncementID{Stamp: max(now.UnixMicro(), w.Above+1, w.announcement.Stamp+1), Token: token}
}

// Announcement returns what the present attempt announces.
func (w *Write) Announcement() Announcement { return Announcement{ID: w.announcement, Facts: w.Facts} }

// Decide returns the plan for the journal row read after the last Begin. If
// the write must begin again instead, it has adopted all that it read.
func (w *Write) Decide(j Journal, l Layout, now time.Time) (Plan, bool) {
	merged, all := j.State.Merge(w.Facts), j.Merged().Merge(w.Facts)
	announced, highest := false, j.Stamp
	for _, e := range j.Pending {
		if e.ID == w.announcement {
			announced = true
		} else {
			highest = max(highest, e.ID.Stamp)
		}
	}
	// Rows at my stamp must follow from the state and my announcement alone. Another
	// announcement's facts could leave the journal before a later writer reads it, and
	// that writer would not know which rows of mine to delete.
	if !announced || highest >= w.announcement.Stamp || all != merged {
		w.Facts, w.Above = all, max(w.Above, highest)
		return Plan{}, false
	}
	return w.plan(j, merged, l, now), true
}

func (w *Write) plan(j Journal, merged Facts, l Layout, now time.Time) Plan {
	p := Plan{ID: w.Vessel, Stamp: w.announcement.Stamp, State: merged, Audience: merged.Audience.Union(w.ShownTo)}
	// If my announcement is the only one, the state says which rows exist. Otherwise any
	// row that another announcement could give may exist too, or may land later.
	alone := len(j.Pending) == 1
	onlyChanges := alone && !w.Rewrite
	p.Routine = alone && merged == j.State && len(w.Suspects) == 0
	old, existed := j.State.Vessel(w.Vessel)
	vessel, exists := merged.Vessel(w.Vessel)
	p.Vessel, p.LeavesScope = vessel, existed && (!exists || old.Scope() != vessel.Scope())
	// A name row is all key, so it can be missing but never different.
	keepNameRows := onlyChanges && existed && old.Scope() == vessel.Scope()
	names := !keepNameRows || old.Name != vessel.Name || len(w.Suspects) > 0
	var present []Key
	if !alone {
		present = l.Possible(j.State)
		for _, e := range j.Pending {
			present = append(present, l.Possible(e.Facts)...)
		}
	} else if existed {
		present = l.keys(old, names)
	}

	var wanted []Key
	if exists {
		wanted = l.keys(vessel, names)
	}
	if p.Vessel.Departed() {
		var live bool
		p.TTL, live = l.TTL(p.Vessel.LastDepartureTime, now)
		if !live {
			wanted = slices.DeleteFunc(wanted, func(k Key) bool { return k.Table == ByDeparturePort })
		}
	}

	if onlyChanges && old == p.Vessel && len(w.Suspects) == 0 {
		return p
	}
	p.ClearAttributes = w.WrongAttributes || j.State.Created.Attributes != "" ||
		slices.ContainsFunc(j.Pending, func(e Announcement) bool { return e.Facts.Created.Attributes != "" })
	p.SkipNulls = onlyChanges && !old.Departed() || alone && j.Stamp == 0 && w.Above == 0
	if len(present)+len(w.Suspects) == 0 {
		p.Puts = wanted
		return p
	}
	p.Puts = make([]Key, 0, len(wanted))
	decided := make(map[Key]bool, len(wanted))
	for _, k := range wanted {
		decided[k] = true
		if k.Table != ByName || !keepNameRows || !slices.Contains(present, k) {
			p.Puts = append(p.Puts, k)
		}
	}
	for _, k := range append(present, w.Suspects...) {
		if !decided[k] && l.Writes(k.Table) {
			decided[k] = true
			p.Deletes = append(p.Deletes, k)
		}
	}
	return p
}
