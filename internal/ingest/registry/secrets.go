package registry

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"
)

// secrets is the fields that Confluent's field encryption has turned into base64,
// which would otherwise pass for a vessel's name.
type secrets struct {
	tags   map[string]bool // the tags that the schema's rules encrypt
	fields map[string]bool // the fields to which the schema's metadata gives such a tag
}

var errEncrypted = unreadable("has a rule that may encrypt any field, and the projector decrypts nothing")

// add fails if it cannot tell which fields the schema's rules encrypt.
func (s secrets) add(schema sr.Schema) error {
	if schema.SchemaRuleSet == nil {
		return nil
	}
	for _, rule := range schema.SchemaRuleSet.DomainRules {
		if rule.Disabled || !strings.HasPrefix(rule.Type, "ENCRYPT") {
			continue
		}
		if len(rule.Tags) == 0 {
			return errEncrypted
		}
		for _, tag := range rule.Tags {
			s.tags[tag] = true
		}
	}
	if schema.SchemaMetadata == nil {
		return nil
	}
	for path, tags := range schema.SchemaMetadata.Tags {
		if !slices.ContainsFunc(tags, func(tag string) bool { return s.tags[tag] }) {
			continue
		}
		name := path[strings.LastIndexByte(path, '.')+1:]
		if strings.ContainsAny(name, "*?") {
			return errEncrypted
		}
		s.fields[name] = true
	}
	return nil
}

// covers reports whether a field is encrypted, given the field's definition in its schema.
func (s secrets) covers(field map[string]any) bool {
	isSecret := func(tag any) bool { return s.tags[text(tag)] }
	return s.fields[text(field["name"])] || slices.ContainsFunc(list(field["confluent:tags"]), isSecret)
}
