package watch

import (
	"context"
	"sync"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// mention is a record that may have changed a vessel.
type mention struct {
	offset int64
	vessel uuid.UUID // zero if it could not be read
	// refusal is why the watch would make it a dead letter. The projector may
	// know better: it can have a registry, or be of a later release.
	refusal string
}

// stretch is a fetch, with mentions in place of its records.
type stretch struct {
	topic.Fetch
	mentions []mention
}

// feed reads and judges some partitions in the background.
type feed struct {
	stretches chan stretch
	failed    chan error
	stop      func()
}

func (w *watcher) startFeed(ctx context.Context, from positions) *feed {
	ctx, cancel := context.WithCancel(ctx)
	var reading sync.WaitGroup
	f := &feed{stretches: make(chan stretch), failed: make(chan error, 1)}
	f.stop = func() {
		cancel()
		reading.Wait()
	}
	reading.Go(func() { f.failed <- f.read(ctx, w.Log, from, ingest.Options{Registry: w.registry}) })
	return f
}

func (f *feed) read(ctx context.Context, log topic.Log, from positions, options ingest.Options) error {
	reader, err := log.Read(ctx, from)
	if err != nil {
		return err
	}
	defer reader.Close()
	for {
		fetches, err := reader.Poll(ctx)
		if err != nil {
			return err
		}
		for _, fetch := range fetches {
			s, err := judge(ctx, fetch, options)
			if err != nil {
				return err
			}
			select {
			case f.stretches <- s:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	}
}

func judge(ctx context.Context, fetch topic.Fetch, options ingest.Options) (stretch, error) {
	s := stretch{Fetch: fetch}
	s.Records = nil
	for i := range fetch.Records {
		r := &fetch.Records[i]
		switch v, err := ingest.Judge(ctx, r, options); {
		case err != nil:
			return s, err
		case v.DeadLetter != nil:
			// Not the dead letter's subject, which may be a guess from the key.
			e, _, _ := ingest.Decode(ctx, r, options.Registry)
			s.mentions = append(s.mentions, mention{r.Offset, e.Subject, v.DeadLetter.Reason})
		case v.Applies():
			s.mentions = append(s.mentions, mention{offset: r.Offset, vessel: v.Vessel})
		}
	}
	return s, nil
}
