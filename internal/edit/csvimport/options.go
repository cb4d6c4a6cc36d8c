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

// fieldsOf lists the fields of each kind of file. The id comes first.
var fieldsOf = map[Kind][]string{
	Vessels:    {fieldID, fieldName, fieldCategory, fieldCenter, fieldVisibility},
	Departures: {fieldID, fieldPort, fieldDepartedAt, fieldDepartedTime},
}

// Options say how to read a file.
type Options struct {
	Kind       Kind
	File       string              // the file's name, for messages
	Columns    map[string]string   // field to header, where that is not the field's name
	Set        map[string]string   // field to the value that it has in every row
	Defaults   map[string]string   // field to the value of its empty cells
	Where      map[string][]string // header to values; a row is read only if it has a listed value under each
	IDKind     string              // if set, ids go through [events.NewID]
	SharedIDs  map[uuid.UUID]bool  // vessels whose rows are bad, from [FindSharedIDs]
	Cargo      string              // categories that this expression matches become "cargo"
	Zone       string              // for times that have none: an IANA name, or an offset
	DateOrder  string              // "dmy" or "mdy", for dates that do not start with the year
	Attributes map[string]string   // an attribute's key to its header
	Correct    bool                // the departures are corrections
	Now        time.Time           // no departure may be much later; zero means this machine's time
}

// gives reports whether a flag names field.
func (o Options) gives(field string) bool {
	return o.Columns[field] != "" || o.Set[field] != "" || o.Defaults[field] != ""
}

func newConverter(o Options) (*converter, error) {
	if err := o.checkFields(); err != nil {
		return nil, err
	}
	if o.Kind == Departures && len(o.Attributes) > 0 {
		return nil, badFlag("--attribute", "only for vessels")
	}
	if o.Kind == Vessels && o.Correct {
		return nil, badFlag("--correct", "only for departures; to correct vessels, import them again")
	}
	if o.IDKind != "" && strings.TrimSpace(o.IDKind) == "" {
		return nil, badFlag("--id-kind", "blank")
	}
	o.Now = cmp.Or(o.Now, time.Now())
	c := &converter{Options: o}
	var err error
	if o.Cargo != "" {
		if c.cargo, err = regexp.Compile("(?i)" + norm.NFC.String(o.Cargo)); err != nil {
			return nil, badFlag("--cargo", "%v", err)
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
	byFlag := map[string]map[string]string{"--column": o.Columns, "--set": o.Set, "--default": o.Defaults}
	for _, flag := range slices.Sorted(maps.Keys(byFlag)) {
		given := byFlag[flag]
		for _, field := range slices.Sorted(maps.Keys(given)) {
			switch {
			case !slices.Contains(fields, field):
				return badFlag(flag, "%s have no field %q, only %s", o.Kind, field, strings.Join(fields, ", "))
			case trim(given[field]) == "":
				return badFlag(flag, "nothing follows %s=", field)
			case field == fieldID && flag != "--column":
				return badFlag(flag, "one id for many rows would make them one vessel; "+
					"each needs its own, from a column")
			case flag != "--set" && o.Set[field] != "":
				return badFlag(flag, "%s is also set for every row; drop one of the two", field)
			}
		}
	}
	return nil
}
