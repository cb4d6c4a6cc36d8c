package follower

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/read/fleet"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

// DefaultMaxVessels is the largest fleet that a reader holds in memory, unless told otherwise.
const DefaultMaxVessels = 2_000_000

// The default limit in bytes allows this much for each vessel of the limit, or of the default if that is more.
const bytesForEach = 512

// Once the fleet is found too large, reads fail for this long without another try.
const refuseFor = time.Minute

// ErrTooLarge matches the error of a fleet that is past a limit.
var ErrTooLarge = errors.New("the fleet is too large to hold in memory")

type limits struct{ vessels, bytes int }

// refusal is the last time that the fleet was found too large.
type refusal struct {
	keyspace uuid.UUID
	limits   limits
	at       time.Time
	err      error
}

// SetMaxVessels sets the size of fleet past which reads fail with [ErrTooLarge].
func (f *Follower) SetMaxVessels(n int) { f.maxVessels.Store(int64(n)) }

// SetMaxBytes is like SetMaxVessels, for the fleet's estimated memory. Zero is the default.
func (f *Follower) SetMaxBytes(n int) { f.maxBytes.Store(int64(n)) }

func (f *Follower) limits() limits {
	vessels := int(f.maxVessels.Load())
	byDefault := min(max(vessels, DefaultMaxVessels), math.MaxInt/bytesForEach) * bytesForEach
	return limits{vessels, cmp.Or(int(f.maxBytes.Load()), byDefault)}
}

// checkSize refuses a fleet that is past a limit, and remembers that.
func (f *Follower) checkSize(k *store.Readable, held *fleet.Fleet) error {
	var limit string
	most := f.limits()
	switch {
	case held.Len() > most.vessels:
		limit = fmt.Sprintf("%d vessels", most.vessels)
	case held.Bytes() > most.bytes:
		limit = fmt.Sprintf("%d bytes of vessels", most.bytes)
	default:
		return nil
	}
	err := fault.Errorf(ErrTooLarge, "keyspace %q has more than %s, the most that this reader may hold "+
		"in memory; raise that limit, or read the tables alone: no Search, nothing cached, "+
		`and names from a keyspace made by "projector rebuild --indexing tables"`, k.Name, limit)
	f.refused.Store(&refusal{k.ID, most, time.Now(), err})
	return err
}

// recentRefusal returns the error of a refusal that still stands, or nil.
func (f *Follower) recentRefusal(k *store.Readable) error {
	if r := f.refused.Load(); r != nil && r.keyspace == k.ID && r.limits == f.limits() && time.Since(r.at) < refuseFor {
		return r.err
	}
	return nil
}
