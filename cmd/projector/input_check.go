package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/vesselprojector/vessel-projector/internal/csvimport"
)

// fileCheck counts a file's good and bad lines, and reports the bad ones.
type fileCheck struct {
	app       *app
	bar       *progress
	name      string
	stage     string
	skipBad   bool
	good, bad int
}

func newFileCheck(a *app, name string, skipBad bool) *fileCheck {
	return &fileCheck{app: a, bar: a.progress(), name: name, stage: "checking " + printable(name), skipBad: skipBad}
}

// count takes a line's fault, if it has one, and fails if reading must stop.
func (c *fileCheck) count(ctx context.Context, fault error) error {
	_, inRow := errors.AsType[*csvimport.RowError](fault)
	switch {
	case fault == nil:
		c.good++
		c.bar.update(c.stage, int64(c.good), 0)
	case !inRow:
		return fault
	default:
		c.bad++
		c.bar.clear()
		c.app.say("%v", fault)
		if !c.skipBad && c.bad == maxFaults {
			return fmt.Errorf("gave up after %d bad lines", maxFaults)
		}
	}
	return context.Cause(ctx)
}

// end fails unless the file is good enough to publish.
func (c *fileCheck) end() error {
	c.bar.clear()
	switch {
	case c.bad > 0 && (!c.skipBad || c.good == 0):
		return fmt.Errorf("bad lines: %d", c.bad)
	case c.good == 0:
		c.app.say("warning: %s holds no events", c.name)
	}
	return nil
}

// scratchFile is a temporary file that is gone once it is closed.
type scratchFile struct {
	*os.File
	removed bool
}

func newScratchFile() (scratchFile, error) {
	file, err := os.CreateTemp("", "projector-*")
	if err != nil {
		return scratchFile{}, err
	}
	// Where an open file can be removed, even a kill leaves none behind.
	return scratchFile{File: file, removed: os.Remove(file.Name()) == nil}, nil
}

func (f scratchFile) Close() error {
	if !f.removed {
		defer os.Remove(f.Name())
	}
	return f.File.Close()
}
