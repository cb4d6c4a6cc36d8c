package twin

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/store"
)

// changeLog implements [store.ChangeLog].
type changeLog struct{ *keyspace }

// entriesAtOnce is small, so that tests meet a reply that is cut short.
const entriesAtOnce = 3

type entryKey struct {
	series   store.Series
	from, to int64
}

type rewriteKey struct {
	topic  string
	series store.Series
}

// expiring is a value with a TTL.
type expiring[T any] struct {
	value   T
	expires time.Time
}

func (e expiring[T]) live() bool { return time.Now().Before(e.expires) }

// ExpireChanges removes the entries of a keyspace's change log, as time would.
func (c *Cluster) ExpireChanges(keyspace string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.keyspaces[keyspace].entries)
}

func (k changeLog) Head(ctx context.Context, topic string, _ store.Head) (store.Head, error) {
	head := store.Head{Keyspace: k.id, Now: time.Now().Add(k.Skew), Rewrites: map[store.Series]store.Rewrite{}}
	err := k.read(ctx, "Changes.Head", func(t *tables) {
		head.Checkpoints = t.checkpointsOf(topic)
		for key, r := range t.rewrites {
			if key.topic == topic && r.live() {
				head.Rewrites[key.series] = r.value
			}
		}
	})
	return head, err
}

func (k changeLog) Entries(ctx context.Context, series store.Series, after, upTo int64) (found []store.Entry, err error) {
	err = k.read(ctx, "Changes.Entries", func(t *tables) {
		for key, e := range t.entries {
			if key.series == series && after < key.to && key.to <= upTo && e.live() {
				found = append(found, e.value)
			}
		}
	})
	slices.SortFunc(found, func(a, b store.Entry) int { return cmp.Or(cmp.Compare(b.To, a.To), cmp.Compare(a.From, b.From)) })
	return found[:min(len(found), entriesAtOnce)], err
}

func (k changeLog) Append(ctx context.Context, entries []store.Entry) error {
	return write(ctx, k.keyspace, "Changes.Append", entries, func(t *tables, e store.Entry) {
		t.entries[entryKey{e.Series, e.From, e.To}] = expiring[store.Entry]{e, time.Now().Add(store.ChangeRetention)}
	})
}

func (k changeLog) SetRewrite(ctx context.Context, topic string, series store.Series, r store.Rewrite) error {
	return write(ctx, k.keyspace, "Changes.SetRewrite", []store.Rewrite{r}, func(t *tables, r store.Rewrite) {
		if key := (rewriteKey{topic, series}); r.At.After(t.rewrites[key].value.At) {
			t.rewrites[key] = expiring[store.Rewrite]{r, time.Now().Add(store.RewriteRetention)}
		}
	})
}
