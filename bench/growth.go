package main

import (
	"context"
	"fmt"
	"log"
	"slices"
)

const growthFactor = 10

// growth compares the time per event at two sizes, with one run of each.
func (b *bench) growth(ctx context.Context) error {
	var rows [][]string
	for _, w := range []struct {
		name    string
		large   int
		measure func(context.Context, int) ([]step, error)
	}{
		{"Distinct", b.scaled(registerVessels), b.registerSteps},
		{"History", b.scaled(historyVessels * growthFactor), b.historySteps},
	} {
		// The small run comes second: on a Cassandra that is still warming up,
		// the other order would flatter the ratio.
		log.Printf("  %s, %s vessels", w.name, count(w.large))
		large, err := w.measure(ctx, w.large)
		if err != nil {
			return err
		}
		log.Printf("  %s, a tenth of that", w.name)
		small, err := w.measure(ctx, max(w.large/growthFactor, 1))
		if err != nil {
			return err
		}
		for i := range large {
			rows = append(rows, growthRow(w.name, small[i], large[i]))
		}
	}
	printHeading("Growth", "One run of each command at each size, not a median. Process start is included, and weighs more on the small run.")
	printTable([]string{"Workload", "Command", "Events", "µs an event", "Ratio", "Must reach", "Peak RSS", "Must stay under"}, rows)
	return nil
}

func growthRow(workload string, small, large step) []string {
	micros := func(s step) float64 { return s.wall.Seconds() * 1e6 / float64(s.events) }
	slowdown := micros(large) / micros(small)
	limit := 512 << 10
	if large.command == "run" {
		limit = 256 << 10
	}
	memory := mebibytes(limit)
	if large.peak > 0 {
		memory += ": " + verdict(large.peak < limit)
	}
	return []string{
		workload, "`" + large.command + "`", count(small.events) + " → " + count(large.events),
		fmt.Sprintf("%.1f → %.1f", micros(small), micros(large)), decimal(slowdown) + " ×", orLess(1.3).judge(slowdown),
		mebibytes(small.peak) + " → " + mebibytes(large.peak), memory,
	}
}

func (b *bench) registerSteps(ctx context.Context, n int) (steps []step, err error) {
	err = b.withRegister(ctx, n, func(s site, _ *fleet, load []step) error {
		verified, err := s.timed(ctx, "verify")
		steps = slices.Concat(load, []step{{"verify", n, verified}})
		return err
	})
	return steps, err
}

func (b *bench) historySteps(ctx context.Context, vessels int) (steps []step, err error) {
	err = b.withHistory(ctx, vessels, func(s site, f *fleet) error {
		replayed, err := s.replayTurn(ctx, f)
		if err != nil {
			return err
		}
		return s.withKeyspace(ctx, "tables", func(s site) error {
			ran, err := s.runChecked(ctx, f)
			if err != nil {
				return err
			}
			verified, err := s.timed(ctx, "verify")
			steps = []step{{"replay", f.events, replayed}, {"run", f.events, ran}, {"verify", f.events, verified}}
			return err
		})
	})
	return steps, err
}
