package edit

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// maxUndoPlans bounds how often an undo plans again because other events crossed it.
const maxUndoPlans = 5

// undoer is one run of [Editor.Undo].
type undoer struct {
	Editor
	Options
	rewind
	// chooser is the scan that chose the events, and chosenFrom is the topic as it was then.
	chooser    ingest.Scan
	chosenFrom []store.Partition
	// unfinished has the vessels that cannot be made as they would be.
	unfinished idSet
	// revealAt is when the reveals that the last plan put off can be published. It is zero if there are none.
	revealAt time.Time
}

// Undo leaves vessels as they would be had a source's events in a window never been sent. With no ids, it takes
// every vessel that those events name. It plans, publishes and waits; an editor with no publisher only plans.
//
// Its events have the source "WHO/undo/SOURCE", where WHO is [Options.Source]. It returns the first plan, if it
// made one, even with an error.
func (ed Editor) Undo(ctx context.Context, of Selection, ids []ID, o Options) (*Plan, error) {
	o = o.withDefaults()
	o.Source += "/undo/" + strings.TrimPrefix(PlainSource(of.Source), "/")
	u := &undoer{Editor: ed, Options: o}
	if err := u.choose(ctx, of, ids); err != nil {
		return nil, NothingPublished(err)
	}
	p, err := u.plan(ctx, o)
	if err != nil {
		return nil, NothingPublished(err)
	}
	p.sayPlan(Changed, Same, Left, Refused)
	if err := revealRefusal(p.plan); err != nil {
		return p.plan, NothingPublished(err)
	}
	if ed.Publisher != nil {
		err = u.carryOut(ctx, p.plan)
	}
	if err == nil {
		err = u.checkSourceStopped(ctx, of)
	}
	if n := len(u.unfinished.ids); err == nil && n > 0 {
		err = fault.Errorf(ErrNotAsAsked, "%d vessels cannot be undone, and are left; the plan says why", n)
	}
	return p.plan, err
}

func revealRefusal(plan *Plan) error {
	if plan.Counts[Refused] == 0 {
		return nil
	}
	return fault.Errorf(ErrNotAsAsked,
		"%d vessels would show to a center that cannot see them now; if that is meant, give --allow reveal",
		plan.Counts[Refused])
}

// plan reads the topic on to its end, and plans the vessels that are due.
func (u *undoer) plan(ctx context.Context, o Options) (*planner, error) {
	// The clock is read first, so that a hide which the plan does not see is dated after the plan's reveals.
	now := u.Keyspace.Now()
	v, err := u.view(ctx, &u.vessels, false)
	if err != nil {
		return nil, err
	}
	if err := u.catchUp(ctx, v); err != nil {
		return nil, err
	}
	p := newPlanner(o, v, now)
	p.plan.idPrefix, u.revealAt = u.undone.idPrefix(), time.Time{}
	return p, v.read(ctx, u.takeDue(), func(id ID, f projection.Facts) error {
		d := p.begin(id, f)
		if err := u.planVessel(ctx, d); err != nil {
			return err
		}
		p.end(d)
		return context.Cause(ctx)
	})
}

// carryOut publishes a plan and waits. It then plans again the vessels that others changed meanwhile, because
// their events may have lost to a wrong one, and the vessels whose reveals were put off.
func (u *undoer) carryOut(ctx context.Context, plan *Plan) error {
	o := u.Options
	o.Planned = func(n Note) {
		if n.Action != Same {
			u.Say("planned again: %s: %s: %s", n.Action, n.ID, n.Detail)
		}
	}
	for range maxUndoPlans {
		if err := u.send(ctx, o, plan.outgoing(), func(*store.Readable) error { return nil }); err != nil {
			return err
		}
		if !u.revealAt.IsZero() {
			u.Say("Waiting until %s, to undo the events that are dated ahead.", timeText(u.revealAt))
			if err := fault.Sleep(ctx, u.revealAt.Sub(u.Keyspace.Now())); err != nil {
				return fmt.Errorf("some events that are dated ahead are not undone, so run this again: %w", err)
			}
		}
		p, err := u.plan(ctx, o)
		if err == nil {
			p.endNotes()
			err = revealRefusal(p.plan)
		}
		if err != nil {
			return fmt.Errorf("the plan was published, but: %w", err)
		}
		if plan = p.plan; plan.Len() == 0 && u.revealAt.IsZero() {
			return nil
		}
	}
	return fault.Errorf(ErrNotAsAsked, "other events keep crossing the undo; run it again")
}
