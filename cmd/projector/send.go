package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/vesselprojector/vessel-projector/cassandra"
	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/operate"
)

// sendBytes is how much of a file is published by one call.
const sendBytes = 2 << 20

// sendFlags are those that publish and import share.
type sendFlags struct {
	Encoding string        `help:"The file's encoding, if it is not UTF-8 and has no byte-order mark." placeholder:"NAME"`
	DryRun   bool          `help:"Check the file and print its events as JSON Lines. It connects to nothing." xor:"send"`
	Wait     bool          `help:"Return only when the tables reflect the events." xor:"send"`
	Timeout  time.Duration `help:"How long --wait waits." default:"5m"`
}

func (f sendFlags) send(ctx context.Context, a *app, j job) (counts, error) {
	spool, err := os.CreateTemp("", "projector-*.jsonl")
	if err != nil {
		return counts{}, err
	}
	// Where an open file can be removed, even a kill leaves none behind.
	if os.Remove(spool.Name()) != nil {
		defer os.Remove(spool.Name())
	}
	defer spool.Close()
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

	var cluster *cassandra.Cluster
	if f.Wait { // what would spoil the wait must show before anything is published
		if cluster, err = a.cluster(ctx); err != nil {
			return n, err
		}
		k, err := operate.ForReaders(ctx, cluster, a.Keyspace)
		if err == nil {
			err = k.Projects(a.Topic)
		}
		if err != nil {
			return n, err
		}
	}
	published, err := j.publish(ctx, a, lines, n.events)
	if err != nil || !f.Wait || n.events == 0 {
		return n, err
	}
	if err := f.wait(ctx, a, cluster, published, n.events); err != nil {
		return n, fmt.Errorf("all %d events were published, but: %w", n.events, err)
	}
	return n, nil
}

func (j job) publish(ctx context.Context, a *app, lines *bufio.Scanner, total int64) (*operate.Published, error) {
	publisher, err := a.publisher(ctx)
	if err != nil {
		return nil, err
	}
	bar, published := a.progress(), new(operate.Published)
	defer bar.clear()
	for done := int64(0); ; {
		var batch []events.Event
		for size := 0; size < sendBytes && lines.Scan(); size += len(lines.Bytes()) {
			var e events.Event
			if err := e.UnmarshalJSON(lines.Bytes()); err != nil {
				return nil, err
			}
			batch = append(batch, e)
		}
		if len(batch) == 0 {
			return published, lines.Err()
		}
		receipts, err := publisher.Publish(ctx, batch...)
		if err != nil {
			return nil, fmt.Errorf("stopped after %d of %d events, and it is safe to publish them all again: %w", done, total, err)
		}
		for i, r := range receipts {
			if published.Add(r); j.published != nil {
				j.published(batch[i], r)
			}
		}
		done += int64(len(batch))
		bar.update("publishing", done, total)
	}
}

func (f sendFlags) wait(ctx context.Context, a *app, cluster *cassandra.Cluster, published *operate.Published, total int64) error {
	if err := a.out.flush(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, f.Timeout, fmt.Errorf("gave up waiting for the projector after --timeout %s", f.Timeout))
	defer cancel()
	bar, wasAlive := a.progress(), true
	defer bar.clear()
	return published.Await(ctx, cluster, a.Keyspace, func(left int64, alive bool) {
		if !alive && wasAlive {
			bar.clear()
			a.say(`Waiting, but no projector is running on keyspace %q; start "projector run".`, a.Keyspace)
		}
		wasAlive = alive
		bar.update("projecting", total-left, total)
	})
}
