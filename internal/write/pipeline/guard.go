package pipeline

import (
	"context"
	"errors"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// The settings that [CheckSettings] refuses.
var (
	ErrCompacted      = errors.New("is compacted, which keeps only a vessel's last event, and each of the others matters too")
	ErrProducerClocks = errors.New("lets producers date their own records, " +
		"so a reveal from a clock that runs ahead would beat every hide until then")
)

// CheckSettings refuses a topic that tables cannot safely be a function of.
func CheckSettings(name string, s topic.Settings, trustProducerClocks bool) error {
	switch {
	case s.Compacted:
		return fault.Permanent("topic %q %w", name, ErrCompacted)
	case s.MaxClockLead > events.MaxClockLead && !trustProducerClocks:
		return fault.Permanent("topic %q %w", name, ErrProducerClocks)
	}
	return nil
}

// checkSettings is CheckSettings, and also warns of settings that put records at risk.
func (p *pipeline) checkSettings(ctx context.Context) error {
	s, err := p.Topic.Settings(ctx)
	if err != nil {
		return err
	}
	if err := CheckSettings(p.Topic.Name(), s, p.TrustProducerClocks); err != nil {
		return err
	}
	if s.Expires {
		p.Log.Warn("the topic has finite retention, so it alone cannot rebuild the tables; "+
			"set retention.ms and retention.bytes to -1", "topic", p.Topic.Name())
	}
	if s.UncleanElection {
		p.Log.Warn("the topic can lose records that were projected; set unclean.leader.election.enable=false", "topic", p.Topic.Name())
	}
	return nil
}

// GapError means that a partition's records expired before they were projected.
type GapError struct {
	Topic       string
	Partition   int
	Next, Start int64
}

func (e *GapError) Error() string {
	return topic.Gap(e.Topic, e.Partition, e.Next, e.Start).Error()
}

// resume returns the position to read from. The records before the offset projected
// are in the journal, so it does not matter if they have expired.
func (p *pipeline) resume(partition int, from topic.Position, projected, start int64) (topic.Position, error) {
	switch {
	case from.Next >= start:
		return from, nil
	case projected < start && p.AcceptGaps[partition] != start:
		return from, fault.Permanent("%w", &GapError{p.Topic.Name(), partition, projected, start})
	case projected < start:
		p.Log.Warn("going on past a retention gap, as told", "partition", partition, "offset", start)
	}
	return topic.Position{Next: start}, nil
}
