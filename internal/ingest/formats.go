package ingest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/vesselprojector/vessel-projector/internal/ingest/registry"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/internal/wire"
)

// otherFormat names the format of a value that could not be read, or returns ""
// if it knows none.
func otherFormat(r *topic.Record) string {
	const instead = "; send JSON, or Avro behind the 5-byte prefix of a Confluent-compatible registry"
	if payload, _ := wire.Unframe(r.Value); len(r.Value) == 0 || json.Valid(payload) {
		return ""
	}
	saysAvro := false
	for _, h := range r.Headers {
		key := strings.ToLower(h.Key)
		if key == "__value_schema_id" || key == "apicurio.value.globalid" || key == "apicurio.value.contentid" {
			return fmt.Sprintf("its schema's id is in the header %s, which is not read%s", h.Key, instead)
		}
		saysAvro = saysAvro || key == "content-type" && bytes.Contains(bytes.ToLower(h.Value), []byte("avro"))
	}
	switch {
	case registry.HasLongID(r.Value):
		return "it seems to start with an 8-byte schema id, as from Apicurio, which is not read" + instead
	case bytes.HasPrefix(r.Value, []byte("\x03\x00")), bytes.HasPrefix(r.Value, []byte("\x03\x05")):
		return "behind the prefix of AWS Glue's schema registry, only uncompressed JSON is read" + instead
	case bytes.HasPrefix(r.Value, []byte("\xc3\x01")):
		return "Avro's single-object encoding is not read" + instead
	case bytes.HasPrefix(r.Value, []byte("Obj\x01")):
		return "an Avro file, with its schema in it, is not read" + instead
	case saysAvro && !registry.Needed(r.Value):
		return "Avro with no schema registry prefix is not read" + instead
	}
	return ""
}
