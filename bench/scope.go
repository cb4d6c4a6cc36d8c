package main

import (
	"context"
	"fmt"
	"log"
	"slices"
)

// scope is to the harness what a test is: it owns processes, topics and
// keyspaces, and a fatal failure unwinds it.
type scope struct {
	*bench
	cleanups []func()
}

// failure is what Fatal panics with, and [run] recovers.
type failure struct{ error }

// scoped calls use, and then its cleanups, however it ends.
func (b *bench) scoped(use func(*scope)) {
	t := &scope{bench: b}
	defer func() {
		for _, cleanup := range slices.Backward(t.cleanups) {
			cleanup()
		}
	}()
	use(t)
}

func (t *scope) Cleanup(f func()) { t.cleanups = append(t.cleanups, f) }

func (b *bench) Helper()                         {}
func (b *bench) Context() context.Context        { return b.ctx }
func (b *bench) Failed() bool                    { return b.failed }
func (b *bench) Logf(format string, args ...any) { log.Printf(format, args...) }
func (b *bench) Error(args ...any)               { b.Errorf("%s", fmt.Sprint(args...)) }
func (b *bench) Fatal(args ...any)               { b.Fatalf("%s", fmt.Sprint(args...)) }

func (b *bench) Errorf(format string, args ...any) {
	b.failed = true
	log.Printf(format, args...)
}

func (b *bench) Fatalf(format string, args ...any) {
	b.failed = true
	panic(failure{fmt.Errorf(format, args...)})
}

func (b *bench) must(err error) {
	if err != nil {
		b.Fatal(err)
	}
}
