package csvimport

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

// typeAttribute keeps the category that [Options.Cargo] replaces.
const typeAttribute = "type"

// An export is the CSV that the product's own reads print. It is known by its columns exportID and exportLastField.
// After the last field comes a JSON object of all the attributes, and then a column for each attribute that was asked
// for.
const (
	exportID         = "uuid"
	exportLastField  = "last_departure_time"
	exportAttributes = "attributes"
)

func isExport(names []string) bool {
	return findColumn(names, exportID) != nil && findColumn(names, exportLastField) != nil
}

// attributeColumn is where a row has one attribute or, with no key, a JSON object of them.
type attributeColumn struct {
	key    string
	column int
}

// attributeColumns finds the columns of attributes in a header. A later column overrules an earlier column.
func (o Options) attributeColumns(h header) (all []attributeColumn, err error) {
	if h.export && o.Kind == Vessels {
		for i := findColumn(h.names, exportLastField)[0] + 1; i < h.named(); i++ {
			if key, err := events.AttributeKey(h.names[i]); key == exportAttributes {
				all = slices.Insert(all, 0, attributeColumn{column: i})
			} else if err == nil {
				all = append(all, attributeColumn{key, i})
			}
		}
	}
	for _, written := range slices.Sorted(maps.Keys(o.Attributes)) {
		key, err := events.AttributeKey(written)
		if err != nil {
			return nil, badFlag("--attribute", "%v", err)
		}
		column, err := findOneColumn(h.names, o.Attributes[written], "--attribute")
		if err != nil {
			return nil, err
		}
		all = append(all, attributeColumn{key, column})
	}
	return all, nil
}

// readAttributes adds a row's attributes to the map. An empty cell adds nothing.
func (h header) readAttributes(cells []string, attributes map[string]string) error {
	for _, a := range h.attributes {
		cell := cells[a.column]
		if h.export {
			cell = unescapeExport(cell)
		}
		switch {
		case isNull(a.key, cell):
		case a.key == "":
			if json.Unmarshal([]byte(cell), &attributes) != nil || attributes == nil {
				return badRow(exportAttributes, `%s is not a JSON object like {"imo":"9074729"}`, quote(cell))
			}
		case cell != attributes[a.key]: // an export's cell that nobody has touched stays as it is
			value, err := cleanCell(a.key, cell)
			if err == nil && h.export && isRewritten(attributes[a.key], value) {
				continue
			}
			if err == nil && slices.Contains(projection.Identifiers[:], a.key) {
				value, err = identifier(a.key, value)
			}
			if err != nil {
				return err
			}
			if value != "" {
				attributes[a.key] = events.WholeNumber(value)
			}
		}
	}
	return nil
}

// identifier checks a cell as it would an id, and returns "" for a placeholder.
func identifier(key, cell string) (string, error) {
	if isPlaceholder(key, cell) {
		return "", nil
	}
	id, err := events.NewID(key, cell)
	if invalid, ok := errors.AsType[*events.FieldError](err); ok {
		return "", badRow(key, "%s", invalid.Cause)
	}
	if spreadsheetExponent.MatchString(cell) {
		return id.Value, nil // it has all its digits
	}
	return cell, nil
}

var (
	decimalNumber = regexp.MustCompile(`^[+-]?\d+(?:[.,]\d+)?(?:[eE][+-]?\d{1,3})?$`)
	// A spreadsheet writes a fraction or a sign, which tells its numbers from a call sign such as 3E21.
	spreadsheetExponent = regexp.MustCompile(`^-?\d(?:[.,](\d+)[eE]([+-]?\d+)|[eE]([+-]\d+))$`)
)

// isRewritten reports whether cell is only what a spreadsheet makes of a value that it takes for a number.
func isRewritten(value, cell string) bool {
	if !decimalNumber.MatchString(value) || !decimalNumber.MatchString(cell) {
		return false
	}
	parse := func(s string) *big.Rat {
		n, _ := new(big.Rat).SetString(strings.Replace(s, ",", ".", 1)) // it matched decimalNumber
		return n
	}
	gap := new(big.Rat).Sub(parse(value), parse(cell))
	if m := spreadsheetExponent.FindStringSubmatch(cell); m != nil {
		exponent, _ := strconv.Atoi(m[2] + m[3])
		halfOfLastDigit := parse(fmt.Sprintf("5e%d", exponent-len(m[1])-1))
		return gap.Abs(gap).Cmp(halfOfLastDigit) <= 0
	}
	// A spreadsheet keeps 15 digits, and writes zeros for the rest.
	if long := strings.TrimLeft(value, "0"); len(long) > 15 && cell == long[:15]+strings.Repeat("0", len(long)-15) {
		return true
	}
	// Only a person adds zeros, unless the value had an exponent.
	return gap.Sign() == 0 && (len(events.WholeNumber(cell)) <= len(value) || strings.ContainsAny(value, "eE"))
}

// An export puts an apostrophe before a formula, so that no spreadsheet computes it. It also spells out Unicode's
// controls of text direction, so that no terminal obeys them.
var (
	escapedFormula = regexp.MustCompile(`(^|;)'('*[\s"]*[=+\-@])`)
	escapedBidi    = regexp.MustCompile(`\\u(?:061c|200[ef]|202[89a-e]|206[6-9])`)
)

// unescapeExport returns the text that an export's cell was made from.
func unescapeExport(cell string) string {
	cell = escapedFormula.ReplaceAllString(unwrapFormula(cell), "$1$2")
	return escapedBidi.ReplaceAllStringFunc(cell, func(escape string) string {
		control, _ := strconv.Unquote(`"` + escape + `"`) // the pattern matches only valid escapes
		return control
	})
}
