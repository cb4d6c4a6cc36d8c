package csvimport

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"golang.org/x/text/unicode/norm"

	"github.com/vesselprojector/vessel-projector/events"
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
	// fieldDepartedTime is the time of day, where departed_at is only the date.
	fieldDepartedTime = "departed_time"
)

var fieldsOf = map[Kind][]string{
	Vessels:    {fieldID, fieldName, fieldCategory, fieldCenter, fieldVisibility},
	Departures: {fieldID, fieldPort, fieldDepartedAt, fieldDepartedTime},
}

// DefaultAsOf returns the time of the Created events of an import that is run
// now. It maps the years 2025 to 2100 onto the last days of January 2000, so an
// import follows an earlier one, on whatever partition, and no live event.
//
// The first twenty days are left to imports that were dated by hand.
func DefaultAsOf(now time.Time) time.Time {
	const slower = 2500 // imports 2.5 ms apart differ by the microsecond that a time keeps
	first := time.Date(2000, time.January, 21, 0, 0, 0, 0, time.UTC)
	elapsed := now.Sub(time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC))
	return first.Add(max(0, elapsed) / slower).Truncate(time.Microsecond)
}

// AfterImports follows every [DefaultAsOf].
var AfterImports = time.Date(2000, time.February, 1, 0, 0, 0, 0, time.UTC)

// Options say how to read a file.
type Options struct {
	Kind      Kind
	File      string              // the file's name, for messages
	Columns   map[string]string   // field to header, where that is not the field's name
	Set       map[string]string   // field to the value that it has in every row
	Defaults  map[string]string   // field to the value of its empty cells
	Where     map[string][]string // header to values: only rows that have one, under each header, are read
	IDKind    string              // if set, ids go through [events.VesselID]
	SharedIDs map[uuid.UUID]bool  // vessels whose rows are bad, from [FindSharedIDs]
	Cargo     string              // categories that this expression matches become "cargo"
	Zone      string              // for times that have none: an IANA name, or an offset
	DateOrder string              // "dmy" or "mdy", for dates that do not start with the year
	AsOf      time.Time           // the time of Created events; zero means [DefaultAsOf]
	// CorrectedAt, if set, makes the departures corrections, and is their events' time.
	CorrectedAt time.Time
	// Check, if set, has the last word on each event, just as it will be yielded.
	Check func(events.Event) error
}

func (o Options) corrects() bool { return !o.CorrectedAt.IsZero() }

// gives reports whether an option names field.
func (o Options) gives(field string) bool {
	return o.Columns[field] != "" || o.Set[field] != "" || o.Defaults[field] != ""
}

func newConverter(o Options) (*converter, error) {
	if err := o.checkFields(); err != nil {
		return nil, err
	}
	if o.Kind == Departures && !o.AsOf.IsZero() {
		return nil, badOption(OptionAsOf, "only for vessels; a departure's time is its departed_at")
	}
	if o.Kind == Vessels && o.corrects() {
		return nil, badOption(OptionCorrect, "only for departures; to correct vessels, import them again")
	}
	if o.IDKind != "" && strings.TrimSpace(o.IDKind) == "" {
		return nil, badOption(OptionIDKind, "blank")
	}
	o.AsOf = cmp.Or(o.AsOf, DefaultAsOf(time.Now()))
	c := &converter{Options: o}
	var err error
	if o.Cargo != "" {
		if c.cargo, err = regexp.Compile("(?i)" + norm.NFC.String(o.Cargo)); err != nil {
			return nil, badOption(OptionCargo, "%v", err)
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
	byOption := map[Option]map[string]string{OptionColumns: o.Columns, OptionSet: o.Set, OptionDefaults: o.Defaults}
	for _, option := range slices.Sorted(maps.Keys(byOption)) {
		given := byOption[option]
		for _, field := range slices.Sorted(maps.Keys(given)) {
			switch {
			case !slices.Contains(fields, field):
				return badOption(option, "%s have no field %q, only %s", o.Kind, field, strings.Join(fields, ", "))
			case trim(given[field]) == "":
				return badOption(option, "nothing follows %s=", field)
			case field == fieldID && option != OptionColumns:
				return badOption(option, "one id for many rows would make them one vessel; each needs its own, from a column")
			case option != OptionSet && o.Set[field] != "":
				return badOption(option, "%s is also set for every row; drop one of the two", field)
			}
		}
	}
	return nil
}
