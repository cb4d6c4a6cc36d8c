package edit

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"
	"unicode/utf8"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/edit/csvimport"
)

// Publication publishes a file of events, one a line.
type Publication struct {
	Options
	File string // its name, for messages
	// Connect is called once the file is known to be good.
	Connect func(context.Context) (Editor, error)
}

// Run checks the whole file before it publishes, so that a bad line stops all of it.
func (p Publication) Run(ctx context.Context, text io.Reader) error {
	p.Options = p.withDefaults()
	return readTwice(text, func(first, second io.Reader) error {
		total, err := p.check(ctx, first)
		if err != nil {
			return NothingPublished(err)
		}
		ed, err := p.Connect(ctx)
		if err != nil {
			return NothingPublished(err)
		}
		// The file is read again, because it may not fit in memory. Its events need no second check.
		unchecked := func(events.Event) error { return nil }
		return ed.sendFile(ctx, p.Options, &outgoing{events: p.read(second, unchecked), total: total}, new(Outcomes), false)
	})
}

func (p Publication) check(ctx context.Context, text io.Reader) (total int, err error) {
	check, warned := fileCheck{Options: p.Options, name: p.File}, map[string]bool{}
	for e, fault := range p.read(text, checkPublishable) {
		if err := check.count(ctx, fault); err != nil {
			return 0, err
		}
		for _, key := range e.Unknown.Keys() {
			if !warned[key] {
				warned[key] = true
				p.Say("warning: data has the unknown key %q (first in a %s); it is sent on, but no reader sees it.",
					key, e.Data.Type())
			}
		}
	}
	return check.good, check.end()
}

// read yields each line's event, or its fault. Only a [*csvimport.RowError] leaves the other lines usable.
func (p Publication) read(text io.Reader, check func(events.Event) error) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		lines, n := bufio.NewScanner(text), 0
		lines.Buffer(nil, 2*events.MaxValueBytes)
		for lines.Scan() {
			n++
			if line := bytes.TrimSpace(lines.Bytes()); len(line) > 0 && !yield(p.parse(line, n, check)) {
				return
			}
		}
		err := lines.Err()
		if errors.Is(err, bufio.ErrTooLong) {
			err = fmt.Errorf("%s:%d: value: larger than the limit of %d KiB; each event needs a line of its own",
				p.File, n+1, events.MaxValueBytes>>10)
		}
		if err != nil {
			yield(events.Event{}, err)
		}
	}
}

func (p Publication) parse(line []byte, n int, check func(events.Event) error) (e events.Event, err error) {
	switch {
	case !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0:
		return e, fmt.Errorf("%s:%d: not UTF-8; name the file's encoding, such as --encoding windows-1252", p.File, n)
	case string(line) == "{" || string(line) == "[":
		return e, fmt.Errorf("%s:%d: the JSON is spread over several lines; "+
			"each line must be one whole event, as from jq -c", p.File, n)
	}
	if err = e.UnmarshalJSON(line); err == nil {
		err = check(e)
	}
	if err == nil {
		return e, nil
	}
	bad := &csvimport.RowError{File: p.File, Line: n, Field: "type", Cause: "not a vessel event"}
	if invalid, ok := errors.AsType[*events.FieldError](err); ok {
		bad.Field, bad.Cause = invalid.Field, invalid.Cause
	}
	if bad.Field == "value" {
		bad.Cause += "; each line must be one whole event"
	}
	return events.Event{}, bad
}

// checkPublishable returns the [*events.FieldError] for which a publisher would refuse the event now, if any.
func checkPublishable(e events.Event) error {
	if _, err := e.MarshalJSON(); err != nil {
		return err
	}
	return e.CheckClock(time.Now())
}
