package cassandra

import (
	"encoding/binary"

	"github.com/gocql/gocql"
)

// args collects the values of one statement after another, in their wire form.
// The driver would allocate twice for each, and a large round has millions.
type args struct {
	bytes  []byte
	values []wireValue
	all    []any
	first  int // of the statement being built
}

type wireValue []byte

// MarshalCQL implements [gocql.Marshaler].
func (v *wireValue) MarshalCQL(gocql.TypeInfo) ([]byte, error) { return *v, nil }

// room starts a new, larger array when one is full. What points into the old one keeps it.
func room[T any](s []T, n int) []T {
	if cap(s)-len(s) >= n {
		return s
	}
	return make([]T, 0, max(n, min(2*cap(s), 4096), 64))
}

// add binds what has been appended to a.bytes since from, and returns its size.
func (a *args) add(from int) int {
	a.values = append(room(a.values, 1), a.bytes[from:len(a.bytes):len(a.bytes)])
	a.any(&a.values[len(a.values)-1])
	return len(a.bytes) - from
}

func (a *args) any(value any) {
	if len(a.all) == cap(a.all) {
		open := a.all[a.first:]
		a.all, a.first = append(room(a.all, len(open)+1), open...), 0
	}
	a.all = append(a.all, value)
}

func bindBytes[T string | []byte](a *args, value T) int {
	a.bytes = room(a.bytes, len(value)+1) // never nil, which is null
	from := len(a.bytes)
	a.bytes = append(a.bytes, value...)
	return a.add(from)
}

func (a *args) bigint(n int64) int {
	return bindBytes(a, binary.BigEndian.AppendUint64(make([]byte, 0, 8), uint64(n)))
}

func (a *args) int(n int) int {
	return bindBytes(a, binary.BigEndian.AppendUint32(make([]byte, 0, 4), uint32(n)))
}

// take returns the values since the last call.
func (a *args) take() []any {
	values := a.all[a.first:len(a.all):len(a.all)]
	a.first = len(a.all)
	return values
}
