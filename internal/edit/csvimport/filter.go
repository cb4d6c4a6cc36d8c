package csvimport

import (
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/vesselprojector/vessel-projector/events"
)

// conditions finds the columns of Where among a header's names, and returns
// the values that each may have.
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
