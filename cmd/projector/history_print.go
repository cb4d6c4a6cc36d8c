package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/edit"
)

// historyPrinter prints a history, a page at a time.
type historyPrinter struct {
	*app
	everyVessel, asEvents bool

	activity  activity
	notEvents int // the rows that could not be printed as events
}

func newHistoryPrinter(a *app, everyVessel, asEvents bool) *historyPrinter {
	a.out.begin("time", "type", "source", "in_effect", "data", "recorded_at", "id", "receipt", "note", "subject")
	return &historyPrinter{app: a, everyVessel: everyVessel, asEvents: asEvents, activity: activity{}}
}

func (p *historyPrinter) print(rows []edit.HistoryRow) (err error) {
	if p.out.format == "table" {
		slices.SortStableFunc(rows, func(x, y edit.HistoryRow) int { return x.Recorded.Compare(y.Recorded) })
	}
	for _, r := range rows {
		switch {
		case p.asEvents && (r.Gone || r.Refusal != ""):
			p.notEvents++
		case p.asEvents:
			err = printEvent(p.out, r.Event)
		case p.out.format == "table":
			p.story(r)
		default:
			err = p.fields(r)
		}
		if err != nil {
			return err
		}
		p.activity.add(r)
	}
	return p.out.flush()
}

func (p *historyPrinter) fields(r edit.HistoryRow) (err error) {
	e := r.Event
	var data []byte
	if e.Data != nil {
		if data, err = json.Marshal(e.Data); err != nil {
			return err
		}
	}
	p.out.row(orNull(e.Time.UTC()), orNull(r.Type), orNull(e.Source), r.InEffect, orNull(jsonText(data)),
		orNull(r.Recorded.UTC()), orNull(e.ID), orNull(receiptOf(p.Topic, r)),
		orNull(strings.Join(notes(r), "; ")), orNull(e.Subject))
	return nil
}

// jsonText is text in CSV, and nested in JSON.
type jsonText string

func (t jsonText) MarshalJSON() ([]byte, error) { return []byte(t), nil }

func receiptOf(topic string, e edit.HistoryRow) events.Receipt {
	if e.Era > 0 {
		return events.Receipt{}
	}
	return events.Receipt{Topic: topic, Partition: e.Partition, Offset: e.Offset, Recorded: max(0, e.Recorded.UnixMilli())}
}

func notes(e edit.HistoryRow) (all []string) {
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

// story prints an event for people: a row, with its details below.
func (p *historyPrinter) story(e edit.HistoryRow) {
	if len(p.activity) == 0 {
		fmt.Fprintf(p.out, storyRow+"BY\n", "RECORDED (UTC)", "EVENT", "IN EFFECT")
	}
	when, inEffect := "-", "no"
	if !e.Recorded.IsZero() {
		when = e.Recorded.UTC().Format("2006-01-02 15:04")
	}
	if e.InEffect {
		inEffect = "yes"
	}
	verb, details := tell(e)
	if p.everyVessel && e.Event.Subject != uuid.Nil {
		details = slices.Insert(details, 0, e.Event.Subject.String())
	}
	// An import or a rename may be dated in 2000, which would only confuse.
	at, isDeparture := e.Event.Time, e.Type == string(events.TypeDepartureRecorded)
	if at.Year() > 2000 && e.Recorded.Sub(at).Abs() > time.Minute && !isDeparture {
		details = append(details, "dated "+at.UTC().Format(time.RFC3339))
	}
	printWrapped(p.out, fmt.Sprintf(storyRow, when, verb, inEffect), cmp.Or(edit.PlainSource(e.Event.Source), "-"))
	if details = append(details, notes(e)...); len(details) > 0 {
		printWrapped(p.out, storyIndent, strings.Join(details, "; "))
	}
}

// tell returns a word for what the event did, and what it said.
func tell(e edit.HistoryRow) (verb string, details []string) {
	switch d := e.Event.Data.(type) {
	case events.Created:
		details = []string{fmt.Sprintf(`"%s", %s, %s, %s`, d.Name, d.Category, d.CreationCenter, d.Visibility)}
		for key, value := range d.Attributes.All() {
			details = append(details, key+"="+value)
		}
		switch {
		case e.Restored:
			return "restored", details
		case e.Imported:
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
