package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/csvimport"
	"github.com/vesselprojector/vessel-projector/internal/operate"
)

// maxFaults is how many bad rows are reported before giving up on a file.
const maxFaults = 20

// job is a file to publish.
type job struct {
	file    string
	read    func(r io.Reader, name string) iter.Seq2[events.Event, error]
	skipBad bool
	// These are optional.
	checked   func(events.Event)
	published func(events.Event, events.Receipt)
}

type counts struct {
	events, skipped int64
	confirmed       *operate.Confirmed // by --wait
}

func (j job) open(ctx context.Context, a *app) (io.ReadCloser, string, error) {
	if j.file != "-" {
		file, err := os.Open(j.file)
		return file, j.file, err
	}
	// Through a pipe, so that Ctrl-C ends a wait for input.
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(context.Cause(ctx)) })
	go func() {
		_, err := io.Copy(w, a.in)
		w.CloseWithError(err)
	}()
	return r, "stdin", nil
}

// check reads the whole of a job's file, and writes its events to spool, one a
// line. So a file of any size, or a pipe, is published whole or not at all.
func (j job) check(ctx context.Context, a *app, encoding string, spool io.Writer) (n counts, err error) {
	var decoder transform.Transformer = transform.Nop // keeps bad bytes, to be refused
	if encoding != "" {
		named, err := htmlindex.Get(encoding)
		if err != nil {
			return n, fmt.Errorf("--encoding: %q is not a name like windows-1252, iso-8859-15 or utf-16le", encoding)
		}
		if named != unicode.UTF8 {
			decoder = named.NewDecoder()
		}
	}
	in, name, err := j.open(ctx, a)
	if err != nil {
		return n, err
	}
	defer in.Close()

	bar, out := a.progress(), bufio.NewWriter(spool)
	defer bar.clear()
	for e, err := range j.read(transform.NewReader(in, unicode.BOMOverride(decoder)), name) {
		if _, inRow := errors.AsType[*csvimport.RowError](err); inRow {
			bar.clear()
			a.say("%v", err)
			if n.skipped++; !j.skipBad && n.skipped == maxFaults {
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
		if err = cmp.Or(context.Cause(ctx), err); err != nil {
			return n, fmt.Errorf("%w; nothing was published", err)
		}
		if n.events++; j.checked != nil {
			j.checked(e)
		}
		bar.update("checking "+printable(name), n.events, 0)
	}
	if n.skipped > 0 && (!j.skipBad || n.events == 0) {
		return n, fmt.Errorf("%d of %d lines are bad; nothing was published", n.skipped, n.skipped+n.events)
	}
	if n.events == 0 {
		a.say("warning: %s holds no events", name)
	}
	return n, out.Flush()
}
