package events

import (
	"errors"
	"slices"
	"strings"

	"github.com/vesselprojector/vessel-projector/internal/wire"
)

// This file improves the reason for a refusal, because a field may be missing only because it is misspelled.

// diagnose explains an envelope that could not be read, or returns err.
func (env *envelope) diagnose(r Record, err error) error {
	if !env.binary() {
		return misspelled(err, "", memberNames(r.Value))
	}
	keys := make([]string, len(r.Headers))
	for i, h := range r.Headers {
		keys[i] = h.Key
	}
	return misspelled(err, "ce_", keys)
}

// diagnoseData explains data that lacks a field, or returns err.
func (env *envelope) diagnoseData(r Record, err error) error {
	var f fields
	switch doc, _ := f.payload(env); {
	case env.binary() || doc != nil && !holdsAvro(r, doc):
		return misspelled(err, "", memberNames(doc))
	case doc == nil:
		return env.diagnose(r, err)
	}
	return refuse("data", "no JSON object; Avro inside an event's data is not read, "+
		"so send the data as JSON, or by itself as a binary record's value")
}

// holdsAvro reports whether the data of a structured record seems to be Avro.
func holdsAvro(r Record, data []byte) bool {
	data, hasPrefix := wire.Unframe(data)
	saysAvro := slices.ContainsFunc(readObject(r.Value), func(m member) bool {
		return m.name == "datacontenttype" && strings.Contains(strings.ToLower(string(m.raw)), "avro")
	})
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
	return refuse(field, "missing, but there is %s; spell it %q", quote(found), want)
}

// otherSpelling returns the name that differs from want only in case and
// punctuation, unless want itself is there.
func otherSpelling(want string, names []string) string {
	folded := wire.FoldName(want)
	i := slices.IndexFunc(names, func(name string) bool { return wire.FoldName(name) == folded })
	if i < 0 || slices.Contains(names, want) {
		return ""
	}
	return names[i]
}

func memberNames(doc []byte) (names []string) {
	for _, m := range readObject(doc) {
		names = append(names, m.name)
	}
	return names
}
