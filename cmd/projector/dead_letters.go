package main

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/operate/deadletter"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

type deadLettersCmd struct {
	List    listDeadLettersCmd    `cmd:"" help:"List the refused records."`
	Show    showDeadLetterCmd     `cmd:"" help:"Print one refused record whole."`
	Export  exportDeadLettersCmd  `cmd:"" help:"Print refused events as JSON Lines, to be corrected and published."`
	Dismiss dismissDeadLettersCmd `cmd:"" help:"Mark dead letters as dealt with. No replay or rebuild raises them again."`
}

func (deadLettersCmd) Help() string { return examples("projector dead-letters list") }

// filterFlags choose many dead letters. They have no environment variables, because a
// forgotten variable would narrow the choice unseen.
type filterFlags struct {
	Source      string `env:"-" help:"Only those whose event has this source."`
	Reason      string `env:"-" help:"Only those whose reason holds this text, in any case." placeholder:"TEXT"`
	Subject     string `env:"-" help:"Only those of this vessel." placeholder:"ID"`
	Republished bool   `env:"-" help:"Only those whose event has since been published without a fault. It reads the topic."`
	Limit       int    `env:"-" help:"Only the first so many, in the topic's order." placeholder:"N"`
}

// choose narrows a filter by the flags, and applies it.
func (f filterFlags) choose(
	ctx context.Context, a *app, filter deadletter.Filter,
) (*store.Keyspace, []deadletter.Refusal, error) {
	filter.Source, filter.Reason, filter.Limit = f.Source, f.Reason, f.Limit
	if f.Limit < 0 {
		return nil, nil, errors.New("--limit cannot be negative")
	}
	if f.Subject != "" {
		id, err := events.ParseID(f.Subject)
		if err != nil {
			return nil, nil, err
		}
		filter.Subject = &id.UUID
	}
	k, err := a.keyspace(ctx)
	if err != nil {
		return nil, nil, err
	}
	if f.Republished {
		scan := ingest.Scan{DeadLetters: k.DeadLetters, Progress: a.bar.update}
		if scan.Registry, err = a.registry(); err != nil {
			return nil, nil, err
		}
		if scan.Log, err = a.kafka(); err != nil {
			return nil, nil, err
		}
		filter.Republished = &scan
	}
	chosen, err := filter.Choose(ctx, k.DeadLetters)
	return k, chosen, err
}

type listDeadLettersCmd struct {
	filterFlags
	All bool `help:"Include those that were dismissed."`
}

func (listDeadLettersCmd) Help() string {
	return examples("projector dead-letters list --source /centers/brest --limit 20",
		"projector dead-letters list --reason visibility --output csv | projector hide -")
}

func (c listDeadLettersCmd) Run(ctx context.Context, a *app) error {
	_, chosen, err := c.choose(ctx, a, deadletter.Filter{Dismissed: c.All})
	if err != nil {
		return err
	}
	a.out.begin("partition", "offset", "era", "dismissed", "subject", "reason", "source", "type")
	for _, r := range chosen {
		a.out.row(r.Partition, r.Offset, r.Era, r.Dismissed, orNull(r.Subject), r.Reason, orNull(r.Source), orNull(r.Type))
	}
	a.out.end()
	return nil
}

type exportDeadLettersCmd listDeadLettersCmd

func (exportDeadLettersCmd) Help() string {
	return "A binary record's headers go into its envelope. " +
		"It exits 1 if a record holds no JSON event, having printed the others.\n\n" +
		examples("projector dead-letters export --source /centers/brest > refused.jsonl")
}

func (c exportDeadLettersCmd) Run(ctx context.Context, a *app) error {
	k, chosen, err := c.choose(ctx, a, deadletter.Filter{Dismissed: c.All})
	if err != nil {
		return err
	}
	left, err := deadletter.Export(ctx, k.DeadLetters, chosen, func(line []byte) {
		fmt.Fprintln(a.out, printable(string(line)))
	})
	if err != nil {
		return err
	}
	for _, r := range left[:min(len(left), edit.MaxFaults)] {
		a.say("Partition %d, offset %d%s holds no whole JSON event: %s", r.Partition, r.Offset, ofEra(r.Era), r.Reason)
	}
	if len(left) > 0 {
		return no(`%d of %d were not exported; "projector dead-letters show" prints each as it is`, len(left), len(chosen))
	}
	return nil
}

type recordArgs struct {
	Partition int   `arg:"" help:"The record's partition."`
	Offset    int64 `arg:"" help:"The record's offset."`
	Era       int   `help:"How many topics ago, for a dead letter copied by replay --new-topic." placeholder:"N"`
}

func (c recordArgs) find(ctx context.Context, a *app) (*store.Keyspace, store.DeadLetter, error) {
	k, err := a.keyspace(ctx)
	if err != nil {
		return nil, store.DeadLetter{}, err
	}
	found, err := k.DeadLetters.Get(ctx, []store.RecordID{{Era: c.Era, Partition: c.Partition, Offset: c.Offset}})
	if len(found) == 0 {
		missing := no("no dead letter at partition %d, offset %d%s", c.Partition, c.Offset, ofEra(c.Era))
		return nil, store.DeadLetter{}, cmp.Or(err, missing)
	}
	return k, found[0], err
}

type showDeadLetterCmd struct{ recordArgs }

func (showDeadLetterCmd) Help() string {
	return "With --output json the value is exact; what is not UTF-8 comes as base64.\n\n" +
		examples("projector dead-letters show 3 81 --output json | jq -r .value")
}

func (c showDeadLetterCmd) Run(ctx context.Context, a *app) error {
	_, r, err := c.find(ctx, a)
	if err != nil {
		return err
	}
	type header map[string]any
	headers := []header{}
	for _, h := range r.Headers {
		value := bytesField("value", h.Value)
		headers = append(headers, header{"key": h.Key, value.name: value.value})
	}
	var shown any = headers
	if a.out.format != "json" {
		shown = a.out.encode(headers)
	}
	event := deadletter.Describe(r)
	a.out.result(field{"partition", r.Partition}, field{"offset", r.Offset}, field{"reason", r.Reason},
		field{"subject", orNull(event.Subject)}, field{"dismissed", r.Dismissed}, field{"timestamp", orNull(r.Timestamp)},
		field{"cut", r.Truncated}, bytesField("key", r.Key), field{"headers", shown}, bytesField("value", r.Value),
		field{"source", orNull(event.Source)}, field{"type", orNull(event.Type)})
	return nil
}

func bytesField(name string, b []byte) field {
	switch {
	case b == nil:
		return field{name, nil}
	case utf8.Valid(b):
		return field{name, string(b)}
	}
	return field{name + "_base64", base64.StdEncoding.EncodeToString(b)}
}
