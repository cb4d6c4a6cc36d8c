package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

func each[T, U any](from []T, f func(T) U) []U {
	to := make([]U, len(from))
	for i, x := range from {
		to[i] = f(x)
	}
	return to
}

// quantile interpolates between the two nearest values.
func quantile(values []float64, q float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	whole, fraction := math.Modf(q * float64(len(sorted)-1))
	below, above := sorted[int(whole)], sorted[min(int(whole)+1, len(sorted)-1)]
	return below + fraction*(above-below)
}

func median(values []float64) float64 { return quantile(values, 0.5) }

// timings is the milliseconds that single operations took, by round.
type timings [][]float64

// at returns the median of the rounds' quantiles.
func (t timings) at(q float64) float64 {
	return median(each(t, func(round []float64) float64 { return quantile(round, q) }))
}

func millisecondsSince(t time.Time) float64 { return time.Since(t).Seconds() * 1000 }

// count writes n with its thousands set apart.
func count[N int | float64](n N) string {
	digits := strconv.Itoa(int(math.Round(float64(n))))
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func decimal(x float64) string { return strconv.FormatFloat(x, 'f', 2, 64) }

func mebibytes(kib int) string {
	if kib == 0 {
		return "unknown"
	}
	return count(float64(kib)/1024) + " MiB"
}

// highest returns the greatest peak: a memory limit has to hold in every turn.
func highest(turns []usage) int { return slices.Max(each(turns, func(u usage) int { return u.peak })) }

// bound is a target for a ratio. The zero bound is none.
type bound struct {
	limit   float64
	ceiling bool
}

func orMore(limit float64) bound { return bound{limit: limit} }
func orLess(limit float64) bound { return bound{limit: limit, ceiling: true} }

func (b bound) judge(ratio float64) string {
	switch {
	case b.limit == 0:
		return ""
	case b.ceiling:
		return fmt.Sprintf("≤ %g ×: %s", b.limit, verdict(ratio <= b.limit))
	}
	return fmt.Sprintf("≥ %g ×: %s", b.limit, verdict(ratio >= b.limit))
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "**missed**"
}

// ratio is a row of a table of targets.
type ratio struct {
	label     string
	value     float64
	must, aim bound
}

func printHeading(title, format string, args ...any) {
	fmt.Printf("\n## %s\n\n%s\n", title, fmt.Sprintf(format, args...))
}

func printTable(header []string, rows [][]string) {
	fmt.Printf("\n| %s |\n|%s\n", strings.Join(header, " | "), strings.Repeat("---|", len(header)))
	for _, row := range rows {
		fmt.Printf("| %s |\n", strings.Join(row, " | "))
	}
}

func printRates(all ...*series) {
	printTable([]string{"Side", "Events", "Events/s", "Each turn", "Own CPU, s", "Peak RSS"}, each(all, func(r *series) []string {
		cpu := median(each(r.turns, func(u usage) float64 { return u.cpu.Seconds() }))
		return []string{r.label, count(r.events), count(r.rate()), strings.Join(each(r.rates(), count), "; "), decimal(cpu), mebibytes(highest(r.turns))}
	}))
}

func printRatios(all ...ratio) {
	printTable([]string{"Ratio", "Measured", "Must reach", "Aim for"}, each(all, func(r ratio) []string {
		return []string{r.label, decimal(r.value) + " ×", r.must.judge(r.value), r.aim.judge(r.value)}
	}))
}
