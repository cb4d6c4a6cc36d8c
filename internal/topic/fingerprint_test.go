package topic_test

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// Write formats 1 and 2 cut a record at a fixed size of its encoding, and so at a place that depends on its batch.
func TestTheFingerprintOfACutRecordStillMatches(t *testing.T) {
	large := bytes.Repeat([]byte("ab"), topic.MaxRecordBytes)
	whole := topic.Record{Key: []byte("k"), Value: []byte("v"), Headers: []topic.Header{{Key: "h", Value: large}, {Key: "i", Value: []byte("1")}}}
	for _, delta := range []int32{0, 100, 1 << 30} {
		encoded := (&kmsg.Record{
			TimestampDelta64: int64(delta), OffsetDelta: delta, Key: whole.Key, Value: whole.Value,
			Headers: []kmsg.Header{{Key: "h", Value: large}, {Key: "i", Value: []byte("1")}},
		}).AppendTo(nil)
		_, sizeBytes := binary.Varint(encoded)
		cut := whole
		cut.Headers = []topic.Header{{Key: "h", Value: encoded[bytes.Index(encoded, large) : sizeBytes+topic.MaxRecordBytes]}}
		if !whole.Matches(cut.Fingerprint()) {
			t.Errorf("at a delta of %d it does not match", delta)
		}
		cut.Value = []byte("other")
		if whole.Matches(cut.Fingerprint()) {
			t.Errorf("at a delta of %d another record matches", delta)
		}
	}
}
