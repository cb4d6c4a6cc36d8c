package topic

import (
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestOnlySmallRangesShareAReader(t *testing.T) {
	var ranges []Range
	for partition, size := range []int64{10, sharedOffsets, 10, sharedOffsets, 10, 10} {
		ranges = append(ranges, Range{Partition: partition, From: Position{Next: 1e6}, Until: 1e6 + size})
	}
	ranges = append(ranges, ranges[0]) // a reader has only one position in a partition
	var got [][]int
	for _, shared := range share(ranges, 2) {
		got = append(got, slices.Sorted(maps.Keys(shared)))
	}
	if diff := cmp.Diff([][]int{{0, 2, 4}, {1}, {3}, {5}, {0}}, got); diff != "" {
		t.Error(diff)
	}
}
