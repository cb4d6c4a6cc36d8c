package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/csvimport"
	"github.com/vesselprojector/vessel-projector/internal/edit"
)

// sendBytes is how much of a file is published by one call.
const sendBytes = 2 << 20

// maxFaults is how many bad rows are reported before giving up on a file.
const maxFaults = 20

// job is a file to publish.
type job struct {
	file    string
	read    func(r io.Reader, name string) iter.Seq2[events.Event, error]
	skipBad bool
	// These are optional.
	checked   []func(events.Event)
	passed    func(counts) // the whole file is good enough to publish
	published func(events.Event, events.Receipt)
}

type counts struct {
	events, skipped int64
	confirmed       *edit.Confirmed // by --wait
}

// check reads the whole of a job's file, and writes its events to spool, one a
// line. So a file of any size, or a pipe, is published whole or not at all.
func (j job) check(ctx context.Context, a *app, encoding string, spool io.Writer) (n counts, err error) {
	in, err := openText(ctx, a, j.file, encoding)
	if err != nil {
		return n, fmt.Errorf("%w; nothing was published", err)
	}
	defer in.Close()

	bar, out := a.progress(), bufio.NewWriter(spool)
	defer bar.clear()
	for e, err := range j.read(in, in.name) {
		if _, inRow := errors.AsType[*csvimport.RowError](err); inRow {
			bar.clear()
			a.say("%v", err)
			n.skipped++
			if !j.skipBad && n.skipped == maxFaults {
				return n, fmt.Errorf("gave up after %d bad lines; nothing was published", maxFaults)
			}
			continue
		}
		var line []byte
		if err == nil {
			line, err = e.MarshalJSON()
		}
		if err == nil {
			_, err = out.Write(append(line, '\n'))
		}
		if err := cmp.Or(context.Cause(ctx), err); err != nil {
			return n, fmt.Errorf("%w; nothing was published", err)
		}
		n.events++
		for _, visit := range j.checked {
			visit(e)
		}
		bar.update("checking "+printable(in.name), n.events, 0)
	}
	if n.skipped > 0 && (!j.skipBad || n.events == 0) {
		return n, fmt.Errorf("bad lines: %d; correct them, as nothing was published", n.skipped)
	}
	if n.events == 0 {
		a.say("warning: %s holds no events", in.name)
	}
	if j.passed != nil {
		bar.clear()
		j.passed(n)
	}
	return n, out.Flush()
}

func (j job) publish(ctx context.Context, a *app, lines *bufio.Scanner, total int64, sent func(events.Receipt)) error {
	publisher, err := a.publisher(ctx, time.Now)
	if err != nil {
		return err
	}
	defer publisher.Close()
	bar := a.progress()
	defer bar.clear()
	for done := int64(0); ; {
		var batch []events.Event
		for size := 0; size < sendBytes && lines.Scan(); size += len(lines.Bytes()) {
			var e events.Event
			if err := e.UnmarshalJSON(lines.Bytes()); err != nil {
				return err
			}
			batch = append(batch, e)
		}
		if len(batch) == 0 {
			return lines.Err()
		}
		receipts, err := publisher.Publish(ctx, batch...)
		if err != nil {
			return fmt.Errorf("stopped after %d of %d events, and it is safe to publish them all again: %w", done, total, err)
		}
		for i, r := range receipts {
			sent(r)
			if j.published != nil {
				j.published(batch[i], r)
			}
		}
		done += int64(len(batch))
		bar.update("publishing", done, total)
	}
}
