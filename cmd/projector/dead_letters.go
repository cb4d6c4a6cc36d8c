package main

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"unicode/utf8"

	"github.com/vesselprojector/vessel-projector/internal/store"
)

type deadLettersCmd struct {
	List    listLettersCmd   `cmd:"" help:"List the refused records."`
	Show    showLetterCmd    `cmd:"" help:"Print one refused record whole."`
	Dismiss dismissLetterCmd `cmd:"" help:"Mark a letter as dealt with. A replay does not raise it again."`
}

func (deadLettersCmd) Help() string { return examples("projector dead-letters list") }

type listLettersCmd struct {
	All bool `help:"Include those that were dismissed."`
}

func (listLettersCmd) Help() string { return examples("projector dead-letters list --output json") }

func (c listLettersCmd) Run(ctx context.Context, a *app) error {
	k, err := a.keyspace(ctx)
	if err != nil {
		return err
	}
	var letters []store.DeadLetter
	err = k.DeadLetters.Scan(ctx, func(page []store.DeadLetter) error {
		for _, d := range page {
			if c.All || !d.Dismissed {
				d.Key, d.Value, d.Headers = nil, nil, nil
				letters = append(letters, d)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	slices.SortFunc(letters, store.DeadLetter.Compare)
	a.out.begin("partition", "offset", "era", "dismissed", "subject", "reason")
	for _, l := range letters {
		a.out.row(l.Partition, l.Offset, l.Era, l.Dismissed, orNull(l.Subject), l.Reason)
	}
	a.out.end()
	return nil
}

type letterArgs struct {
	Partition int   `arg:"" help:"The record's partition."`
	Offset    int64 `arg:"" help:"The record's offset."`
	Era       int   `help:"How many topics ago, for a letter copied by replay --new-topic." placeholder:"N"`
}

func (l letterArgs) find(ctx context.Context, a *app) (*store.Keyspace, store.DeadLetter, error) {
	k, err := a.keyspace(ctx)
	if err != nil {
		return nil, store.DeadLetter{}, err
	}
	found, err := k.DeadLetters.Get(ctx, []store.RecordID{{Era: l.Era, Partition: l.Partition, Offset: l.Offset}})
	if len(found) == 0 {
		return nil, store.DeadLetter{}, cmp.Or(err, no("no dead letter at partition %d, offset %d%s", l.Partition, l.Offset, ofEra(l.Era)))
	}
	return k, found[0], err
}

type showLetterCmd struct{ letterArgs }

func (showLetterCmd) Help() string {
	return "With --output json the value is exact; what is not UTF-8 comes as base64.\n\n" +
		examples("projector dead-letters show 3 81 --output json | jq -r .value")
}

func (c showLetterCmd) Run(ctx context.Context, a *app) error {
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
	a.out.record(field{"partition", r.Partition}, field{"offset", r.Offset}, field{"reason", r.Reason},
		field{"subject", orNull(r.Subject)}, field{"dismissed", r.Dismissed}, field{"timestamp", orNull(r.Timestamp)},
		field{"cut", r.Truncated}, bytesField("key", r.Key), field{"headers", shown}, bytesField("value", r.Value))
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

type dismissLetterCmd struct{ letterArgs }

func (dismissLetterCmd) Help() string { return examples("projector dead-letters dismiss 3 81") }

func (c dismissLetterCmd) Run(ctx context.Context, a *app) error {
	k, d, err := c.find(ctx, a)
	if err != nil {
		return err
	}
	if err := k.DeadLetters.Dismiss(ctx, []store.RecordID{d.ID()}); err != nil {
		return err
	}
	a.out.record(field{"partition", c.Partition}, field{"offset", c.Offset}, field{"dismissed", true})
	return nil
}
