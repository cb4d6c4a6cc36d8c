package twin

import (
	"context"

	"github.com/google/uuid"
)

func (k *keyspace) Truncate(ctx context.Context) error {
	return k.read(ctx, "Catalog.Truncate", func(t *tables) {
		t.metadata.ID = uuid.New()
		clear(t.checkpoints)
		clear(t.journal)
		clear(t.deadLetters)
		clear(t.rows)
		clear(t.entries)
		clear(t.rewrites)
	})
}
