package csvimport

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Kind says what a file's rows are.
type Kind string

// The two kinds of file.
const (
	Vessels    Kind = "vessels"
	Departures Kind = "departures"
)

const (
	fieldID         = "id"
	fieldName       = "name"
	fieldCategory   = "category"
	fieldCenter     = "creation_center"
	fieldVisibility = "visibility"
	fieldPort       = "port"
	fieldDepartedAt = "departed_at"
)

var fieldsOf = map[Kind][]string{
	Vessels:    {fieldID, fieldName, fieldCategory, fieldCenter, fieldVisibility},
	Departures: {fieldID, fieldPort, fieldDepartedAt},
}

// defaultAsOf is before any live event, so that an import never undoes one.
var defaultAsOf = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// Options are the flags of "projector import".
type Options struct {
	Kind      Kind
	File      string            // the file's name, for messages
	Columns   map[string]string // field to header, where that is not the field's name
	Set       map[string]string // field to the value that it has in every row
	IDKind    string            // if set, a vessel's UUID is version 5 of IDKind:id
	Cargo     string            // categories that this expression matches become "cargo"
	Zone      string            // for times that have none: an IANA name, or an offset
	DateOrder string            // "dmy" or "mdy", for dates that do not start with the year
	AsOf      time.Time         // the time of Created events; zero means the start of 2000
	Now       time.Time         // events may not lie after it; zero means the clock
}

func newConverter(o Options) (*converter, error) {
	if err := o.checkFields(); err != nil {
		return nil, err
	}
	if o.Kind == Departures && !o.AsOf.IsZero() {
		return nil, errors.New("--as-of is for vessels; a departure's time is its departed_at")
	}
	o.AsOf, o.Now = cmp.Or(o.AsOf, defaultAsOf), cmp.Or(o.Now, time.Now())
	c := &converter{Options: o}
	var err error
	if o.Cargo != "" {
		if c.cargo, err = regexp.Compile("(?i)" + o.Cargo); err != nil {
			return nil, fmt.Errorf("--cargo: %w", err)
		}
	}
	c.calendar, err = newCalendar(o.Zone, o.DateOrder)
	return c, err
}

func (o Options) checkFields() error {
	fields, ok := fieldsOf[o.Kind]
	if !ok {
		return fmt.Errorf("%q is neither %s nor %s", o.Kind, Vessels, Departures)
	}
	given := slices.AppendSeq(slices.Collect(maps.Keys(o.Columns)), maps.Keys(o.Set))
	slices.Sort(given)
	for i, field := range given {
		switch {
		case !slices.Contains(fields, field):
			return fmt.Errorf("--column, --set: %s have no field %q, only %s", o.Kind, field, strings.Join(fields, ", "))
		case i > 0 && given[i-1] == field:
			return fmt.Errorf("%s has both --column and --set; drop one", field)
		case strings.TrimSpace(o.Columns[field]+o.Set[field]) == "":
			return fmt.Errorf("--column, --set: nothing follows %s=", field)
		}
	}
	return nil
}
