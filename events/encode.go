package events

import (
	"encoding/json"
	"time"

	"github.com/google/uuid"
)

// MarshalJSON returns the normalized event as a structured CloudEvent. It
// refuses what [Decode] would, and percent-encodes a source that is no URI reference.
func (e Event) MarshalJSON() ([]byte, error) {
	e, err := e.Normalize()
	if err != nil {
		return nil, err
	}
	wire := struct {
		SpecVersion string    `json:"specversion"`
		ID          string    `json:"id"`
		Source      string    `json:"source"`
		Type        Type      `json:"type"`
		Subject     uuid.UUID `json:"subject"`
		Time        time.Time `json:"time"`
		Data        Data      `json:"data,omitempty"`
	}{"1.0", e.ID, uriReference(e.Source), e.Data.Type(), e.Subject, e.Time, e.Data}
	if wire.Type == TypeDeleted {
		wire.Data = nil
	}
	value, err := json.Marshal(wire)
	if err == nil && e.Extensions != "" {
		value[len(value)-1] = ','
		value = append(value, e.Extensions[1:]...)
	}
	if len(value) > MaxValueBytes {
		return nil, errTooLarge
	}
	return value, err
}

// UnmarshalJSON reads a structured CloudEvent, as [Decode] does, with its extensions.
func (e *Event) UnmarshalJSON(value []byte) error {
	decoded, err := Decode(Record{Value: value})
	if err == nil {
		*e = decoded
		e.Extensions = ReadExtensions(value)
	}
	return err
}
