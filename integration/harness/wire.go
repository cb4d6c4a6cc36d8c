package harness

import (
	"strings"
	"time"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"
	"github.com/cloudevents/sdk-go/v2/types"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/vesselprojector/vessel-projector/integration/model"
)

// Structured returns the event as the CloudEvents SDK writes it in JSON.
func Structured(e model.Event) *kgo.Record {
	value, err := cloudEvent(e).MarshalJSON()
	if err != nil {
		panic(err) // only a mistake in a test's own event
	}
	return &kgo.Record{Value: value}
}

// Binary returns the event with its attributes in ce_ headers.
func Binary(e model.Event) *kgo.Record {
	event := cloudEvent(e)
	return &kgo.Record{Value: event.Data(), Headers: []kgo.RecordHeader{
		{Key: "ce_specversion", Value: []byte(event.SpecVersion())},
		{Key: "ce_id", Value: []byte(event.ID())},
		{Key: "ce_source", Value: []byte(event.Source())},
		{Key: "ce_type", Value: []byte(event.Type())},
		{Key: "ce_subject", Value: []byte(event.Subject())},
		{Key: "ce_time", Value: []byte(types.FormatTime(event.Time()))},
		{Key: "content-type", Value: []byte(cloudevents.ApplicationJSON)},
	}}
}

// JSONLines returns the events as a file for publish.
func JSONLines(events ...model.Event) string {
	var file strings.Builder
	for _, e := range events {
		file.Write(Structured(e).Value)
		file.WriteByte('\n')
	}
	return file.String()
}

// cloudEvent spells categories and ports in the case that the projector must undo.
func cloudEvent(e model.Event) cloudevents.Event {
	event := cloudevents.New()
	event.SetID(e.ID)
	event.SetSource("/tests")
	event.SetType(e.Type)
	event.SetSubject(e.Vessel.String())
	event.SetTime(e.Time)

	data := map[string]any{}
	switch e.Type {
	case model.Deleted:
		return event
	case model.Created:
		data["name"], data["category"], data["creation_center"] = e.Name, strings.ToUpper(e.Category), e.Center
		if len(e.Attributes) > 0 {
			data["attributes"] = e.Attributes
		}
	case model.Departed:
		if !e.Correction || e.Port != "" {
			data["port"], data["departed_at"] = strings.ToLower(e.Port), e.DepartedAt.Format(time.RFC3339Nano)
		}
		if e.Correction {
			data["correction"] = true
		}
	}
	if e.Visibility != "" {
		data["visibility"] = e.Visibility
	}
	if err := event.SetData(cloudevents.ApplicationJSON, data); err != nil {
		panic(err) // such a map always encodes
	}
	return event
}
