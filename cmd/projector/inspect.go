package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/operate/verify"
	"github.com/vesselprojector/vessel-projector/projection"
)

type inspectCmd struct{ idArg }

func (inspectCmd) Help() string {
	return "It shows why the vessel is public, hidden or absent, its facts with the offsets that they came from, its rows " +
		"and its dead letters, whichever center it belongs to. It also says what events that wait in the topic will make of it. " +
		"It exits 1 if the keyspace knows nothing of it. Only verify finds every stray row.\n\n" +
		examples("projector inspect imo:9074729")
}

func (c inspectCmd) Run(ctx context.Context, a *app) error {
	id, err := c.vessel()
	if err != nil {
		return err
	}
	k, err := a.keyspace(ctx)
	if err != nil {
		return err
	}
	found, err := verify.Inspect(ctx, k, id.UUID)
	if err != nil {
		return err
	}
	facts := found.Journal.Merged()
	state, why, _ := strings.Cut(facts.Explain(), ": ")
	var coming projection.Facts // as they will be once the topic is projected
	editor, err := a.editor(ctx)
	if err == nil {
		coming, err = editor.Facts(ctx, id)
	}
	if err != nil {
		a.say("warning: the topic cannot be read, so events may be waiting that change this: %s", explain(err))
	}
	a.out.begin("part", "name", "time", "partition", "offset", "detail")
	if coming = coming.Merge(facts); coming.SameEvents(facts) {
		a.out.row("vessel", state, nil, nil, nil, why)
	} else {
		a.out.row("vessel", state, nil, nil, nil, "until its waiting events are projected")
		state, why, _ = strings.Cut(coming.Explain(), ": ")
		a.out.row("waiting", state, nil, nil, nil, why)
	}

	fact := func(name string, m projection.Mark, detail string) {
		if era, offset := m.Origin(); m.Set() {
			a.out.row("register", name+ofEra(era), m.When(), m.Partition, offset, orNull(detail))
		}
	}
	visibility := events.CreationCenterOnly
	if facts.Created.Public {
		visibility = events.AllCenters
	}
	fact("created", facts.Created.Mark, fmt.Sprintf("name=%q category=%q creation_center=%q visibility=%s",
		facts.Created.Name, facts.Created.Category, facts.Created.Center, visibility))
	fact("deleted", facts.Deleted, "")
	fact("hidden", facts.Hidden, "")
	fact("revealed", facts.Revealed, "")
	departure := func(d projection.Departure) string {
		if d.Port == "" {
			return "none"
		}
		return fmt.Sprintf("port=%q departed_at=%s", d.Port, cell(time.UnixMilli(d.At).UTC()))
	}
	fact("departure", facts.Departure.Mark, departure(facts.Departure))
	fact("correction", facts.Correction.Mark, departure(facts.Correction))
	for _, e := range found.Journal.Pending {
		a.out.row("pending", "write", time.UnixMicro(e.ID.Stamp).UTC(), nil, nil, "not settled yet, so the rows may lag")
	}
	for _, r := range found.Rows {
		detail := r.Key.String()
		if r.Drift != "" {
			detail += fmt.Sprintf(" (%s)", strings.TrimSuffix(string(r.Drift)+": "+r.Detail, ": "))
		}
		a.out.row("row", r.Key.Table.String(), nil, nil, nil, orNull(strings.TrimSpace(detail)))
	}
	for _, d := range found.DeadLetters {
		status := "open"
		if d.Dismissed {
			status = "dismissed"
		}
		a.out.row("dead_letter", status+ofEra(d.Era), nil, d.Partition, d.Offset, d.Reason)
	}
	if facts == (projection.Facts{}) && len(found.Rows)+len(found.DeadLetters) == 0 {
		return no("keyspace %q knows nothing of vessel %s", k.Name, id.Describe())
	}
	return nil
}

// ofEra is a suffix for what came from a topic that has since been replaced.
func ofEra(era int) string {
	if era == 0 {
		return ""
	}
	return fmt.Sprintf(" (era %d)", era)
}
