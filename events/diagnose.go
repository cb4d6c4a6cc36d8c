package events

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// This file improves the reason for a refusal: a field may be missing only because
// it is misspelled, or the event is wrapped. It never turns a refusal into an event.

// diagnose explains an envelope that could not be read, or returns err.
func (env *envelope) diagnose(r Record, err error) error {
	if env.binary() {
		keys := make([]string, len(r.Headers))
		for i, h := range r.Headers {
			keys[i] = h.Key
		}
		return misspelled(err, "ce_", keys)
	}
	if !env[attrSpecVersion].absent() {
		return misspelled(err, "", memberNames(r.Value))
	}
	if key, _ := typeHeader(r.Headers); key != "" {
		return ignoredHeaders(r.Headers, key)
	}
	names := memberNames(r.Value)
	if cause := wrapping(names); cause != "" {
		return refuse("value", "%s", cause)
	}
	if spelling := otherSpelling("specversion", names); spelling != "" {
		return errSpelling("specversion", "specversion", spelling)
	}
	if inner, found := findVesselEvent(r.Value); found && names != nil && env[attrType].absent() {
		return refuse("value", "wraps a %s event; publish that one by itself", quote(inner.kind))
	}
	return err
}

// diagnoseData explains data that lacks a field, or returns err.
func (env *envelope) diagnoseData(r Record, err error) error {
	var f fields
	doc, _ := f.payload(env)
	if doc == nil && !env.binary() {
		return misspelled(err, "", memberNames(r.Value))
	}
	if !env.binary() && holdsAvro(r, doc) {
		return refuse("data", "no JSON object; Avro inside an event's data is not read, so send the data as JSON, or by itself as a binary record's value")
	}
	names := memberNames(doc)
	if fault, ok := errors.AsType[*FieldError](err); !ok || !isMissing(fault) || slices.Contains(names, fault.Field) {
		return err
	}
	if cause := wrapping(names); cause != "" {
		return refuse("data", "%s", cause)
	}
	if inner, found := findVesselEvent(doc); found {
		_, err = inner.refuse(f.text(&env[attrType]))
		return err
	}
	return misspelled(err, "", names)
}

// holdsAvro reports whether the data of a structured record seems to be Avro.
func holdsAvro(r Record, data []byte) bool {
	data, hasPrefix := unframe(data)
	saysAvro := strings.Contains(strings.ToLower(readObject(r.Value).text("datacontenttype")), "avro")
	return (hasPrefix || saysAvro) && scanObject(data, nil) != nil
}

// misspelledDeparture refuses a correction that says "none" only because its
// fields are spelled otherwise.
func (env *envelope) misspelledDeparture() error {
	var f fields
	doc, _ := f.payload(env)
	names := memberNames(doc)
	for _, field := range []string{"port", "departed_at"} {
		if spelling := otherSpelling(field, names); spelling != "" {
			return errSpelling(field, field, spelling)
		}
	}
	return nil
}

func isMissing(fault *FieldError) bool { return strings.HasPrefix(fault.Cause, "missing") }

// wrapping recognizes the well-known envelopes by the names of their members.
func wrapping(names []string) string {
	has := func(name string) bool { return slices.Contains(names, name) }
	switch {
	case has("op") && (has("before") || has("after")):
		return "a Debezium change record, which tells of a row; publish vessel events, from an outbox table for instance"
	case has("payload") && (has("schema") || len(names) == 1):
		return `wrapped in "payload", as Kafka Connect does, for Debezium too; set the converter's schemas.enable to false`
	}
	return ""
}

// typeHeader finds a CloudEvents type under the prefix of any binding.
func typeHeader(headers []Header) (key, kind string) {
	for _, h := range headers {
		if name := foldName(h.Key); name == "cetype" || name == "cloudeventstype" {
			if decoded, ok := unbase64(string(h.Value)); ok && namesVessel(string(decoded)) {
				return h.Key, string(decoded)
			}
			return h.Key, string(h.Value)
		}
	}
	return "", ""
}

// ignoredHeaders says why a record was not read as binary, although the header key holds a type.
func ignoredHeaders(headers []Header, key string) error {
	switch {
	case key != "ce_type":
		return refuse("specversion", "missing; the record has the header %s, but on Kafka the names are ce_type, ce_specversion and so on", quote(key))
	case saysStructured(headers):
		return refuse("value", "no single CloudEvent, though the content-type says so, and overrules the ce_ headers; beside those, use application/json")
	}
	return refuse("specversion", "missing; the record has a ce_type header, but no ce_specversion")
}

// misspelled names the spelling that was found for a missing field, if any.
func misspelled(err error, prefix string, names []string) error {
	fault, ok := errors.AsType[*FieldError](err)
	if !ok {
		return err
	}
	if spelling := otherSpelling(prefix+fault.Field, names); spelling != "" {
		return errSpelling(fault.Field, prefix+fault.Field, spelling)
	}
	return err
}

func errSpelling(field, want, found string) error {
	return &FieldError{Field: field, Cause: fmt.Sprintf("missing, but there is %s; spell it %q", quote(found), want)}
}

// otherSpelling returns the name that differs from want only in case and
// punctuation, unless want itself is there.
func otherSpelling(want string, names []string) string {
	folded := foldName(want)
	i := slices.IndexFunc(names, func(name string) bool { return foldName(name) == folded })
	if i < 0 || slices.Contains(names, want) {
		return ""
	}
	return names[i]
}

func foldName(name string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

func memberNames(doc []byte) []string { return readObject(doc).names() }
