package pipeline

import (
	"context"

	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// feed sends all of the past to the collector: first what the keyspaces hold, and then the topic.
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
	era := 0 // 1 if k projects the topic that this topic replaced
	if k == r.source && r.NewTopic {
		era = 1
	}
	for j, err := range k.Journal.Scan(ctx) {
		stored := j.Merged()
		facts := stored.Normalize()
		// Earlier releases let a reveal win a tie with a hide.
		tied := stored.Hidden.Set() && stored.Hidden.Time == stored.Revealed.Time
		if err == nil && (facts != stored || len(j.Pending) > 0 || tied || !r.mode.upgrade) {
			err = r.feedStored(ctx, batches, era, ingest.Verdict{Vessel: j.ID, Facts: facts})
		}
		if err != nil {
			return err
		}
	}
	for stored, err := range k.DeadLetters.Scan(ctx) {
		stored.Era += era
		if err == nil {
			err = r.feedDeadLetter(ctx, batches, k, stored)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// feedDeadLetter judges a stored record again, which works even if the topic no longer has it.
func (r *replay) feedDeadLetter(ctx context.Context, batches chan<- batch, k *store.Keyspace, stored store.DeadLetter) error {
	v, err := ingest.Judge(ctx, &stored.Record, ingest.Options{Registry: r.Registry})
	if err != nil {
		return err
	}
	var verdicts []ingest.Verdict
	switch {
	case v.DeadLetter == nil && k == r.target:
		r.understood = append(r.understood, stored.ID())
	case v.DeadLetter != nil && k == r.source:
		verdicts = append(verdicts, ingest.Verdict{DeadLetter: &stored})
	}
	if v.Applies() {
		verdicts = append(verdicts, ingest.Verdict{Vessel: v.Vessel, Facts: v.Facts})
	}
	for _, hide := range v.OtherHides {
		verdicts = append(verdicts, ingest.Verdict{Vessel: hide.Vessel, Facts: hide.Facts})
	}
	return r.feedStored(ctx, batches, stored.Era, verdicts...)
}

// feedStored sends what a keyspace holds of the topic that it had era topics ago.
func (r *replay) feedStored(ctx context.Context, batches chan<- batch, era int, verdicts ...ingest.Verdict) error {
	for i := range verdicts {
		for range era {
			verdicts[i].Facts = verdicts[i].Facts.OfEarlierTopic()
		}
	}
	r.total.Add(int64(len(verdicts)))
	r.fed.Add(int64(len(verdicts)))
	return send(ctx, batches, batch{verdicts: verdicts, stored: true})
}
