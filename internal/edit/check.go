package edit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/vesselprojector/vessel-projector/internal/edit/csvimport"
)

// fileCheck counts a file's good and bad lines, and reports the bad ones.
type fileCheck struct {
	Options
	name      string
	skipBad   bool
	good, bad int
}

// count takes a line's fault, if it has one, and fails if reading must stop.
func (c *fileCheck) count(ctx context.Context, fault error) error {
	_, inRow := errors.AsType[*csvimport.RowError](fault)
	switch {
	case fault == nil:
		c.good++
		if c.good%100 == 0 {
			c.Progress("checking "+c.name, int64(c.good), 0)
		}
	case !inRow:
		return fault
	default:
		c.bad++
		c.Say("%v", fault)
		if !c.skipBad && c.bad == MaxFaults {
			return fmt.Errorf("gave up after %d bad lines", MaxFaults)
		}
	}
	return context.Cause(ctx)
}

// end fails unless the file is good enough to publish.
func (c *fileCheck) end() error {
	switch {
	case c.bad > 0 && (!c.skipBad || c.good == 0):
		return fmt.Errorf("bad lines: %d", c.bad)
	case c.good == 0:
		c.Say("warning: %s holds no events", c.name)
	}
	return nil
}

// readTwice calls use with two readers of the text, which may be a pipe. The second reader repeats, from a
// temporary file, what the first has read.
func readTwice(text io.Reader, use func(first, second io.Reader) error) error {
	file, err := os.CreateTemp("", "projector-*")
	if err != nil {
		return err
	}
	// Where an open file can be removed, even a kill leaves none behind.
	if os.Remove(file.Name()) != nil {
		defer os.Remove(file.Name())
	}
	defer file.Close()
	return use(io.TeeReader(text, file), io.NewSectionReader(file, 0, math.MaxInt64))
}
