package registry

import (
	"bytes"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
)

// This file writes Avro's single values as JSON.

func appendInteger(out []byte, n int64, logical string) []byte {
	// A time with no zone is written with none, and so is refused as in JSON.
	const zoneless = "2006-01-02T15:04:05.999999999"
	var t time.Time
	layout := time.RFC3339Nano
	switch logical {
	case "timestamp-millis":
		t = time.UnixMilli(n)
	case "timestamp-micros":
		t = time.UnixMicro(n)
	case "timestamp-nanos":
		t = time.Unix(0, n)
	case "local-timestamp-millis":
		t, layout = time.UnixMilli(n), zoneless
	case "local-timestamp-micros":
		t, layout = time.UnixMicro(n), zoneless
	case "local-timestamp-nanos":
		t, layout = time.Unix(0, n), zoneless
	case "date":
		t, layout = time.Unix(n*24*60*60, 0), time.DateOnly
	default:
		return strconv.AppendInt(out, n, 10)
	}
	return strconv.AppendQuote(out, t.UTC().Format(layout))
}

func appendFloat(out []byte, bits uint64, size int) []byte {
	f := math.Float64frombits(bits)
	if size == 32 {
		f = float64(math.Float32frombits(uint32(bits)))
	}
	switch magnitude := math.Abs(f); {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return append(out, "[]"...) // no field takes it
	case magnitude != 0 && magnitude < 1e-6 || magnitude >= 1e21:
		return strconv.AppendFloat(out, f, 'e', -1, size)
	}
	return strconv.AppendFloat(out, f, 'f', -1, size)
}

// maxDecimal bounds a decimal's bytes and its scale, as printing a long one is slow.
const maxDecimal = 64

func appendBytes(out, b []byte, s *schema) []byte {
	switch {
	case s.logical == "uuid" && s.kind == "fixed" && len(b) == len(uuid.Nil):
		return strconv.AppendQuote(out, uuid.UUID(b).String())
	case s.logical != "decimal":
		return appendText(out, b)
	case len(b) > maxDecimal || s.scale > maxDecimal:
		return append(out, "[]"...) // no field takes it
	}
	unscaled := new(big.Int).SetBytes(b)
	if len(b) > 0 && b[0] >= 0x80 { // in two's complement
		unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	n := new(big.Rat).SetFrac(unscaled, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(s.scale)), nil))
	digits, _ := n.FloatPrec()
	return append(out, n.FloatString(digits)...)
}

// appendText writes text as a JSON string. Invalid UTF-8 is cut short and ends in half
// a surrogate pair, so that the event is refused only if it uses this field.
func appendText(out, text []byte) []byte {
	if utf8.Valid(text) {
		out, _ = jsontext.AppendQuote(out, text) // it fails only for invalid UTF-8
		return out
	}
	out = appendText(out, bytes.ToValidUTF8(text[:min(len(text), 8)], []byte("?")))
	return append(out[:len(out)-1], `\ud800"`...)
}
