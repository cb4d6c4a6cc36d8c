package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func openFile(ctx context.Context, a *app, path string) (io.ReadCloser, string, error) {
	if path != "-" {
		file, err := os.Open(path)
		return file, path, err
	}
	// Standard input is read through a pipe, so that Ctrl-C ends a wait for input.
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(context.Cause(ctx)) })
	go func() {
		_, err := io.Copy(w, a.in)
		w.CloseWithError(err)
	}()
	return r, "stdin", nil
}

// textFile yields UTF-8, decoded as --encoding or a byte-order mark says.
type textFile struct {
	io.Reader
	io.Closer
	name string
}

func openText(ctx context.Context, a *app, path, encodingName string) (textFile, error) {
	var decoder transform.Transformer = transform.Nop // keeps bad bytes, so that the parser refuses them
	if encodingName != "" {
		named, err := htmlindex.Get(encodingName)
		if err != nil {
			return textFile{}, fmt.Errorf("--encoding: %q is not a name like windows-1252, iso-8859-15 or utf-16le",
				encodingName)
		}
		switch name, _ := htmlindex.Name(named); name {
		case "utf-8":
		case "utf-16le", "utf-16be":
			decoder = named.NewDecoder()
		default:
			decoder = transform.Chain(&notUTF8{}, named.NewDecoder())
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

// notUTF8 passes text on, and fails at its end if it was valid UTF-8 with characters
// beyond ASCII. Reading that in a one-byte encoding would garble it with no error.
type notUTF8 struct{ invalid, beyondASCII bool }

func (c *notUTF8) Reset() { *c = notUTF8{} }

func (c *notUTF8) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	if !c.invalid {
		written, read, err = encoding.UTF8Validator.Transform(dst, src, atEOF)
		c.beyondASCII = c.beyondASCII || utf8.RuneCount(src[:read]) < read
		c.invalid = errors.Is(err, encoding.ErrInvalidUTF8)
	}
	switch {
	case c.invalid:
		return transform.Nop.Transform(dst, src, atEOF)
	case err == nil && atEOF && c.beyondASCII:
		err = errors.New("the file is UTF-8, which another encoding would garble; leave out --encoding")
	}
	return written, read, err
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
