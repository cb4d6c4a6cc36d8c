package csvimport

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
)

// ID is a vessel, and what a person called it.
type ID struct {
	Text string
	UUID uuid.UUID
}

// withKind matches KIND:VALUE. A kind starts with a letter, so 12:30 is no id.
var withKind = regexp.MustCompile(`^(\pL[^:]*):(.*)$`)

// ParseID reads a UUID, or KIND:VALUE as an import with that [Options.IDKind]
// reads VALUE. Text that is neither is of the default kind, if there is one.
func ParseID(text, defaultKind string) (ID, error) {
	id, err := parseID(text, defaultKind)
	if f, ok := errors.AsType[*fault](err); ok {
		err = &events.FieldError{Field: fieldID, Cause: f.cause}
	}
	return id, err
}

func parseID(text, defaultKind string) (ID, error) {
	text, err := cleanCell(fieldID, trim(text))
	if err != nil {
		return ID{}, err
	}
	id, err := parseUUID(strings.TrimPrefix(text, "urn:uuid:"))
	switch parts := withKind.FindStringSubmatch(text); {
	case err == nil:
	case parts != nil:
		id, err = subject(trim(parts[2]), parts[1])
	case defaultKind != "":
		id, err = subject(text, defaultKind)
	default:
		err = badRow(fieldID, "%s is not a UUID, nor KIND:VALUE like imo:9074729", quote(text))
	}
	if invalid, ok := errors.AsType[*events.FieldError](err); ok {
		err = badRow(fieldID, "%s", invalid.Cause)
	}
	return ID{text, id}, err
}

// ReadIDs reads a list of what [ParseID] reads: plain, or as CSV whose header
// names the column. Lines that start with # are comments.
func ReadIDs(r io.Reader, file, defaultKind string) (ids []ID, err error) {
	list := idList{rows: newRows(r), defaultKind: defaultKind, column: -1}
	for {
		cells, err := list.next()
		if errors.Is(err, io.EOF) {
			return ids, nil
		}
		if err != nil {
			return nil, locate(err, file, list.rows.start)
		}
		for _, cell := range cells {
			id, err := parseID(cell, defaultKind)
			if err != nil {
				return nil, locate(err, file, list.rows.start)
			}
			ids = append(ids, id)
		}
	}
}

type idList struct {
	rows        *rows
	defaultKind string
	begun       bool
	column      int // that the header names, or -1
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
	if !l.begun {
		l.begun = true
		l.column = l.findColumn(cells)
		if l.column >= 0 {
			return nil, nil
		}
	}
	switch {
	case l.column >= len(cells):
		return nil, badRow("row", "ends before the column of ids")
	case l.column >= 0:
		return cells[l.column : l.column+1], nil
	}
	cells = slices.DeleteFunc(cells, func(cell string) bool { return cell == "" })
	if len(cells) > 1 && l.defaultKind != "" {
		// Any text is an id of that kind, so a name or a year would pass for one.
		return nil, badRow("row", `has several cells; give one id a line, or a header that calls their column "id"`)
	}
	return cells, nil
}

func (l *idList) findColumn(header []string) int {
	names := []string{"uuid", "id"}
	if l.defaultKind != "" {
		names = append(names, l.defaultKind, l.defaultKind+" number")
	}
	for _, name := range names {
		if i := slices.IndexFunc(header, func(cell string) bool { return fold(cell) == fold(name) }); i >= 0 {
			return i
		}
	}
	return -1
}
