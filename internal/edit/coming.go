package edit

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/projection"
)

// Facts returns a vessel's facts as they will be once the projector has caught up.
func (ed Editor) Facts(ctx context.Context, id uuid.UUID) (facts projection.Facts, err error) {
	view, err := ed.view(ctx, map[uuid.UUID]int32{id: 0}, false)
	if err != nil {
		return facts, err
	}
	err = view.read(ctx, slices.Values([]uuid.UUID{id}), func(_ uuid.UUID, f projection.Facts) error {
		facts = f
		return nil
	})
	return facts, err
}
