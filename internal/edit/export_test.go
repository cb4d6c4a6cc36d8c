package edit

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
)

// File lets a test plan an import of rows that are already read.
type File = file

func (f *file) Add(id ID, data events.Data) { f.addRow(id, data) }

func (f *file) LeaveOut(id uuid.UUID) { f.leftOut = map[uuid.UUID]bool{id: true} }

// Plan has no events if it is refused.
func (im Import) Plan(ctx context.Context, ed Editor, rows *File) (*Plan, error) {
	im.Options = im.withDefaults()
	plan, err := im.plan(ctx, ed, rows)
	if errors.Is(err, ErrNotAsAsked) {
		plan.steps, err = nil, nil
	}
	return plan, err
}
