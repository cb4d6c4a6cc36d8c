package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"unicode/utf8"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/events/publish"
	"github.com/vesselprojector/vessel-projector/internal/csvimport"
)

type publishCmd struct {
	File string `arg:"" help:"One structured CloudEvent a line; - is standard input."`
	sendFlags
}

func (publishCmd) Help() string {
	return "It checks the whole file first: if any line is bad, nothing is published. It prints each event's receipt.\n\n" +
		examples("projector publish --wait events.jsonl", "projector publish --dry-run events.jsonl")
}

func (c publishCmd) Run(ctx context.Context, a *app) error {
	a.out.begin("uuid", "type", "receipt")
	_, err := c.send(ctx, a, job{
		file: c.File, read: readJSONLines,
		published: func(e events.Event, r events.Receipt) { a.out.row(e.Subject, e.Data.Type(), r) },
	})
	return err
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
