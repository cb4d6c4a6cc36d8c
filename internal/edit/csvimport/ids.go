package csvimport

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/vesselprojector/vessel-projector/events"
)

// ReadIDs gives add each id of a list. The list has one id a line, or is CSV whose header names the column of ids.
// Lines that start with # are comments. If kind is set, it is the kind of the ids that name none.
//
// It returns how many rows were dead letters with no subject.
func ReadIDs(r io.Reader, file, kind string, add func(text string) error) (noSubject int, err error) {
	list := idList{rows: newRows(r), kind: kind, column: -1, actions: -1}
	for {
		cells, err := list.next()
		if errors.Is(err, io.EOF) {
			return list.noSubject, nil
		}
		for _, cell := range cells {
			if err = list.give(cell, add); err != nil {
				break
			}
		}
		if err != nil {
			return 0, locate(err, file, list.rows.start)
		}
	}
}

type idList struct {
	rows      *rows
	kind      string
	noSubject int
	taken     int  // how many rows have been read, counting a header
	column    int  // the column of ids, or -1 if no header names it
	sparse    bool // it is a list of dead letters, which need not have an id
	actions   int  // the column of actions if it is an import's plan, or -1
}

func (l *idList) give(cell string, add func(string) error) error {
	text, err := cleanCell(fieldID, cell)
	if err != nil {
		return err
	}
	mayBeHeader := l.taken == 1 && !strings.ContainsFunc(text, unicode.IsDigit)
	hint := ""
	if mayBeHeader {
		hint = fmt.Sprintf(`; if line %d is a header, call the column of ids "id"`, l.rows.start)
	}
	if mayBeHeader && l.kind != "" && !strings.Contains(text, ":") && strings.Contains(lettersOf(text), lettersOf(l.kind)) {
		return badRow(fieldID, "%s names the kind of id%s", quote(text), hint)
	}
	err = add(text)
	if invalid, ok := errors.AsType[*events.FieldError](err); ok {
		return badRow(fieldID, "%s%s", invalid.Cause, hint)
	}
	return err
}

var idComment = regexp.MustCompile(`^\s*#(?:\s|$)`) // but #N/A is a lost id

// next returns the ids of the next row, which may have none.
func (l *idList) next() ([]string, error) {
	r := l.rows
	if err := r.readAhead(1); err != nil {
		return nil, err
	}
	if len(r.ahead) == 0 || idComment.MatchString(r.ahead[0]) {
		_, err := r.takeLine()
		return nil, err
	}
	if l.column < 0 {
		r.separator = ","
		if i := strings.IndexAny(r.ahead[0], ",;\t"); i >= 0 {
			r.separator = r.ahead[0][i : i+1]
		}
	}
	cells, err := r.next()
	if err != nil || isEmpty(cells) {
		return nil, err
	}
	l.taken++
	switch {
	case l.taken == 1 && l.readHeader(cells):
		return nil, nil
	case max(l.column, l.actions) >= len(cells):
		return nil, badRow("row", "ends before the column of ids")
	case l.sparse && cells[l.column] == "":
		l.noSubject++
		return nil, nil
	case l.actions >= 0 && cells[l.actions] != "missing":
		return nil, nil
	case l.column >= 0:
		return cells[l.column : l.column+1], nil
	}
	cells = slices.DeleteFunc(cells, func(cell string) bool { return cell == "" })
	if len(cells) > 1 && l.kind != "" {
		// Any text is an id of that kind, so a name or a year would pass for one.
		return nil, badRow("row", `has several cells; give one id a line, or a header that calls their column "id"`)
	}
	return cells, nil
}

// readHeader reports whether the cells are a header that names the column of ids.
func (l *idList) readHeader(cells []string) bool {
	find := func(name string) int {
		return slices.IndexFunc(cells, func(cell string) bool { return lettersOf(cell) == lettersOf(name) })
	}
	names := []string{"uuid", "subject", "id"}
	if l.kind != "" {
		for form := range strings.SplitSeq("%s,%s number,%s no,%s nr,%s n,%s id,no %s,n %s,ship %s,vessel %s", ",") {
			names = append(names, fmt.Sprintf(form, l.kind))
		}
	}
	for _, name := range names {
		if l.column = find(name); l.column >= 0 {
			l.sparse = name == "subject"
			// Of an import's plan, only the vessels that the file lacks are meant.
			if find("detail") >= 0 {
				l.actions = find("action")
			}
			return true
		}
	}
	return false
}

// lettersOf makes "IMO No." and "imo_no" one name.
func lettersOf(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, fold(name))
}
