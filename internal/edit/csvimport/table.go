package csvimport

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/vesselprojector/vessel-projector/events"
)

// table tells a file's data from its titles, headers and empty rows.
type table struct {
	rows          *rows
	converter     *converter
	header        header
	width         int  // the number of cells in most of the first rows
	unnamed       bool // most of those rows have data after the last named column
	timed         bool // some row has a time of day in departed_at
	kept, dropped bool // whether --where has kept any row, and whether it has dropped any
}

// Files that are text, but no CSV. A title or a header may start with a bracket too.
var (
	startsJSON = regexp.MustCompile(`^\s*(?:\{\s*["}]|\[\s*[\[\]{"])`)
	startsXML  = regexp.MustCompile(`^\s*<(?:[?!]|[\w:.-]+(?:\s[^<>]*)?>\s*<)`)
)

// openTable returns a table that is at its first row.
func openTable(r io.Reader, o Options) (*table, error) {
	c, err := newConverter(o)
	if err != nil {
		return nil, err
	}
	input := bufio.NewReader(r)
	t := &table{rows: newRows(input), converter: c}
	switch start, peekErr := input.Peek(1 << 10); {
	case peekErr != nil && !errors.Is(peekErr, io.EOF):
		err = fmt.Errorf("read: %w", peekErr)
	case startsJSON.Match(start):
		err = errors.New("the file is JSON, not CSV")
	case startsXML.Match(start):
		err = errors.New("the file is XML or HTML, not CSV")
	default:
		err = t.open()
	}
	if err != nil {
		return nil, t.locate(err)
	}
	return t, nil
}

func (t *table) locate(err error) error { return locate(err, t.converter.File, t.rows.start) }

// open reads up to and including the header.
func (t *table) open() error {
	r := t.rows
	if err := r.readAhead(headerLines); err != nil {
		return err
	}
	at, separator, err := t.converter.findHeader(r.ahead)
	r.start = at + 1
	if err != nil {
		return err
	}
	titles := r.ahead[:at]
	t.unnamed = true // until the survey, so that no data passes for a title
	r.ahead, r.line, r.separator = r.ahead[at:], at, separator
	names, err := r.next()
	if err != nil {
		return err
	}
	t.header = t.converter.matchHeader(names)
	if t.header.err != nil {
		return t.header.err
	}
	if i := slices.IndexFunc(titles, t.isData); i >= 0 {
		r.start = i + 1
		return badFile("row", "looks like data, but the header comes only on line %d", at+1)
	}
	if err := r.readAhead(headerLines); err != nil {
		return err
	}
	return t.survey()
}

// survey learns from the first rows what holds for the file as a whole.
func (t *table) survey() error {
	idColumn, needUUIDs := t.header.columns[fieldID]
	needUUIDs = needUUIDs && t.converter.IDKind == ""
	widths := map[int]int{}
	var otherID string
	var rows, beyond int
	for sample := preview(t.rows.ahead, t.rows.separator); ; {
		cells, err := sample.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil || isEmpty(cells) {
			continue // next reports the error when it gets there
		}
		widths[len(cells)]++
		if widths[len(cells)] > widths[t.width] {
			t.width = len(cells)
		}
		rows++
		if len(cells) > t.header.named() && !isEmpty(cells[t.header.named():]) {
			beyond++
		}
		if !t.header.keeps(cells) {
			continue
		}
		if i, ok := t.header.columns[fieldDepartedAt]; ok && i < len(cells) {
			w, _ := split(events.Narrow(cells[i]))
			t.timed = t.timed || w.clock.sinceMidnight != 0
		}
		if needUUIDs && idColumn < len(cells) {
			if _, err := vesselID(cells[idColumn], ""); err == nil {
				needUUIDs = false
			} else if otherID == "" {
				otherID = cells[idColumn]
			}
		}
	}
	t.unnamed = 2*beyond > rows
	if needUUIDs && otherID != "" {
		return badFile(fieldID, "the column holds %s, which is not a UUID"+useIDKind, quote(otherID))
	}
	return nil
}

