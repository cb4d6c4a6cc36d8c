package slots

import (
	"iter"
	"slices"
	"sort"
)

const orderRun = 512

// Order keeps distinct values sorted, in short runs so that a change moves few.
// What a value compares by must stay the same while it is in the order.
type Order[T any] struct {
	compare func(a, b T) int
	runs    [][]T // none is empty
}

// NewOrder sorts the values and returns an order of them.
func NewOrder[T any](values []T, compare func(a, b T) int) *Order[T] {
	slices.SortFunc(values, compare)
	o := &Order[T]{compare: compare}
	for run := range slices.Chunk(values, orderRun) {
		o.runs = append(o.runs, slices.Clone(run))
	}
	return o
}

// seek returns the place of the first value that is reached, or else the end of
// the last run. There must be a run.
func (o *Order[T]) seek(reached func(T) bool) (run, at int) {
	run = sort.Search(len(o.runs)-1, func(i int) bool { return reached(o.runs[i][len(o.runs[i])-1]) })
	return run, sort.Search(len(o.runs[run]), func(i int) bool { return reached(o.runs[run][i]) })
}

// Add inserts a value that is not in the order. A nil Order ignores it.
func (o *Order[T]) Add(value T) {
	if o == nil {
		return
	}
	if len(o.runs) == 0 {
		o.runs = [][]T{{value}}
		return
	}
	i, at := o.seek(func(v T) bool { return o.compare(v, value) >= 0 })
	run := insert(o.runs[i], at, value)
	o.runs[i] = run
	if len(run) == 2*orderRun {
		o.runs = slices.Replace(o.runs, i, i+1, slices.Clone(run[:orderRun]), slices.Clone(run[orderRun:]))
	}
}

// Remove deletes a value that is in the order. A nil Order ignores it.
func (o *Order[T]) Remove(value T) {
	if o == nil {
		return
	}
	i, at := o.seek(func(v T) bool { return o.compare(v, value) >= 0 })
	o.runs[i] = remove(o.runs[i], at)
	switch {
	case len(o.runs[i]) == 0:
		o.runs = slices.Delete(o.runs, i, i+1)
	case i > 0 && len(o.runs[i-1])+len(o.runs[i]) <= orderRun:
		o.runs = slices.Replace(o.runs, i-1, i+1, slices.Concat(o.runs[i-1], o.runs[i]))
	}
}

// From yields the values in order, from the first that is reached. As in
// [sort.Search], reached must be false for some first values and true for the rest.
func (o *Order[T]) From(reached func(T) bool) iter.Seq[T] {
	return func(yield func(T) bool) {
		for run := range o.runsFrom(reached) {
			for _, value := range run {
				if !yield(value) {
					return
				}
			}
		}
	}
}

func (o *Order[T]) runsFrom(reached func(T) bool) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		if len(o.runs) == 0 {
			return
		}
		first, at := o.seek(reached)
		for _, run := range o.runs[first:] {
			if !yield(run[at:]) {
				return
			}
			at = 0
		}
	}
}

// Among is [Order.From] for the slots of a set. It passes over the others at
// about a nanosecond each.
func Among(o *Order[Slot], among Bits, reached func(Slot) bool) iter.Seq[Slot] {
	return func(yield func(Slot) bool) {
		for run := range o.runsFrom(reached) {
			for i := among.index(run); i < len(run); i += 1 + among.index(run[i+1:]) {
				if !yield(run[i]) {
					return
				}
			}
		}
	}
}

// Pick appends to page the slots of among, in order, less the first skip of
// them, until page has n.
func Pick(o *Order[Slot], among Bits, skip int, page []Slot, n int) []Slot {
	for _, run := range o.runs {
		// Counting takes no branch for each slot, so it is several times as fast.
		count := 0
		for _, s := range run {
			count += int(among[s/64] >> (s % 64) & 1)
		}
		if count <= skip {
			skip -= count
			continue
		}
		for _, s := range run {
			switch {
			case len(page) == n:
				return page
			case !among.Has(s):
			case skip > 0:
				skip--
			default:
				page = append(page, s)
			}
		}
	}
	return page
}
