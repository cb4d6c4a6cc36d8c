package main

import (
	"context"
	"encoding/base64"
	"errors"
	"unicode/utf8"

	"github.com/vesselprojector/vessel-projector/cassandra"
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
	letters, err := k.DeadLetters(ctx, func(l cassandra.DeadLetter) bool { return c.All || !l.Dismissed })
	if err != nil {
		return err
	}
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

func (l letterArgs) id() cassandra.LetterID {
	return cassandra.LetterID{Era: l.Era, Partition: l.Partition, Offset: l.Offset}
}

func (l letterArgs) explain(err error) error {
	if errors.Is(err, cassandra.ErrNoLetter) {
		return no("no dead letter at partition %d, offset %d%s", l.Partition, l.Offset, ofEra(l.Era))
	}
	return err
}

type showLetterCmd struct{ letterArgs }

func (showLetterCmd) Help() string {
	return "With --output json the value is exact; what is not UTF-8 comes as base64.\n\n" +
		examples("projector dead-letters show 3 81 --output json | jq -r .value")
}

func (c showLetterCmd) Run(ctx context.Context, a *app) error {
	k, err := a.keyspace(ctx)
	if err != nil {
		return err
	}
	r, err := k.Refused(ctx, c.id())
	if err != nil {
		return c.explain(err)
	}
	type header map[string]any
	headers := []header{}
	for _, h := range r.Record.Headers {
		value := bytesField("value", h.Value)
		headers = append(headers, header{"key": h.Key, value.name: value.value})
	}
	var shown any = headers
	if a.out.format != "json" {
		shown = a.out.encode(headers)
	}
	a.out.record(field{"partition", r.Partition}, field{"offset", r.Offset}, field{"reason", r.Reason},
		field{"subject", orNull(r.Subject)}, field{"dismissed", r.Dismissed}, field{"timestamp", orNull(r.Record.Timestamp)},
		field{"cut", r.Cut}, bytesField("key", r.Key), field{"headers", shown}, bytesField("value", r.Record.Value))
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
	k, err := a.keyspace(ctx)
	if err != nil {
		return err
	}
	if err := k.Dismiss(ctx, c.id()); err != nil {
		return c.explain(err)
	}
	a.out.record(field{"partition", c.Partition}, field{"offset", c.Offset}, field{"dismissed", true})
	return nil
}
