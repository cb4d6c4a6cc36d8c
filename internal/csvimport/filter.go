package csvimport

import (
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/vesselprojector/vessel-projector/events"
)

// condition keeps the rows whose cell in a column is one of values.
type condition struct {
	column int
	values []string
}

// conditions finds the columns of Where among a header's names.
func (o Options) conditions(names []string) ([]condition, error) {
	var all []condition
	for _, name := range slices.Sorted(maps.Keys(o.Where)) {
		found := findColumn(names, trim(name))
		if len(found) == 0 {
			return nil, badOption(OptionWhere, "no column named %s among %s", quote(name), list(names))
		}
		if len(found) > 1 {
			return nil, errTwins("header", names, found)
		}
		i := slices.IndexFunc(all, func(c condition) bool { return c.column == found[0] })
		if i < 0 {
			i, all = len(all), append(all, condition{column: found[0]})
		}
		for _, value := range o.Where[name] {
			all[i].values = append(all[i].values, matchable(value))
		}
	}
	return all, nil
}

func (h header) keeps(cells []string) bool {
	return !slices.ContainsFunc(h.where, func(c condition) bool {
		return c.column >= len(cells) || !slices.Contains(c.values, matchable(cells[c.column]))
	})
}

// matchable drops the differences that typing and saving make to a cell.
func matchable(cell string) string {
	cell = wholeNumber(events.Narrow(unwrapFormula(trim(cell))))
	cell = strings.TrimSuffix(cell, ".")
	return strings.ToLower(norm.NFC.String(strings.Join(strings.Fields(cell), " ")))
}
