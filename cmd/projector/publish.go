package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"unicode/utf8"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/events/publish"
	"github.com/vesselprojector/vessel-projector/internal/await"
	"github.com/vesselprojector/vessel-projector/internal/csvimport"
	"github.com/vesselprojector/vessel-projector/internal/store"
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
	spool, err := newScratchFile()
	if err != nil {
		return err
	}
	defer spool.Close()
	var intents await.Intents
	total, err := c.check(ctx, a, spool, &intents)
	if err != nil {
		return nothingPublished(err)
	}
	a.out.begin("uuid", "type", "receipt")
	out := outgoing{
		events: readSpool(spool), total: total,
		published: func(e events.Event, r events.Receipt) { a.out.row(e.Subject, e.Data.Type(), r) },
	}
	if c.DryRun {
		return out.print(a)
	}
	if err := a.findTopic(ctx); err != nil {
		return nothingPublished(err)
	}
	if !c.Wait {
		return a.send(ctx, out, func(events.Receipt) {})
	}
	var shown outcomes
	err = a.sendAndWait(ctx, out, c.Timeout, func(k *store.Keyspace) error { return intents.Confirm(ctx, k, shown.add) })
	if err != nil {
		return err
	}
	return shown.report(a)
}

// check reads the whole file, and writes its events to spool, one a line. So a
// file of any size, or a pipe, is published whole or not at all.
func (c publishCmd) check(ctx context.Context, a *app, spool io.Writer, intents *await.Intents) (total int, err error) {
	in, err := openText(ctx, a, c.File, c.Encoding)
	if err != nil {
		return 0, err
	}
	defer in.Close()
	check, out, warned := newFileCheck(a, in.name, false), bufio.NewWriter(spool), map[string]bool{}
	defer check.bar.clear()
	for e, fault := range readJSONLines(in, in.name) {
		if err := check.count(ctx, fault); err != nil {
			return 0, err
		} else if fault != nil {
			continue
		}
		for _, key := range e.Unknown.Keys() {
			if !warned[key] {
				warned[key] = true
				check.bar.clear()
				a.say("warning: data has the unknown key %q (first in a %s); it is sent on, but no reader sees it.", key, e.Data.Type())
			}
		}
		line, err := e.MarshalJSON()
		if err != nil {
			return 0, err
		}
		if _, err := out.Write(append(line, '\n')); err != nil {
			return 0, err
		}
		if c.Wait {
			intents.Add(e)
		}
	}
	return check.good, cmp.Or(check.end(), out.Flush())
}

func readSpool(spool io.ReaderAt) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		lines := bufio.NewScanner(io.NewSectionReader(spool, 0, math.MaxInt64))
		lines.Buffer(nil, 2*events.MaxValueBytes)
		for lines.Scan() {
			var e events.Event
			err := e.UnmarshalJSON(lines.Bytes())
			if !yield(e, err) {
				return
			}
		}
		if err := lines.Err(); err != nil {
			yield(events.Event{}, err)
		}
	}
}

// readJSONLines yields each line's event, or its fault.
func readJSONLines(r io.Reader, name string) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		lines, n := bufio.NewScanner(r), 0
		lines.Buffer(nil, 2*events.MaxValueBytes)
		for lines.Scan() {
			n++
			line := bytes.TrimSpace(lines.Bytes())
			if len(line) == 0 {
				continue
			}
			if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
				yield(events.Event{}, fmt.Errorf("%s:%d: not UTF-8; name the file's encoding, such as --encoding windows-1252", name, n))
				return
			}
			if string(line) == "{" || string(line) == "[" {
				yield(events.Event{}, fmt.Errorf("%s:%d: the JSON is spread over several lines; each line must be one whole event, as from jq -c", name, n))
				return
			}
			var e events.Event
			err := e.UnmarshalJSON(line)
			if err == nil {
				err = publish.Check(e)
			}
			if !yield(e, atLine(name, n, err)) {
				return
			}
		}
		if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(events.Event{}, fmt.Errorf("%s:%d: value: larger than the limit of %d KiB; each event needs a line of its own",
				name, n+1, events.MaxValueBytes>>10))
		} else if err != nil {
			yield(events.Event{}, err)
		}
	}
}

func atLine(name string, line int, err error) error {
	if err == nil {
		return nil
	}
	fault := &csvimport.RowError{File: name, Line: line, Field: "type", Cause: "not a vessel event"}
	if field, ok := errors.AsType[*events.FieldError](err); ok {
		fault.Field, fault.Cause = field.Field, field.Cause
	}
	if fault.Field == "value" {
		fault.Cause += "; each line must be one whole event"
	}
	return fault
}