// next returns the next row, or io.EOF. A row that the conditions drop is empty.
func (t *table) next() (Row, error) {
	for {
		cells, err := t.rows.next()
		switch {
		case errors.Is(err, io.EOF) && t.dropped && !t.kept:
			return Row{}, badFlag("--where", "no row of %s matches", t.converter.File)
		case err != nil:
			return Row{}, err
		case slices.ContainsFunc(t.rows.continued, t.isData):
			// Two stray quotes make valid CSV of the rows between them.
			return Row{}, t.rows.swallowed()
		case isEmpty(cells):
			continue
		}
		if h, ok := t.newHeader(cells); ok {
			if h.err != nil {
				return Row{}, h.err
			}
			t.header = h
			continue
		}
		if err := t.checkWidth(cells); err != nil {
			return Row{}, err
		}
		if !t.header.keeps(cells) {
			t.dropped = true
			return Row{}, nil
		}
		t.kept = true
		if err := t.checkTimeOfDay(cells); err != nil {
			return Row{}, err
		}
		return t.converter.convert(cells, t.header)
	}
}

// readableID returns the vessel of the current row, if its id can be read.
func (t *table) readableID() (id events.ID) {
	if column := t.header.columns[fieldID]; column < len(t.rows.cells) {
		id, _ = vesselID(t.rows.cells[column], t.converter.IDKind)
	}
	return id
}

// isData reports whether line alone would be a good row.
func (t *table) isData(line string) bool {
	cells, err := preview([]string{line}, t.rows.separator).next()
	if err != nil || t.checkWidth(cells) != nil || isEmpty(cells) {
		return false
	}
	row, err := t.converter.convert(cells, t.header)
	// A correction that says "none" has only an id, as any title does.
	return err == nil && row.Data != events.DepartureRecorded{Correction: true}
}

// newHeader recognizes the header of the next of several files joined end to
// end, whose columns may be in another order.
func (t *table) newHeader(cells []string) (header, bool) {
	// A cheap test first, because this sees every row.
	likely := false
	for _, field := range fieldsOf[t.converter.Kind] {
		if i, ok := t.header.columns[field]; ok {
			name := t.header.names[i]
			likely = i < len(cells) && fold(cells[i]) == fold(name) ||
				slices.ContainsFunc(cells, func(cell string) bool { return strings.EqualFold(cell, name) })
			break
		}
	}
	if !likely {
		return header{}, false
	}
	h := t.converter.matchHeader(cells)
	id := t.header.columns[fieldID]
	if h.missing != nil && id < len(cells) && fold(cells[id]) == fold(t.header.names[id]) {
		h.err = t.converter.missingColumns(h) // its rows cannot be read by the last header
		return h, true
	}
	// One name alone could be a value that happens to read "ID".
	return h, h.missing == nil && (len(h.columns) > 1 || slices.EqualFunc(cells, t.header.names, strings.EqualFold))
}

// checkWidth refuses a row whose cells may have slid into other columns. It accepts empty cells beyond the header
// only if most rows have them.
func (t *table) checkWidth(cells []string) error {
	n, want := len(cells), len(t.header.names)
	switch {
	case n < t.header.named():
		return badRow("row", "ends after cell %d, but the header has %d", n, t.header.named())
	case n > want && (n != t.width || !isEmpty(cells[want:])):
		return badRow("row", "%d cells, but the header has %d; a cell that holds %q needs quotes",
			n, want, t.rows.separator)
	case !t.unnamed && !isEmpty(cells[t.header.named():]):
		// A spreadsheet pads the header to the width of a row that has slid.
		return badRow("row", "has a cell after the last named column; "+
			"give that column a name, or else a cell that holds %q needs quotes", t.rows.separator)
	}
	return nil
}
