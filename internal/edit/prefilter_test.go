package edit

import (
	"testing"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

var ordinaryRecord = topic.Record{
	Key:     []byte("0b5e7c1e-8f4a-4f0e-9d57-3c1f6f0a2b11"),
	Headers: []topic.Header{{Key: "content-type", Value: []byte("application/cloudevents+json")}},
	Value: []byte(`{"specversion":"1.0","id":"81","source":"/centers/le-havre","type":"vessel.created",` +
		`"subject":"0b5e7c1e-8f4a-4f0e-9d57-3c1f6f0a2b11","time":"2026-03-01T08:00:00Z",` +
		`"data":{"name":"Belle Étoile","category":"cargo","creation_center":"le-havre","visibility":"all_centers"}}`),
}

func TestThePrefilterSparesDecodingAnotherVesselsRecord(t *testing.T) {
	if p := newPrefilter(uuid.UUID{1}); !p.rulesOut(&ordinaryRecord) {
		t.Error("it was not ruled out")
	}
}

func BenchmarkPassingOverARecord(b *testing.B) {
	b.Run("prefilter", func(b *testing.B) {
		p := newPrefilter(uuid.NewSHA1(uuid.NameSpaceURL, nil))
		for b.Loop() {
			p.rulesOut(&ordinaryRecord)
		}
	})
	b.Run("decode", func(b *testing.B) {
		for b.Loop() {
			if _, _, err := ingest.Decode(b.Context(), &ordinaryRecord, nil); err != nil {
				b.Fatal(err)
			}
		}
	})
}
