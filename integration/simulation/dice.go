package simulation

import (
	"hash/crc32"
	"math/rand/v2"
	"time"
)

// dice makes the choices of one decision.
type dice struct{ *rand.Rand }

// dice returns the next of a named series.
func (w *world) dice(series string) dice {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.rolls[series]++
	const odd = 0x9e3779b97f4a7c15 // spreads numbers that count up
	name := uint64(crc32.ChecksumIEEE([]byte(series)))
	return dice{rand.New(rand.NewPCG(w.seed*odd, (name<<32|w.rolls[series])*odd))}
}

// split returns dice for another goroutine.
func (d dice) split() dice { return dice{rand.New(rand.NewPCG(d.Uint64(), 0))} }

func (d dice) chance(p float64) bool { return d.Float64() < p }

// upTo is in nanoseconds, so that two timers seldom fire at one instant.
func (d dice) upTo(most time.Duration) time.Duration {
	return time.Duration(d.Int64N(int64(most) + 1))
}

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }
