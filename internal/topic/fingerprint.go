package topic

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/google/uuid"
)

// Keyspaces store fingerprints, so neither form may change. A record's fingerprint is preferred
// to the topic's id, because it also holds on a copy of the topic that keeps the offsets.
const (
	recordFormat = "%d:%08x"
	// IDPrefix starts each [IDFingerprint].
	IDPrefix = "topic:"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Fingerprint tells a record from another that took its offset.
func (r Record) Fingerprint() string {
	sum := crc32.Update(uint32(r.Timestamp.UnixMilli()), castagnoli, r.Key)
	for _, h := range r.Headers {
		sum = crc32.Update(sum, castagnoli, h.Value)
	}
	return fmt.Sprintf(recordFormat, r.Offset, crc32.Update(sum, castagnoli, r.Value))
}

// RecordOffset returns the offset of the fingerprint's record, or -1 if the fingerprint is not a record's.
func (p Position) RecordOffset() (offset int64) {
	if _, err := fmt.Sscanf(p.Fingerprint, recordFormat, &offset, new(uint32)); err != nil {
		return -1
	}
	return offset
}

// Matches reports whether a stored fingerprint is this record's.
func (r Record) Matches(fingerprint string) bool {
	if r.Fingerprint() == fingerprint {
		return true
	}
	if r.Truncated && len(r.Headers) == MaxHeaders {
		// Up to write format 3 the fingerprint covered the headers that are now dropped, so only the offset can match.
		return Position{Fingerprint: fingerprint}.RecordOffset() == r.Offset
	}
	// Write formats 1 and 2 covered only the first MaxRecordBytes of a record in
	// Kafka's encoding. That starts with 3 to 16 bytes that depend on its batch.
	for lead := 3; lead <= 16; lead++ {
		if r.cut(MaxRecordBytes-lead).Fingerprint() == fingerprint {
			return true
		}
	}
	return false
}

// cut returns as much of the record as Kafka encodes in so many bytes, counted from its key.
func (r Record) cut(room int) Record {
	skipLength := func(n int) { room -= len(binary.AppendVarint(nil, int64(n))) }
	take := func(field []byte) []byte {
		skipLength(len(field))
		field = field[:max(0, min(len(field), room))]
		room -= len(field)
		return field
	}
	r.Key = take(r.Key)
	r.Value = take(r.Value)
	skipLength(len(r.Headers))
	r.Headers = slices.Clone(r.Headers)
	for i, h := range r.Headers {
		take([]byte(h.Key))
		r.Headers[i].Value = take(h.Value)
	}
	return r
}

// IDFingerprint returns the fingerprint of a position before which no record was read.
// It is empty before Kafka 2.8, where topics have no id.
func IDFingerprint(topicID uuid.UUID) string {
	if topicID == uuid.Nil {
		return ""
	}
	return IDPrefix + topicID.String()
}
