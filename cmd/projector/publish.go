package main

import (
	"context"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/edit"
)

type publishCmd struct {
	File string `arg:"" help:"One structured CloudEvent a line; - is standard input."`
	sendFlags
}

func (publishCmd) Help() string {
	return "It prints each event's receipt. If any line is bad, nothing is published.\n\n" +
		examples("projector publish --wait events.jsonl", "projector publish --dry-run events.jsonl")
}

func (c publishCmd) Run(ctx context.Context, a *app) error {
	in, err := openText(ctx, a, c.File, c.Encoding)
	if err != nil {
		return edit.NothingPublished(err)
	}
	defer in.Close()
	p := edit.Publication{Options: a.editOptions(""), File: in.name}
	p.Connect = func(ctx context.Context) (ed edit.Editor, err error) {
		if c.DryRun {
			return edit.Editor{Publisher: dryRun{a.out}}, nil
		}
		if err := a.findTopic(ctx); err != nil {
			return ed, err
		}
		if c.Wait {
			k, err := a.resolve(ctx)
			if err != nil {
				return ed, err
			}
			ed.Keyspace = k.Readable()
		}
		return a.sender(ctx, ed, c.Wait, c.Timeout)
	}
	a.out.begin("uuid", "type", "receipt")
	p.Published = func(e events.Event, r events.Receipt) { a.out.row(e.Subject, e.Data.Type(), r) }
	return p.Run(ctx, in)
}
