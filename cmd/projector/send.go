package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/edit"
)

// sendFlags are those that publish and import share.
type sendFlags struct {
	Encoding string        `help:"The file's encoding, if it is not UTF-8 and has no byte-order mark." placeholder:"NAME"`
	DryRun   bool          `help:"Check the file and print its events as JSON Lines. It connects to nothing." xor:"send"`
	Wait     bool          `help:"Return only when the tables reflect the events, and count the vessels whose last event is in effect. Exit 1 if a hide or deletion did not take." xor:"send"`
	Timeout  time.Duration `help:"How long --wait waits." default:"5m"`
}

func (f sendFlags) send(ctx context.Context, a *app, j job) (counts, error) {
	spool, err := newScratchFile()
	if err != nil {
		return counts{}, err
	}
	defer spool.Close()
	intents := edit.Intents{}
	if f.Wait {
		j.checked = append(j.checked, intents.Add)
	}
	n, err := j.check(ctx, a, f.Encoding, spool)
	if err != nil {
		return n, err
	}
	if _, err := spool.Seek(0, io.SeekStart); err != nil {
		return n, err
	}
	lines := bufio.NewScanner(spool)
	lines.Buffer(nil, 2*events.MaxValueBytes)
	if f.DryRun {
		for lines.Scan() {
			fmt.Fprintln(a.out, printable(lines.Text()))
		}
		return n, lines.Err()
	}

	if !f.Wait {
		return n, j.publish(ctx, a, lines, n.events, func(events.Receipt) {})
	}
	// What would spoil the wait must show before anything is published.
	receipts, err := newReceipts(ctx, a)
	if err != nil {
		return n, err
	}
	if err := j.publish(ctx, a, lines, n.events, receipts.Add); err != nil {
		return n, err
	}
	var confirmed edit.Confirmed
	k, err := awaitReceipts(ctx, a, receipts, f.Timeout)
	if err == nil {
		confirmed, err = intents.Confirm(ctx, k)
	}
	if err != nil {
		return n, fmt.Errorf("all %d events were published, but: %w", n.events, err)
	}
	n.confirmed = &confirmed
	return n, reportConfirmed(a, confirmed)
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
