package cassandra

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/gocql/gocql"
)

// args collects the values of one statement after another, in their wire form.
// The driver would allocate twice for each value, and a large round has millions.
type args struct {
	bytes   []byte
	values  []wireValue
	all     []any
	first   int // the index in all at which the current statement's values start
	entries []gocql.BatchEntry
	scratch cells
}

var argsPool = sync.Pool{New: func() any { return new(args) }}

func (a *args) release() {
	*a = args{bytes: a.bytes[:0], values: a.values[:0], all: a.all[:0], entries: a.entries[:0]}
	argsPool.Put(a)
}

type wireValue []byte

// MarshalCQL implements [gocql.Marshaler].
func (v *wireValue) MarshalCQL(gocql.TypeInfo) ([]byte, error) { return *v, nil }

func (a *args) any(value any) { a.all = append(a.all, value) }

// bindBytes may grow the buffers. That is safe, because earlier values keep pointing into the old buffers.
func bindBytes[T string | []byte](a *args, value T) {
	from := len(a.bytes)
	a.bytes = append(slices.Grow(a.bytes, 1), value...) // never nil, which is null
	a.values = append(a.values, slices.Clip(a.bytes[from:]))
	a.any(&a.values[len(a.values)-1])
}

func (a *args) bigint(n int64) {
	bindBytes(a, binary.BigEndian.AppendUint64(make([]byte, 0, 8), uint64(n)))
}

func (a *args) int(n int) { bindBytes(a, binary.BigEndian.AppendUint32(make([]byte, 0, 4), uint32(n))) }

// take returns the values since the last call.
func (a *args) take() []any {
	values := slices.Clip(a.all[a.first:])
	a.first = len(a.all)
	return values
}
