package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/edit"
)

type historyCmd struct{ idArg }

func (historyCmd) Help() string {
	return "It reads the whole topic, and lists the vessel's events and refused records in the order of their times. " +
		"It exits 1 if there are none.\n\n" + examples("projector history imo:9074729")
}

func (c historyCmd) Run(ctx context.Context, a *app) error {
	id, err := c.vessel()
	if err != nil {
		return err
	}
	bar := a.progress()
	register, err := a.register(ctx, bar)
	if err != nil {
		return err
	}
	history, err := register.History(ctx, id.UUID)
	bar.clear()
	if err != nil {
		return err
	}
	if len(history.Cut) > 0 {
		a.say("warning: retention has cut the past of %d of the topic's partitions. Of the events that are gone, "+
			"the journal keeps only the latest of each kind, without its source.", len(history.Cut))
	}
	if len(history.Entries) == 0 {
		return no("topic %q has no event of vessel %s", a.Topic, describe(id))
	}
	a.out.begin("time", "type", "source", "in_effect", "data", "recorded_at", "id", "receipt", "note")
	for _, entry := range history.Entries {
		e := entry.Event
		var data json.RawMessage
		if e.Data != nil {
			data, err = json.Marshal(e.Data)
		}
		if err != nil {
			return err
		}
		if plain, err := url.PathUnescape(e.Source); err == nil && a.out.format == "table" {
			e.Source = plain
		}
		var receipt events.Receipt
		if entry.Era == 0 {
			receipt = events.Receipt{Topic: a.Topic, Partition: entry.Partition, Offset: entry.Offset}
		}
		a.out.row(orNull(e.Time.UTC()), orNull(entry.Type), orNull(e.Source), entry.InEffect, orNull(jsonText(data)),
			orNull(entry.Recorded.UTC()), orNull(e.ID), orNull(receipt), orNull(note(entry)))
	}
	return nil
}

func note(e edit.Entry) string {
	var notes []string
	switch {
	case e.Era > 0:
		notes = append(notes, fmt.Sprintf("from an earlier topic (era %d)", e.Era))
	case e.Gone:
		notes = append(notes, "gone from the topic")
	case e.Waiting:
		notes = append(notes, "not projected yet")
	}
	if e.Refusal != "" {
		notes = append(notes, "refused: "+e.Refusal)
	}
	return strings.Join(notes, "; ")
}

// jsonText is text in a table, and nested in JSON.
type jsonText string

func (t jsonText) MarshalJSON() ([]byte, error) { return []byte(t), nil }
