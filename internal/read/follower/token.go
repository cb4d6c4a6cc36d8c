package follower

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/read/changelog"
)

// place is how far a feed has got. Callers store it as a token, so its form may only grow.
type place struct {
	// The keyspace that the feed last read. Both fields are zero until the feed has started.
	Keyspace string    `json:"keyspace"`
	ID       uuid.UUID `json:"id"`

	Log changelog.Position `json:"position"`
	// Batch is set while the changes from Log up to Batch are being reported. They are reported in the order of their
	// UUIDs, and last is the latest UUID so far.
	Batch *changelog.Position `json:"batch,omitempty"`
	last  uuid.UUID
}

// enter moves the place to a state's keyspace. It fails with ErrLost if the log cannot lead from the place to the state.
func (p *place) enter(s *State) error {
	k := s.Keyspace
	switch {
	case p.Keyspace == "":
		p.Log = s.position
	case p.Keyspace == k.Name && p.ID != k.ID:
		// Unlike the target of a switch, it may lack vessels that the caller has.
		return fault.Errorf(changelog.ErrLost, "changes were lost: keyspace %q was emptied or created anew", k.Name)
	}
	p.Keyspace, p.ID = k.Name, k.ID
	if p.Batch == nil || p.Batch.Keyspace != k.ID {
		p.Batch, p.last = nil, uuid.Nil
	} else if err := p.Batch.CheckNotAhead(s.head); err != nil {
		return err
	}
	return p.Log.CheckNotAhead(s.head)
}

// maxTokenBytes limits a token once it is inflated. It leaves room for 10,000 partitions.
const maxTokenBytes = 1 << 20

// compressor serves the whole process, because it takes a mebibyte.
var compressor struct {
	sync.Mutex
	*zlib.Writer
}

// encode returns a token without the place's last vessel. zlib's checksum catches a token that was cut short.
func (p place) encode() string {
	compressor.Lock()
	defer compressor.Unlock()
	if compressor.Writer == nil {
		compressor.Writer, _ = zlib.NewWriterLevel(nil, zlib.BestSpeed) // a valid level
	}
	var packed bytes.Buffer
	compressor.Reset(&packed)
	_ = json.NewEncoder(compressor.Writer).Encode(p) // plain values, to memory
	_ = compressor.Close()
	return base64.RawURLEncoding.EncodeToString(packed.Bytes())
}

// withLast completes a token within a batch. The tokens of a batch differ only in their last vessel.
func withLast(stem string, last uuid.UUID) string { return stem + "." + last.String() }

func decodeToken(token string) (p place, err error) {
	malformed := errors.New("not one that a watch gave, or not all of it")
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
