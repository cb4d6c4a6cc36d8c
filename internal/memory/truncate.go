package memory

import "context"

func (k *keyspace) Truncate(ctx context.Context) error {
	return k.read(ctx, "Catalog.Truncate", func(t *tables) {
		clear(t.checkpoints)
		clear(t.journal)
		clear(t.deadLetters)
		clear(t.rows)
	})
}
