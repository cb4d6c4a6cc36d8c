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
	"strings"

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
	passed    func(counts) // the whole file is good enough to publish
	published func(events.Event, events.Receipt)
}

type counts struct {
	events, skipped int64
	confirmed       *operate.Confirmed // by --wait
}

// also returns the job with one more function to call on each checked event.
func (j job) also(checked func(events.Event)) job {
	first := j.checked
	j.checked = func(e events.Event) {
		if first != nil {
			first(e)
		}
		checked(e)
	}
	return j
}

func openFile(ctx context.Context, a *app, path string) (io.ReadCloser, string, error) {
	if path != "-" {
		file, err := os.Open(path)
		return file, path, err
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

// textFile reads as UTF-8, if its encoding is the one given or marked.
type textFile struct {
	io.Reader
	io.Closer
	name string
}

func openText(ctx context.Context, a *app, path, encoding string) (textFile, error) {
	var decoder transform.Transformer = transform.Nop // keeps bad bytes, to be refused
	if encoding != "" {
		named, err := htmlindex.Get(encoding)
		if err != nil {
			return textFile{}, fmt.Errorf("--encoding: %q is not a name like windows-1252, iso-8859-15 or utf-16le", encoding)
		}
		if named != unicode.UTF8 {
			decoder = named.NewDecoder()
		}
	}
	in, name, err := openFile(ctx, a, path)
	if err != nil {
		return textFile{}, err
	}
	buffered := bufio.NewReader(in)
	if err := refuseBinary(buffered); err != nil {
		in.Close()
		return textFile{}, fmt.Errorf("%s: %w", name, err)
	}
	return textFile{transform.NewReader(buffered, unicode.BOMOverride(decoder)), in, name}, nil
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
		if err = cmp.Or(context.Cause(ctx), err); err != nil {
			return n, fmt.Errorf("%w; nothing was published", err)
		}
		n.events++
		if j.checked != nil {
			j.checked(e)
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

// binaryFormats are the files that people take for text, by their first bytes.
var binaryFormats = []struct{ magic, advice string }{
	{"PK\x03\x04", "a workbook or a zip archive; save the sheet as CSV, or unpack the archive"},
	{"\xd0\xcf\x11\xe0", "a workbook; save the sheet as CSV"},
	{"\x1f\x8b", "compressed with gzip; unpack it first"},
	{"BZh91AY", "compressed with bzip2; unpack it first"},
	{"\xfd7zXZ", "compressed with xz; unpack it first"},
	{"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first"},
	{"7z\xbc\xaf", "a 7z archive; unpack it first"},
	{"%PDF-", "a PDF document; ask for the data as text"},
	{"PAR1\x15", "a Parquet file; export it as text"},
	{"SQLite format 3", "an SQLite database; export it as text"},
}

// refuseBinary looks at the bytes before they are decoded, since some
// encodings can read any bytes at all.
func refuseBinary(r *bufio.Reader) error {
	start, err := r.Peek(16)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	for _, format := range binaryFormats {
		if strings.HasPrefix(string(start), format.magic) {
			return errors.New("the file is " + format.advice)
		}
	}
	return nil
}

// scratchFile is a temporary file that is gone once it is closed.
type scratchFile struct {
	*os.File
	removed bool
}

func newScratchFile() (scratchFile, error) {
	file, err := os.CreateTemp("", "projector-*")
	if err != nil {
		return scratchFile{}, err
	}
	// Where an open file can be removed, even a kill leaves none behind.
	return scratchFile{File: file, removed: os.Remove(file.Name()) == nil}, nil
}

func (f scratchFile) Close() error {
	if !f.removed {
		defer os.Remove(f.Name())
	}
	return f.File.Close()
}
