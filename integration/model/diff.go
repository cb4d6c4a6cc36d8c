package model

import (
	"fmt"
	"slices"
)

// Diff returns a line for each row that is missing, stray or different, in
// order. Each starts with the seed that reproduces the traffic.
func Diff(seed uint64, want, got Rows) []string {
	var lines []string
	report := func(kind string, key Key, detail string) {
		lines = append(lines, fmt.Sprintf("seed %d: %s row in %s %s%s", seed, kind, key.Table, key.Primary, detail))
	}
	for key, wanted := range want {
		if found, ok := got[key]; !ok {
			report("missing", key, "")
		} else if found != wanted {
			report("different", key, ": is "+found+", want "+wanted)
		}
	}
	for key := range got {
		if _, ok := want[key]; !ok {
			report("stray", key, "")
		}
	}
	slices.Sort(lines)
	return lines
}
