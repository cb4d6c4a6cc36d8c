package harness

import (
	"encoding/binary"
	"io/fs"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
)

// Registry is a mock schema registry on loopback.
type Registry struct {
	*srfake.Registry
	// Status, unless 0, is its answer to every request.
	Status   atomic.Int32
	Requests atomic.Int32

	t *testing.T
}

// NewRegistry returns an empty one, which ends with the test.
func NewRegistry(t *testing.T, options ...srfake.Option) *Registry {
	r := &Registry{Registry: srfake.New(options...), t: t}
	t.Cleanup(r.Close)
	r.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		r.Requests.Add(1)
		status := r.Status.Load()
		if status != 0 {
			w.WriteHeader(int(status))
		}
		return status != 0
	})
	return r
}

// Serializer writes a value as Avro behind its schema's prefix.
type Serializer func(value any) []byte

// Framed puts a schema's prefix before data.
func Framed(id int, data ...byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(id)), data...)
}

// RegisterAPI registers the schemas of api/avro, and returns their serializers by file name.
func (r *Registry) RegisterAPI(dir fs.FS) map[string]Serializer {
	r.t.Helper()
	var named avro.SchemaCache
	var references []sr.SchemaReference
	serializers := map[string]Serializer{}
	for _, name := range []string{"created", "departure_recorded", "visibility_changed", "event"} {
		text, err := fs.ReadFile(dir, name+".avsc")
		r.must(err)
		parsed, err := named.Parse(string(text))
		r.must(err)
		schema := sr.Schema{Schema: string(text)}
		if name == "event" {
			schema.References = references
		}
		serializers[name] = r.register(name, schema, parsed)
		references = append(references, sr.SchemaReference{Name: "vessel." + parsed.Root().Name, Subject: name, Version: 1})
	}
	return serializers
}

// Register adds a schema that refers to no other.
func (r *Registry) Register(text string) Serializer {
	r.t.Helper()
	parsed, err := avro.Parse(text)
	r.must(err)
	return r.register(uniqueName(), sr.Schema{Schema: text}, parsed)
}

func (r *Registry) register(subject string, schema sr.Schema, parsed *avro.Schema) Serializer {
	id, _, err := r.RegisterSchema(subject, schema)
	r.must(err)
	return func(value any) []byte {
		r.t.Helper()
		data, err := parsed.Encode(value)
		r.must(err)
		return Framed(id, data...)
	}
}

func (r *Registry) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}
