package watch

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"encoding/json"
	"io"
	"strings"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/read/changelog"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/query"
)

// place is how far a watch has got. Callers store it as a token, so its form may only grow.
type place struct {
	// The keyspace that the watch last read. Both are zero before it has a start.
	Keyspace string    `json:"keyspace"`
	ID       uuid.UUID `json:"id"`

	Position changelog.Position `json:"position"`
	// Batch is set while the changes from Position to there are being reported. They
	// go in the order of their UUIDs, and have reached last.
	Batch *changelog.Position `json:"batch,omitempty"`
	last  uuid.UUID
}

// enter makes the place one of that keyspace, or fails with [ErrLost].
func (p *place) enter(k *store.Readable, head store.Head) error {
	switch {
	case p.Keyspace == "":
		p.Position = changelog.At(head)
	case p.Keyspace == k.Name && p.ID != k.ID:
		// Unlike the target of a switch, it may lack vessels that the caller has.
		return fault.Errorf(ErrLost, "changes were lost: keyspace %q was emptied or created anew", k.Name)
	}
	p.Keyspace, p.ID = k.Name, k.ID
	return nil
}

// maxTokenBytes, once inflated, is room for 10,000 partitions.
const maxTokenBytes = 1 << 20

// tokenEncoder keeps its compressor, which is too large to make for each token.
type tokenEncoder struct{ z *zlib.Writer }

// encode returns a token without the place's last vessel. zlib's checksum catches a token that was cut short.
func (e *tokenEncoder) encode(p place) string {
	var packed bytes.Buffer
	if e.z == nil {
		e.z, _ = zlib.NewWriterLevel(nil, zlib.BestSpeed) // a valid level
	}
	e.z.Reset(&packed)
	_ = json.NewEncoder(e.z).Encode(p) // plain values, to memory
	_ = e.z.Close()
	return base64.RawURLEncoding.EncodeToString(packed.Bytes())
}

// withLast completes a token within a batch, whose changes differ only in this.
func withLast(stem string, last uuid.UUID) string { return stem + "." + last.String() }

func decodeToken(token string) (p place, err error) {
	malformed := fault.Errorf(query.ErrInvalid, "token: not one that a watch gave, or not all of it")
	stem, last, _ := strings.Cut(token, ".")
	z, err := zlib.NewReader(base64.NewDecoder(base64.RawURLEncoding, strings.NewReader(stem)))
	if err != nil {
		return p, malformed
	}
	plain, err := io.ReadAll(io.LimitReader(z, maxTokenBytes))
	if err != nil || json.Unmarshal(plain, &p) != nil || p.Keyspace == "" {
		return p, malformed
	}
	if p.Batch != nil && p.last.UnmarshalText([]byte(last)) != nil {
		return p, malformed
	}
	return p, nil
}
