package watch

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/query"
)

// positions is a place in a topic. A partition that it lacks is at its start.
// It is not changed once it has been made.
type positions map[int]topic.Position

// earliest returns, for each partition of a, the earlier of its two positions.
func earliest(a, b positions) positions {
	least := maps.Clone(a)
	for partition, at := range a {
		if b[partition].Next < at.Next {
			least[partition] = b[partition]
		}
	}
	return least
}

// token is stored by callers, so its form may only grow.
type token struct {
	Topic      string           `json:"topic"`
	Partitions []tokenPartition `json:"partitions"`
}

type tokenPartition struct {
	Partition   int    `json:"p"`
	Next        int64  `json:"n"`
	Fingerprint string `json:"f"`
}

// maxTokenBytes, once inflated, is room for 10,000 partitions.
const maxTokenBytes = 1 << 20

// tokenEncoder keeps its compressor, which is too large to make for each change.
type tokenEncoder struct{ z *zlib.Writer }

// encode compresses, as fingerprints repeat and zlib's checksum shows a token that was cut.
func (e *tokenEncoder) encode(name string, at positions) string {
	t := token{Topic: name}
	for _, partition := range slices.Sorted(maps.Keys(at)) {
		t.Partitions = append(t.Partitions, tokenPartition{partition, at[partition].Next, at[partition].Fingerprint})
	}
	var packed bytes.Buffer
	if e.z == nil {
		e.z, _ = zlib.NewWriterLevel(nil, zlib.BestSpeed) // a valid level
	}
	e.z.Reset(&packed)
	_ = json.NewEncoder(e.z).Encode(t) // plain values, to memory
	_ = e.z.Close()
	return base64.RawURLEncoding.EncodeToString(packed.Bytes())
}

func decodeToken(s string) (name string, at positions, err error) {
	malformed := fault.Mark(query.ErrInvalid, "token: not one that a watch gave, or not all of it")
	z, err := zlib.NewReader(base64.NewDecoder(base64.RawURLEncoding, strings.NewReader(s)))
	if err != nil {
		return "", nil, malformed
	}
	plain, err := io.ReadAll(io.LimitReader(z, maxTokenBytes))
	var t token
	if err != nil || json.Unmarshal(plain, &t) != nil || t.Topic == "" {
		return "", nil, malformed
	}
	at = positions{}
	for _, p := range t.Partitions {
		if p.Partition < 0 || p.Next < 0 {
			return "", nil, malformed
		}
		at[p.Partition] = topic.Position{Next: p.Next, Fingerprint: p.Fingerprint}
	}
	return t.Topic, at, nil
}
