package registry

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/twmb/avro"
	"github.com/twmb/avro/atype"
)

// Nulls and field names take no bytes in Avro, so a small record can stand for
// any amount of JSON. These bound it.
const (
	maxValues    = 20_000
	maxJSONBytes = 1 << 20
)

var errExpands = fmt.Errorf("it expands to more than %d values or %d MiB", maxValues, maxJSONBytes>>20)

// schema decodes the values of one writer's schema. It is safe for concurrent use.
type schema struct {
	texts    []string
	bytes    int // of the texts
	decoders sync.Pool
}

// decoder is a parsed schema, whose hooks count for one record at a time.
type decoder struct {
	avro   *avro.Schema
	values int // in the record being decoded
}

// parse takes each text after those that it refers to.
func parse(texts []string) (*schema, error) {
	d, err := newDecoder(texts)
	if err != nil {
		return nil, err
	}
	s := &schema{texts: texts}
	for _, text := range texts {
		s.bytes += len(text)
	}
	s.decoders.Put(d)
	return s, nil
}

func newDecoder(texts []string) (d *decoder, err error) {
	d = new(decoder)
	options := []avro.SchemaOpt{
		avro.CustomType{AvroType: atype.Record, Decode: d.count},
		avro.CustomType{AvroType: atype.Array, Decode: d.count},
		// The library would take these for UTC. With no zone, they are refused as in JSON.
		zoneless(atype.LocalTimestampMillis, time.UnixMilli),
		zoneless(atype.LocalTimestampMicros, time.UnixMicro),
		zoneless(atype.LocalTimestampNanos, func(n int64) time.Time { return time.Unix(0, n) }),
		avro.CustomType{LogicalType: atype.Date, AvroType: atype.Int, Decode: func(v any, _ *avro.SchemaNode) (any, error) {
			days, _ := v.(int32)
			return time.Unix(0, 0).UTC().AddDate(0, 0, int(days)).Format(time.DateOnly), nil
		}},
	}
	var named avro.SchemaCache
	for _, text := range texts {
		d.avro, err = named.Parse(text, options...)
		if err != nil {
			return nil, err
		}
	}
	return d, nil
}

func zoneless(logicalType string, convert func(int64) time.Time) avro.CustomType {
	return avro.CustomType{LogicalType: logicalType, AvroType: atype.Long, Decode: func(v any, _ *avro.SchemaNode) (any, error) {
		n, _ := v.(int64)
		return convert(n).UTC().Format("2006-01-02T15:04:05.999999999"), nil
	}}
}

// count ends the decoding of a record that has too many values.
func (d *decoder) count(v any, _ *avro.SchemaNode) (any, error) {
	switch v := v.(type) {
	case map[string]any:
		d.values += len(v)
	case []any:
		d.values += len(v)
	}
	if d.values > maxValues {
		return nil, errExpands
	}
	return v, nil
}

func (s *schema) decode(data []byte) (value any, err error) {
	d, spare := s.decoders.Get().(*decoder)
	if !spare {
		d, err = newDecoder(s.texts)
		if err != nil {
			return nil, err
		}
	}
	defer s.decoders.Put(d)
	d.values = 0
	rest, err := d.avro.Decode(data, &value)
	switch {
	case d.values > maxValues:
		return nil, errExpands
	case err == nil && len(rest) > 0:
		return nil, errors.New("bytes are left over")
	}
	return value, err
}

func (s *schema) toJSON(data []byte) ([]byte, error) {
	value, err := s.decode(data)
	if err != nil {
		return nil, err
	}
	var c converter
	value = c.convert(flatten(value))
	if c.bytes > maxJSONBytes {
		return nil, errExpands
	}
	return json.Marshal(value)
}

// flatten gives an event in CloudEvents' own Avro format, whose attributes are
// in a map, the shape that it has in JSON.
func flatten(value any) any {
	record, _ := value.(map[string]any)
	attributes, _ := record["attribute"].(map[string]any)
	if attributes["specversion"] != nil && record["specversion"] == nil {
		delete(record, "attribute")
		maps.Copy(record, attributes)
	}
	return value
}

// converter replaces the values that JSON lacks, and adds up the text.
type converter struct{ bytes int }

func (c *converter) convert(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for name, member := range v {
			c.bytes += len(name)
			v[name] = c.convert(member)
		}
	case []any:
		for i, item := range v {
			v[i] = c.convert(item)
		}
	case string:
		c.bytes += len(v)
		if !utf8.ValidString(v) {
			// Marshal would mend it in silence. This is refused, if the field is read.
			return json.RawMessage(`"\ud800"`)
		}
	case []byte:
		return c.convert(string(v))
	case [16]byte:
		return uuid.UUID(v).String()
	case time.Time:
		return v.UTC().Format(time.RFC3339Nano)
	case *big.Rat:
		if v.Num().BitLen()+v.Denom().BitLen() > 512 {
			return true // no field takes it, and printing it is slow
		}
		digits, _ := v.FloatPrec()
		return json.Number(v.FloatString(digits))
	case float32:
		return c.convert(float64(v))
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return fmt.Sprint(v)
		}
	}
	return value
}
