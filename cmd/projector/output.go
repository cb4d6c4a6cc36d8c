package main

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
)

// printer writes results in the format of --output. It keeps the first error
// for flush.
type printer struct {
	*bufio.Writer
	format  string
	table   *tabwriter.Writer
	columns []string
	rows    int
	err     error
	// spreadsheet is set for CSV that has a byte-order mark, and text that cannot be taken for a number.
	spreadsheet bool
}

// alignedRows is how many rows of a table are held back to be aligned together.
const alignedRows = 20_000

func newPrinter(w io.Writer, format string) *printer {
	buffer := bufio.NewWriter(w)
	p := &printer{Writer: buffer, format: format, table: tabwriter.NewWriter(buffer, 0, 0, 2, ' ', 0)}
	if format == "spreadsheet" {
		p.format, p.spreadsheet = "csv", true
	}
	return p
}

// begin starts a list. Its header waits for the first row or for end, so that
// a read that fails prints nothing.
func (p *printer) begin(columns ...string) { p.columns, p.rows = columns, 0 }

// end finishes a list, which has a header even if it is empty.
func (p *printer) end() {
	p.header()
	p.keep(p.table.Flush())
}

func (p *printer) header() {
	if p.rows > 0 || p.format == "json" {
		return
	}
	if p.spreadsheet {
		fmt.Fprint(p, "\ufeff") // without it, Excel does not read the file as UTF-8
	}
	names := make([]any, len(p.columns))
	for i, name := range p.columns {
		if p.format == "table" {
			name = strings.ToUpper(name)
		}
		names[i] = name
	}
	p.line(names)
}

// row prints a value for each column; nil is null.
func (p *printer) row(values ...any) {
	p.header()
	p.rows++
	p.line(values)
	if p.rows%alignedRows == 0 {
		p.keep(p.table.Flush())
	}
}

func (p *printer) line(values []any) {
	cells := make([]string, len(values))
	for i, value := range values {
		switch p.format {
		case "table":
			cells[i] = cmp.Or(cell(value), "-")
		case "csv":
			cells[i] = p.csvCell(value)
		default:
			cells[i] = `"` + p.columns[i] + `":` + p.encode(value)
		}
	}
	switch p.format {
	case "table":
		fmt.Fprintln(p.table, strings.Join(cells, "\t"))
	case "csv":
		p.keep(csv.NewWriter(p.Writer).Write(cells)) // the CSV writer writes straight into our buffer
	default:
		fmt.Fprintln(p, "{"+strings.Join(cells, ",")+"}")
	}
}

func (p *printer) csvCell(value any) string {
	text := cell(value)
	_, isText := value.(string)
	if isHeader := p.rows == 0; p.spreadsheet && isText && !isHeader && looksLikeValue.MatchString(text) {
		return `="` + text + `"`
	}
	return defuse(text)
}

// looksLikeValue finds text that a spreadsheet would turn into a number, a date or a truth value. It is written as a
// formula of one string, such as ="007". So it must hold nothing that could end that string or its cell, and keep
// within Excel's limit on such a string.
var looksLikeValue = regexp.MustCompile(`^(?i:true|false|(?:[-+(.,$€£]{0,3}|` + month + `)\d[^";]{0,200})$`)

const month = `(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}[-/. ]?`

// field is a named part of a single result.
type field struct {
	name  string
	value any
}

// result prints a single result: in a table, one field a line.
func (p *printer) result(fields ...field) {
	if p.format == "table" {
		for _, f := range fields {
			fmt.Fprintf(p.table, "%s\t%s\n", f.name, cmp.Or(cell(f.value), "-"))
		}
		p.keep(p.table.Flush())
		return
	}
	names, values := make([]string, len(fields)), make([]any, len(fields))
	for i, f := range fields {
		names[i], values[i] = f.name, f.value
	}
	p.begin(names...)
	p.row(values...)
}

func (p *printer) encode(value any) string {
	b, err := json.Marshal(value)
	p.keep(err)
	return printable(string(b))
}

func (p *printer) keep(err error) { p.err = cmp.Or(p.err, err) }

func (p *printer) flush() error { return cmp.Or(p.table.Flush(), p.Flush(), p.err) }

func cell(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case time.Time:
		return v.Format(time.RFC3339Nano)
	}
	return printable(fmt.Sprint(value))
}

// orNull makes a zero value null.
func orNull[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}

// formula finds what a spreadsheet would compute: at the start of a cell, or
// after a semicolon, which is where cells start in many locales. A formula that already has an
// apostrophe gets another, so that an import can always remove exactly one.
var formula = regexp.MustCompile(`(^|;)('*[\s"]*[=+\-@])`)

// defuse puts an apostrophe before each formula, so that a spreadsheet shows it as text.
func defuse(s string) string { return formula.ReplaceAllString(s, "$1'$2") }

// printable spells out the characters that would steer a terminal. The
// spelling is JSON's, so JSON stays JSON.
func printable(s string) string {
	steers := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) }
	s = strings.ToValidUTF8(s, "\uFFFD")
	if !strings.ContainsFunc(s, steers) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		if steers(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
