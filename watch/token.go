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

// position is how far a watch has got. Callers store it as a token, so its form may only grow.
type position struct {
	// The keyspace that the watch last read. Both fields are zero until the watch has started.
	Keyspace string    `json:"keyspace"`
	ID       uuid.UUID `json:"id"`

	Log changelog.Position `json:"position"`
	// Batch is set while the changes from Log up to Batch are being reported. They are reported in the order of their
	// UUIDs, and last is the latest UUID so far.
	Batch *changelog.Position `json:"batch,omitempty"`
	last  uuid.UUID
}

// enter moves the position to that keyspace, or fails with [ErrLost].
func (p *position) enter(k *store.Readable, head store.Head) error {
	switch {
	case p.Keyspace == "":
		p.Log = changelog.At(head)
	case p.Keyspace == k.Name && p.ID != k.ID:
		// Unlike the target of a switch, it may lack vessels that the caller has.
		return fault.Errorf(ErrLost, "changes were lost: keyspace %q was emptied or created anew", k.Name)
	}
	p.Keyspace, p.ID = k.Name, k.ID
	return nil
}

// maxTokenBytes limits a token once it is inflated. It leaves room for 10,000 partitions.
const maxTokenBytes = 1 << 20

// tokenEncoder keeps its compressor, which is too large to make for each token.
type tokenEncoder struct{ z *zlib.Writer }

// encode returns a token without the position's last vessel. zlib's checksum catches a token that was cut short.
func (e *tokenEncoder) encode(p position) string {
	var packed bytes.Buffer
	if e.z == nil {
		e.z, _ = zlib.NewWriterLevel(nil, zlib.BestSpeed) // a valid level
	}
	e.z.Reset(&packed)
	_ = json.NewEncoder(e.z).Encode(p) // plain values, to memory
	_ = e.z.Close()
	return base64.RawURLEncoding.EncodeToString(packed.Bytes())
}

// withLast completes a token within a batch. The tokens of a batch differ only in their last vessel.
func withLast(stem string, last uuid.UUID) string { return stem + "." + last.String() }

func decodeToken(token string) (p position, err error) {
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
