package edit

import (
	"errors"
	"fmt"

	"github.com/vesselprojector/vessel-projector/internal/fault"
)

// ErrNotAsAsked is a negative answer, as opposed to a failure: a vessel was refused, or a change did not take.
var ErrNotAsAsked = errors.New("not as asked")

// NothingPublished adds to an error that nothing was published.
func NothingPublished(err error) error { return fmt.Errorf("%w; nothing was published", err) }

// MaxFaults is how many faults of one kind are spelled out.
const MaxFaults = 20

// faults keeps the first few messages, and counts the rest.
type faults struct {
	first []string
	count int
}

func (f *faults) add(format string, args ...any) {
	f.count++
	if f.count <= MaxFaults {
		f.first = append(f.first, fmt.Sprintf(format, args...))
	}
}

func (f *faults) say(o Options) {
	for _, text := range f.first {
		o.Say("%s", text)
	}
	if more := f.count - len(f.first); more > 0 {
		o.Say("And %d more.", more)
	}
}

// answer returns an [ErrNotAsAsked] if there are any faults. If there are several, it says each, and the error is
// their number followed by the verdict.
func (f *faults) answer(o Options, verdict string) error {
	switch f.count {
	case 0:
		return nil
	case 1:
		return fault.Errorf(ErrNotAsAsked, "%s", f.first[0])
	}
	f.say(o)
	return fault.Errorf(ErrNotAsAsked, "%d %s", f.count, verdict)
}
