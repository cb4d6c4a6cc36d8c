package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/internal/operate/deadletter"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

type dismissDeadLettersCmd struct {
	Partition *int   `arg:"" optional:"" help:"One record's partition."`
	Offset    *int64 `arg:"" optional:"" help:"Its offset."`
	Era       int    `help:"How many topics ago, for a dead letter copied by replay --new-topic." placeholder:"N"`
	filterFlags
	All   bool `env:"-" help:"Every open one."`
	Force bool `env:"-" help:"Also one that may have been meant to hide a vessel that is public."`
	Purge bool `env:"-" help:"Also remove each record's content and reason for good. It chooses dismissed ones too."`
}

func (dismissDeadLettersCmd) Help() string {
	return "It dismisses nothing if one of them may have been meant to hide or delete a vessel that is public, " +
		"and exits 1 if none is chosen.\n\n" +
		examples("projector dead-letters dismiss 3 81", "projector dead-letters dismiss --source /centers/brest --republished",
			"projector dead-letters dismiss --subject imo:9074729 --purge")
}

func (c dismissDeadLettersCmd) Run(ctx context.Context, a *app) error {
	one, many := c.Offset != nil, c.All || c.Republished || c.Source+c.Reason+c.Subject != ""
	if one == many || !one && c.Partition != nil {
		return errors.New("give either PARTITION and OFFSET, or --source, --reason, --subject, --republished or --all")
	}
	if one {
		k, d, err := recordArgs{*c.Partition, *c.Offset, c.Era}.find(ctx, a)
		if err != nil {
			return err
		}
		return c.dismiss(ctx, a, k, []deadletter.Refusal{deadletter.Describe(d)},
			field{"partition", d.Partition}, field{"offset", d.Offset}, field{"dismissed", true})
	}
	k, chosen, err := c.choose(ctx, a, deadletter.Filter{Dismissed: c.Purge, Unpurged: true})
	if err != nil {
		return err
	}
	if len(chosen) == 0 && c.Purge {
		return no("no dead letter that still has its content matches")
	}
	if len(chosen) == 0 {
		return no("no open dead letter matches")
	}
	return c.dismiss(ctx, a, k, chosen, field{"dismissed", len(chosen)})
}

// dismiss prints result once every chosen dead letter is dismissed.
func (c dismissDeadLettersCmd) dismiss(
	ctx context.Context, a *app, k *store.Keyspace, chosen []deadletter.Refusal, result ...field,
) error {
	dismiss := deadletter.Dismiss
	if c.Purge {
		dismiss, result = deadletter.Purge, append(result, field{"purged", true})
	}
	doubts, err := dismiss(ctx, k, chosen, c.Force, a.bar.update)
	for _, r := range doubts[:min(len(doubts), edit.MaxFaults)] {
		record := fmt.Sprintf("Partition %d, offset %d%s", r.Partition, r.Offset, ofEra(r.Era))
		for _, vessel := range r.Showing {
			a.say("%s may have been meant to hide or delete %s, which still shows.", record, vessel)
		}
		if r.Unread {
			a.say("%s was not read to its end, and the rest may hide or delete any vessel; ask its producer.", record)
		}
	}
	if err != nil {
		return err
	}
	a.out.result(result...)
	if c.Purge {
		a.say(`Only keyspace %q was purged. For the topic and other copies, see "Personal data" in docs/security.md.`, k.Name)
	}
	return nil
}
