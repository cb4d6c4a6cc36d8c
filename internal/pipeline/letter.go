package pipeline

import (
	"bytes"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/cassandra"
	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/kafka"
)

func headerBytes(h events.Header) int { return 40 + len(h.Key) + len(h.Value) }

// refuse copies a record into a dead letter. Its key, its headers and its value
// are each kept up to the limit of a value.
func refuse(record *kafka.Record, subject uuid.UUID, reason error) cassandra.RefusedRecord {
	letter := cassandra.RefusedRecord{
		DeadLetter: cassandra.DeadLetter{
			LetterID: cassandra.LetterID{Partition: record.Partition, Offset: record.Offset},
			Reason:   reason.Error(), Subject: subject,
		},
		Record: events.Record{Timestamp: record.Timestamp},
		Cut:    record.Cut,
	}
	keep := func(b []byte) []byte {
		letter.Cut = letter.Cut || len(b) > events.MaxValueBytes
		return bytes.Clone(b[:min(len(b), events.MaxValueBytes)])
	}
	letter.Key, letter.Record.Value = keep(record.Key), keep(record.Value)
	room := events.MaxValueBytes
	for _, h := range record.Headers {
		if headerBytes(h) > room {
			letter.Cut = true
			continue
		}
		room -= headerBytes(h)
		letter.Record.Headers = append(letter.Record.Headers, events.Header{Key: h.Key, Value: keep(h.Value)})
	}
	return letter
}
