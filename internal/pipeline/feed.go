package pipeline

import (
	"context"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

// feed sends all of the past to the collector: the keyspaces', then the topic's.
func (r *replay) feed(ctx context.Context, batches chan<- batch) error {
	if err := r.feedKeyspace(ctx, batches, r.target); err != nil {
		return err
	}
	if r.source != nil {
		if err := r.feedKeyspace(ctx, batches, r.source); err != nil {
			return err
		}
	}
	return topic.Scan(ctx, r.Topic, r.ranges, replayReaders, func(left topic.Range, f topic.Fetch) error {
		r.fed.Add(max(0, min(f.Next, left.Until)-left.From.Next))
		r.report()
		return r.judgeAll(ctx, []topic.Fetch{f}, batches)
	})
}

func (r *replay) feedKeyspace(ctx context.Context, batches chan<- batch, k *store.Keyspace) error {
	era := 0 // how many topics ago k's present one is
	if k == r.source && r.NewTopic {
		era = 1
	}
	feed := func(v ingest.Verdict, era int) error {
		for range era {
			v.Facts = v.Facts.OfEarlierTopic()
		}
		r.total.Add(1)
		r.fed.Add(1)
		return send(ctx, batches, batch{verdicts: []ingest.Verdict{v}, stored: true})
	}
	err := k.Journal.Scan(ctx, func(id uuid.UUID, j projection.Journal) error {
		stored := j.Merged()
		// Earlier releases let a reveal win a tie with a hide.
		tied := stored.Hidden.Set() && stored.Hidden.Time == stored.Revealed.Time
		if facts := stored.Normalize(); facts != stored || len(j.Pending) > 0 || tied || !r.mode.upgrade {
			return feed(ingest.Verdict{Vessel: id, Facts: facts}, era)
		}
		return nil
	})
	if err != nil {
		return err
	}
	// A dead letter keeps its record, so this release can judge it again even
	// if the topic no longer has it.
	return k.DeadLetters.Scan(ctx, func(page []store.DeadLetter) (err error) {
		for i := 0; i < len(page) && err == nil; i++ {
			stored := page[i]
			stored.Era += era
			var v ingest.Verdict
			v, err = ingest.Judge(ctx, &stored.Record, ingest.Options{Registry: r.Registry})
			if err != nil {
				return err
			}
			if v.DeadLetter == nil && k == r.target {
				r.understood = append(r.understood, stored.ID())
			}
			if v.DeadLetter != nil && k == r.source {
				err = feed(ingest.Verdict{DeadLetter: &stored}, 0)
			}
			if v.Applies() && err == nil {
				err = feed(ingest.Verdict{Vessel: v.Vessel, Facts: v.Facts}, stored.Era)
			}
			for j := 0; j < len(v.OtherHides) && err == nil; j++ {
				err = feed(ingest.Verdict{Vessel: v.OtherHides[j].Vessel, Facts: v.OtherHides[j].Facts}, stored.Era)
			}
		}
		return err
	})
}
