package csvimport

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/vesselprojector/vessel-projector/events"
)

// headerLines is how far down the header may be.
const headerLines = 100

// header says where in a row the fields are.
type header struct {
	names      []string
	columns    map[string]int   // by field
	missing    []string         // fields that need a column and have none
	where      map[int][]string // by column, the values that --where accepts
	attributes []attributeColumn
	overruled  []int // the columns of visibility, if --set overrules them
	export     bool
	err        error // why the header cannot be used, even if it has every field
}

// columnName returns the header that field is read from.
func (o Options) columnName(field string) string { return cmp.Or(trim(o.Columns[field]), field) }

// matchHeader looks for the fields among names.
func (o Options) matchHeader(names []string) header {
	h := header{names: slices.Clone(names), columns: map[string]int{}, export: isExport(names)}
	h.where, h.err = o.conditions(names)
	if h.err == nil {
		h.attributes, h.err = o.attributeColumns(h)
	}
	if o.Set[fieldVisibility] != "" {
		h.overruled = findColumn(names, fieldVisibility)
	}
	for _, field := range fieldsOf[o.Kind] {
		if o.Set[field] != "" || field == fieldDepartedTime && !o.gives(field) {
			continue
		}
		found := findColumn(names, o.columnName(field))
		if field == fieldID && !o.gives(field) && o.IDKind == "" && (found == nil || h.export) {
			found = findColumn(names, exportID)
		}
		if len(found) > 0 {
			h.columns[field] = found[0]
		}
		if len(found) > 1 {
			h.err = errSameName(field, names, found)
		}
		if len(found) == 0 && (field != fieldVisibility || o.gives(field)) {
			h.missing = append(h.missing, field)
		}
	}
	return h
}

// findColumn returns where want is among names. It tries the exact name first, then any case, then any spacing.
func findColumn(names []string, want string) (found []int) {
	for _, form := range []func(string) string{norm.NFC.String, strings.ToLower, fold} {
		wanted := form(want)
		for i, name := range names {
			if name != "" && form(name) == wanted {
				found = append(found, i)
			}
		}
		if found != nil {
			break
		}
	}
	return found
}

// findOneColumn returns the column that a flag names.
func findOneColumn(names []string, want string, flag string) (int, error) {
	found := findColumn(names, trim(want))
	switch {
	case len(found) == 0:
		return 0, badFlag(flag, "no column named %s among %s", quote(want), list(names))
	case len(found) > 1:
		return 0, errSameName("header", names, found)
	}
	return found[0], nil
}

func errSameName(field string, names []string, found []int) error {
	return badFile(field, "columns %d and %d are both named %s; rename one",
		found[0]+1, found[1]+1, quote(names[found[0]]))
}

// fold makes "Creation Center", "creationCenter" and "creation_center" one name.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(name))
}

// findHeader returns the first line that names every field, trying each
// separator. The lines above it are titles.
func (o Options) findHeader(lines []string) (at int, separator string, err error) {
	separators := []string{",", ";", "\t"}
	if len(lines) > 0 {
		// Excel's hint, which may name a separator of its own.
		if hint, ok := strings.CutPrefix(strings.Trim(lines[0], `"`), "sep="); ok && len(hint) == 1 {
			separators = append(separators, hint)
		}
	}
	var best header
	for i := range lines {
		for _, s := range separators {
			names, err := preview(lines[i:], s).next()
			if err != nil || isEmpty(names) {
				continue
			}
			h := o.matchHeader(names)
			better := cmp.Or(cmp.Compare(len(h.columns), len(best.columns)), cmp.Compare(h.words(), best.words())) > 0
			if better || best.names == nil {
				best, at, separator = h, i, s
			}
		}
		if best.names != nil && best.missing == nil {
			return at, separator, nil
		}
	}
	if best.names == nil {
		return 0, "", errors.New("no header: the file is empty, or is not CSV")
	}
	return at, "", o.missingColumns(best)
}

func (o Options) missingColumns(h header) error {
	var wanted []string
	for _, field := range h.missing {
		wanted = append(wanted, quote(o.columnName(field)))
	}
	advice := useColumn(h.missing[0])
	if len(h.names) == 1 {
		advice = "the separator must be a comma, a semicolon or a tab"
	}
	return badFile("header", "no column named %s among %s; %s", strings.Join(wanted, " or "), list(h.names), advice)
}

// useColumn says how to give a field that has no column of its name.
func useColumn(field string) string {
	if field == fieldID {
		return "use --column id=HEADER" // an id cannot be set
	}
	return "use --column " + field + "=HEADER or --set " + field + "=VALUE"
}

// words counts the names that hold a letter. A header has more such cells than a title has, and no fewer than
// a row of data has.
func (h header) words() (n int) {
	for _, name := range h.names {
		if strings.ContainsFunc(name, unicode.IsLetter) {
			n++
		}
	}
	return n
}

// named returns the number of columns up to the last that has a name.
func (h header) named() int {
	n := len(h.names)
	for n > 0 && h.names[n-1] == "" {
		n--
	}
	return n
}

// conditions finds the columns of [Options.Where] among a header's names, and returns the values that each may have.
func (o Options) conditions(names []string) (map[int][]string, error) {
	all := map[int][]string{}
	for _, name := range slices.Sorted(maps.Keys(o.Where)) {
		column, err := findOneColumn(names, name, "--where")
		if err != nil {
			return nil, err
		}
		for _, value := range o.Where[name] {
			all[column] = append(all[column], matchable(value))
		}
	}
	return all, nil
}

func (h header) keeps(cells []string) bool {
	for column, values := range h.where {
		if column >= len(cells) || !slices.Contains(values, matchable(cells[column])) {
			return false
		}
	}
	return true
}

// matchable drops the differences that typing and saving make to a cell.
func matchable(cell string) string {
	cell = events.WholeNumber(events.Narrow(unwrapFormula(trim(cell))))
	cell = strings.TrimSuffix(cell, ".")
	return strings.ToLower(norm.NFC.String(strings.Join(strings.Fields(cell), " ")))
}
