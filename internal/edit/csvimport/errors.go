package csvimport

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// RowError is a fault in one row. The other rows are sound without it.
type RowError struct {
	File      string
	Line      int
	Field     string // "row" if no one field is at fault
	Cause     string
	Restricts Restriction
}

func (e *RowError) Error() string {
	return fmt.Sprintf("%s:%d: %s: %s", e.File, e.Line, e.Field, e.Cause)
}

// badRow returns a [*RowError]. Its file and line are left for locate to fill in.
func badRow(field, format string, args ...any) error {
	return &RowError{Field: field, Cause: fmt.Sprintf(format, args...)}
}

// fileError is a fault in one row that casts doubt on other rows too, so it is not safe to skip that row.
type fileError struct{ RowError }

func badFile(field, format string, args ...any) error {
	return &fileError{RowError{Field: field, Cause: fmt.Sprintf(format, args...)}}
}

// flagError is a fault in a flag's own value.
type flagError struct{ error }

func badFlag(flag, format string, args ...any) error {
	return flagError{fmt.Errorf(flag+": "+format, args...)}
}

// locate adds the file and the line to an error.
func locate(err error, file string, line int) error {
	if e, ok := errors.AsType[*RowError](err); ok {
		e.File, e.Line = file, line
	} else if e, ok := errors.AsType[*fileError](err); ok {
		e.File, e.Line = file, line
	} else if _, ok := errors.AsType[flagError](err); !ok {
		return fmt.Errorf("%s: %w", file, err)
	}
	return err
}

// quote makes a cell short and inert enough for a message.
func quote(s string) string {
	const most = 60
	if runes := []rune(s); len(runes) > most {
		return strconv.Quote(string(runes[:most])) + "…"
	}
	return strconv.Quote(s)
}

// list quotes the first few names, for a message.
func list(names []string) string {
	const most = 20
	var quoted []string
	for _, name := range names[:min(most, len(names))] {
		quoted = append(quoted, quote(name))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(quoted, ", ")
}
