package csvimport

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// RowError is a fault in one row. The other rows are sound without it.
type RowError struct {
	File  string
	Line  int
	Field string // "row" if no one field is at fault
	Cause string
	// Restricts means that the row restricts a vessel. The [Row] beside the error is then that vessel's hide,
	// or is empty if the row does not show which vessel it means.
	Restricts bool
}

func (e *RowError) Error() string {
	return fmt.Sprintf("%s:%d: %s: %s", e.File, e.Line, e.Field, e.Cause)
}

// Option is a choice that is the caller's to make. Errors carry one, so that
// the caller can name it in its own terms.
type Option string

// The fields of [Options] that errors refer to, and the text's encoding.
const (
	OptionColumns    Option = "columns"
	OptionSet        Option = "set"
	OptionDefaults   Option = "defaults"
	OptionWhere      Option = "where"
	OptionIDKind     Option = "id kind"
	OptionSharedIDs  Option = "shared ids"
	OptionCargo      Option = "cargo"
	OptionZone       Option = "zone"
	OptionDateOrder  Option = "date order"
	OptionAttributes Option = "attributes"
	OptionCorrect    Option = "correct"
	OptionEncoding   Option = "encoding"
)

// OptionError is a fault in an option's own value.
type OptionError struct {
	Option Option
	Cause  string
}

func (e *OptionError) Error() string { return string(e.Option) + ": " + e.Cause }

func badOption(option Option, format string, args ...any) error {
	return &OptionError{Option: option, Cause: fmt.Sprintf(format, args...)}
}

// Remedy is a fault in the file, with the option that would mend it.
type Remedy struct {
	Err    error
	Option Option
	Field  string // for an option that is given by field
}

func (r *Remedy) Error() string { return r.Err.Error() }
func (r *Remedy) Unwrap() error { return r.Err }

// fault is an error that does not know its place in the file yet.
type fault struct {
	field, cause string
	fatal        bool   // it casts doubt on other rows too, so skipping this one is not safe
	restricts    bool   // as in a [RowError]
	remedy       Remedy // with no Err
}

func (f *fault) Error() string { return f.field + ": " + f.cause }

func badRow(field, format string, args ...any) *fault {
	return &fault{field: field, cause: fmt.Sprintf(format, args...)}
}

func badFile(field, format string, args ...any) *fault {
	return &fault{field: field, cause: fmt.Sprintf(format, args...), fatal: true}
}

func (f *fault) needs(option Option) error { return f.needsFor(option, f.field) }

func (f *fault) needsFor(option Option, field string) error {
	f.remedy = Remedy{Option: option, Field: field}
	return f
}

func isFatal(err error) bool {
	f, ok := errors.AsType[*fault](err)
	return err != nil && (!ok || f.fatal)
}

func locate(err error, file string, line int) error {
	f, inLine := errors.AsType[*fault](err)
	_, inOption := errors.AsType[*OptionError](err)
	switch {
	case inOption:
		return err
	case !inLine:
		return fmt.Errorf("%s: %w", file, err)
	case f.fatal:
		err = fmt.Errorf("%s:%d: %w", file, line, err)
	default:
		err = &RowError{File: file, Line: line, Field: f.field, Cause: f.cause, Restricts: f.restricts}
	}
	if f.remedy.Option == "" {
		return err
	}
	return &Remedy{Err: err, Option: f.remedy.Option, Field: f.remedy.Field}
}

// quote makes a cell short and inert enough for a message.
func quote(s string) string {
	const most = 60
	if runes := []rune(s); len(runes) > most {
		return strconv.Quote(string(runes[:most])) + "…"
	}
	return strconv.Quote(s)
}

// list quotes the first of names, for a message.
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
