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

// duration writes seconds to three digits or so.
func duration(seconds float64) string {
	switch {
	case seconds >= 1:
		return decimal(seconds) + " s"
	case seconds >= 1e-3:
		return fmt.Sprintf("%.1f ms", seconds*1e3)
	}
	return fmt.Sprintf("%.0f µs", seconds*1e6)
}

func seconds(u usage) float64 { return u.wall.Seconds() }

// cpuCells returns the CPU seconds of the side and of Cassandra, times factor.
func cpuCells(r series, factor float64) []string {
	cell := func(of func(usage) time.Duration) string {
		used := r.median(func(u usage) float64 { return of(u).Seconds() })
		if used == 0 {
			return "not seen"
		}
		return decimal(used * factor)
	}
	return []string{cell(func(u usage) time.Duration { return u.cpu }), cell(func(u usage) time.Duration { return u.cassandra })}
}

// figure is a measured value, such as a ratio, with its unit.
type figure struct {
	label string
	value float64
	unit  string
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

// printRace prints each side's rate, and how the projector's compares.
func (b *bench) printRace(took results) {
	names, ratios := each(b.sides(), side.name), b.ratios("Rate", took.rate)
	if took[limitSide] != nil {
		names = append(names, limitSide)
		ratios = append(ratios, figure{"Rate, projector ÷ " + limitSide, took.rate(b.products[0].name()) / took.rate(limitSide), "×"})
	}
	printTable([]string{"Side", "Events", "Events/s", "Each turn", "Own CPU, s", "Cassandra's CPU, s", "Peak RSS"}, each(names, func(name string) []string {
		r := took[name]
		turns := strings.Join(each(each(r, usage.rate), count), "; ")
		return slices.Concat([]string{name, count(r[0].events), count(r.median(usage.rate)), turns}, cpuCells(r, 1), []string{mebibytes(r.peak())})
	}))
	printFigures(ratios...)
}

// ratios divides the projector's value by each other side's.
func (b *bench) ratios(label string, value func(side string) float64) []figure {
	ours := b.products[0].name()
	return each(b.sides()[1:], func(who side) figure {
		return figure{label + ", " + ours + " ÷ " + who.name(), value(ours) / value(who.name()), "×"}
	})
}

func printFigures(all ...figure) {
	printTable([]string{"Figure", "Measured"}, each(all, func(f figure) []string {
		return []string{f.label, decimal(f.value) + " " + f.unit}
	}))
}
