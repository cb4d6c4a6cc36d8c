package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/edit"
)

type historyCmd struct{ idArg }

func (historyCmd) Help() string {
	return "It reads the whole topic, and exits 1 if the vessel has no events. JSON and CSV have every field.\n\n" +
		examples("projector history imo:9074729")
}

func (c historyCmd) Run(ctx context.Context, a *app) error {
	id, err := c.vessel()
	if err != nil {
		return err
	}
	editor, err := a.editor(ctx)
	if err != nil {
		return err
	}
	history, err := editor.History(ctx, id.UUID)
	if err != nil {
		return err
	}
	if len(history.Cut) > 0 {
		a.say("warning: retention has cut the past of %d of the topic's partitions. Of the events that are gone, "+
			"the journal keeps only the latest of each kind, without its source.", len(history.Cut))
	}
	switch {
	case len(history.Entries) == 0:
		return no("topic %q has no event of vessel %s", a.Topic, id.Describe())
	case a.out.format == "table":
		printStory(a, history.Entries)
		return nil
	}
	return printEntries(a, history.Entries)
}

func printEntries(a *app, entries []edit.Entry) (err error) {
	a.out.begin("time", "type", "source", "in_effect", "data", "recorded_at", "id", "receipt", "note")
	for _, entry := range entries {
		e := entry.Event
		var data []byte
		if e.Data != nil {
			if data, err = json.Marshal(e.Data); err != nil {
				return err
			}
		}
		a.out.row(orNull(e.Time.UTC()), orNull(entry.Type), orNull(e.Source), entry.InEffect, orNull(jsonText(data)),
			orNull(entry.Recorded.UTC()), orNull(e.ID), orNull(receiptOf(a.Topic, entry)),
			orNull(strings.Join(notes(entry), "; ")))
	}
	return nil
}

// jsonText is text in CSV, and nested in JSON.
type jsonText string

func (t jsonText) MarshalJSON() ([]byte, error) { return []byte(t), nil }

func receiptOf(topic string, e edit.Entry) events.Receipt {
	if e.Era > 0 {
		return events.Receipt{}
	}
	return events.Receipt{Topic: topic, Partition: e.Partition, Offset: e.Offset, Recorded: max(0, e.Recorded.UnixMilli())}
}

func notes(e edit.Entry) (all []string) {
	switch {
	case e.Era > 0:
		all = append(all, fmt.Sprintf("from an earlier topic (era %d)", e.Era))
	case e.Gone:
		all = append(all, "gone from the topic")
	case e.Waiting:
		all = append(all, "not projected yet")
	}
	if e.Refusal != "" {
		all = append(all, "refused: "+e.Refusal)
	}
	if e.Hides {
		all = append(all, "it counts as a hide")
	}
	return all
}

const (
	storyRow      = "%-16s  %-9s  %-9s  "
	storyIndent   = "    "
	terminalWidth = 80
)

// printStory prints the events for people, in the order that the broker recorded them.
// Each event has a row, with its details below.
func printStory(a *app, entries []edit.Entry) {
	slices.SortStableFunc(entries, func(x, y edit.Entry) int { return x.Recorded.Compare(y.Recorded) })
	fmt.Fprintf(a.out, storyRow+"BY\n", "RECORDED (UTC)", "EVENT", "IN EFFECT")
	for _, e := range entries {
		when, inEffect := "-", "no"
		if !e.Recorded.IsZero() {
			when = e.Recorded.UTC().Format("2006-01-02 15:04")
		}
		if e.InEffect {
			inEffect = "yes"
		}
		source := e.Event.Source
		if plain, err := url.PathUnescape(source); err == nil {
			source = plain
		}
		verb, details := tell(e)
		// An import or a rename may be dated in 2000, which would only confuse.
		at, isDeparture := e.Event.Time, e.Type == string(events.TypeDepartureRecorded)
		if at.Year() > 2000 && e.Recorded.Sub(at).Abs() > time.Minute && !isDeparture {
			details = append(details, "dated "+at.UTC().Format(time.RFC3339))
		}
		printWrapped(a.out, fmt.Sprintf(storyRow, when, verb, inEffect), cmp.Or(source, "-"))
		if details = append(details, notes(e)...); len(details) > 0 {
			printWrapped(a.out, storyIndent, strings.Join(details, "; "))
		}
	}
}

// tell returns a word for what the event did, and what it said.
func tell(e edit.Entry) (verb string, details []string) {
	switch d := e.Event.Data.(type) {
	case events.Created:
		details = []string{fmt.Sprintf(`"%s", %s, %s, %s`, d.Name, d.Category, d.CreationCenter, d.Visibility)}
		for key, value := range d.Attributes.All() {
			details = append(details, key+"="+value)
		}
		if e.Imported {
			return "imported", details
		}
		return "described", details
	case events.VisibilityChanged:
		if d.Visibility == events.AllCenters {
			return "revealed", nil
		}
		return "hidden", nil
	case events.Deleted:
		return "deleted", nil
	case events.DepartureRecorded:
		details = []string{"no departure"}
		if d.Port != "" {
			details[0] = fmt.Sprintf("left %s at %s", d.Port, d.DepartedAt.Format(time.RFC3339))
		}
		if d.Correction {
			return "corrected", details
		}
		return "departed", details
	}
	what := cmp.Or(e.Type, "a record")
	return "refused", []string{fmt.Sprintf("%s at partition %d, offset %d", what, e.Partition, e.Offset)}
}

// printWrapped prints text after a prefix, and what does not fit on indented lines.
func printWrapped(out *printer, prefix, text string) {
	line, empty := prefix, true
	for word := range strings.FieldsSeq(printable(text)) {
		for piece := range slices.Chunk([]rune(word), terminalWidth-len(storyIndent)) {
			if !empty {
				line += " "
			}
			if utf8.RuneCountInString(line)+len(piece) > terminalWidth {
				fmt.Fprintln(out, strings.TrimRight(line, " "))
				line = storyIndent
			}
			line, empty = line+string(piece), false
		}
	}
	fmt.Fprintln(out, line)
}
