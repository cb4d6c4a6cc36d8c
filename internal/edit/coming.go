package edit

import (
	"context"

	"github.com/vesselprojector/vessel-projector/projection"
)

// Facts returns a vessel's facts as they will be once the projector has caught up.
func (ed Editor) Facts(ctx context.Context, id ID) (facts projection.Facts, err error) {
	var wanted idSet
	wanted.add(id)
	view, err := ed.view(ctx, &wanted, false)
	if err != nil {
		return facts, err
	}
	err = view.read(ctx, wanted.ids, func(_ ID, f projection.Facts) error {
		facts = f
		return nil
	})
	return facts, err
}
