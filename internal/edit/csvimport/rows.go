package csvimport

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxRowBytes bounds what a runaway line or an unclosed quote can hold in memory.
const maxRowBytes = 256 << 10

// rows splits text into cells. Package encoding/csv would not do. It has no limit on a row's size, and accepts
// neither a lone CR as a line end nor spaces after a quote. It allows a quote inside a cell only in a mode in which
// an unclosed quote swallows the file.
type rows struct {
	input     *bufio.Scanner // nil in a copy made by preview
	ahead     []string       // lines read from input but not yet split
	separator string
	line      int      // number of the last line taken
	start     int      // number of the current row's first line
	first     string   // that line
	continued []string // the current row's other lines
	cells     []string
}

func newRows(r io.Reader) *rows {
	input := bufio.NewScanner(r)
	input.Buffer(make([]byte, 64<<10), maxRowBytes)
	input.Split(scanLine)
	return &rows{input: input}
}

// scanLine ends a line at LF, CRLF or CR.
func scanLine(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexAny(data, "\r\n")
	switch {
	case end < 0 && atEOF && len(data) > 0:
		return len(data), data, nil
	case end < 0, data[end] == '\r' && end+1 == len(data) && !atEOF:
		return 0, nil, nil
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end], nil
	}
	return end + 1, data[:end], nil
}

// readAhead makes the next n lines, or all that are left, available to preview.
func (r *rows) readAhead(n int) error {
	for r.input != nil && len(r.ahead) < n {
		more := r.input.Scan()
		line, number := r.input.Text(), r.line+len(r.ahead)+1
		var err error
		switch {
		case errors.Is(r.input.Err(), bufio.ErrTooLong):
			err = badFile("row", "longer than the limit of %d KiB", maxRowBytes>>10)
		case r.input.Err() != nil:
			return fmt.Errorf("read: %w", r.input.Err())
		case !more:
			return nil
		case !utf8.ValidString(line), number == 1 && strings.Contains(line, "\x00"):
			err = badFile("file", "not UTF-8; name its encoding with --encoding, such as windows-1252 or utf-16le")
		}
		if err != nil {
			r.start = number
			return err
		}
		// Files joined end to end have a byte-order mark at each seam.
		r.ahead = append(r.ahead, strings.TrimPrefix(line, "\ufeff"))
	}
	return nil
}

// preview returns rows that split lines without using up any input.
func preview(lines []string, separator string) *rows {
	return &rows{ahead: lines, separator: separator}
}

func (r *rows) takeLine() (string, error) {
	if err := r.readAhead(1); err != nil {
		return "", err
	}
	if len(r.ahead) == 0 {
		return "", io.EOF
	}
	line := r.ahead[0]
	r.ahead = r.ahead[1:]
	r.line++
	return line, nil
}

// next returns a row's cells, trimmed and valid until the next call, or io.EOF.
func (r *rows) next() ([]string, error) {
	rest, err := r.takeLine()
	if err != nil {
		return nil, err
	}
	r.start, r.first = r.line, rest
	r.cells, r.continued = r.cells[:0], r.continued[:0]
	room := maxRowBytes - len(rest)
	for more := true; more; {
		var cell string
		if inside, ok := strings.CutPrefix(strings.TrimLeft(rest, " "), `"`); ok {
			if cell, rest, err = r.quoted(inside, &room); err != nil {
				return nil, err
			}
			var after string
			after, rest, more = strings.Cut(rest, r.separator)
			if trim(after) != "" {
				return nil, r.textAfterQuote()
			}
		} else {
			cell, rest, more = strings.Cut(rest, r.separator)
		}
		r.cells = append(r.cells, trim(cell))
	}
	return r.cells, nil
}

// quoted reads up to the closing quote, taking more lines while there is room.
func (r *rows) quoted(text string, room *int) (cell, rest string, err error) {
	var b strings.Builder
	for {
		part, after, found := strings.Cut(text, `"`)
		b.WriteString(part)
		if found {
			var doubled bool
			text, doubled = strings.CutPrefix(after, `"`)
			if !doubled {
				return b.String(), after, nil
			}
			b.WriteByte('"')
			continue
		}
		text, err = r.takeLine()
		if errors.Is(err, io.EOF) {
			return "", "", badFile("row", "a quote is never closed")
		} else if err != nil {
			return "", "", err
		}
		*room -= len(text) + 1
		if *room < 0 {
			return "", "", badFile("row", "a quote is not closed within the limit of %d KiB", maxRowBytes>>10)
		}
		r.continued = append(r.continued, text)
		b.WriteByte('\n')
	}
}

func (r *rows) textAfterQuote() error {
	if r.line > r.start {
		return r.swallowed()
	}
	return badRow("row", `text follows a closing quote; inside quotes, write " as ""`)
}

func (r *rows) swallowed() error {
	return badFile("row", "a quote is not closed, and takes in the rows up to line %d", r.line)
}

// trim also drops the invisible characters that come along with pasted text.
func trim(s string) string {
	return strings.TrimFunc(s, func(r rune) bool {
		return unicode.IsSpace(r) || r >= utf8.RuneSelf && unicode.Is(unicode.Cf, r)
	})
}

func isEmpty(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
}
