package registry

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// schema is the part of a writer's schema that says how its bytes are laid out.
// Defaults, aliases and the spelling of names play no part in that, so they are
// not checked: registries serve schemas that get them wrong.
type schema struct {
	kind     string // such as "long", "record" or "union"
	logical  string
	fields   []field   // of a record
	symbols  []string  // of an enum
	branches []*schema // of a union
	items    *schema   // of an array, or the values of a map
	size     int       // of a fixed
	scale    int       // of a decimal
}

type field struct {
	name      string
	schema    *schema
	encrypted bool
}

var primitives = []string{"null", "boolean", "int", "long", "float", "double", "bytes", "string"}

// maxNameBytes keeps the looking up of types linear in the schema's size.
const maxNameBytes = 256

// parser reads a schema, and first those that it refers to.
type parser struct {
	earlier map[string]*schema // by full name; of two versions the first counts
	own     map[string]*schema // defined in the present text
	uses    []use
	secret  secrets
}

// use is a type that is given by name, and filled in once its text has been read.
type use struct {
	name, namespace string
	schema          *schema
}

// parse takes each text after those that it refers to.
func parse(texts []string, secret secrets) (root *schema, err error) {
	p := parser{earlier: map[string]*schema{}, secret: secret}
	for _, text := range texts {
		var tree any
		if err := json.Unmarshal([]byte(text), &tree); err != nil {
			return nil, err
		}
		p.own, p.uses = map[string]*schema{}, nil
		if root, err = p.read(tree, ""); err != nil {
			return nil, err
		}
		for _, u := range p.uses {
			full := fullName(u.name, u.namespace)
			named := cmp.Or(p.own[full], p.earlier[full], p.own[u.name], p.earlier[u.name])
			if named == nil {
				return nil, fmt.Errorf("it does not define the type %q", u.name)
			}
			*u.schema = *named
		}
		for name, s := range p.own {
			p.earlier[name] = cmp.Or(p.earlier[name], s)
		}
	}
	return root, nil
}

func fullName(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return strings.TrimPrefix(name, ".")
	}
	return namespace + "." + name
}

func (p *parser) read(tree any, namespace string) (*schema, error) {
	switch tree := tree.(type) {
	case string:
		s := &schema{kind: tree}
		if !slices.Contains(primitives, tree) {
			p.uses = append(p.uses, use{tree, namespace, s})
		}
		return s, nil
	case []any:
		s := &schema{kind: "union"}
		for _, item := range tree {
			branch, err := p.read(item, namespace)
			if err != nil {
				return nil, err
			}
			s.branches = append(s.branches, branch)
		}
		return s, nil
	case map[string]any:
		return p.readObject(tree, namespace)
	}
	return nil, errors.New("a type is missing")
}

func (p *parser) readObject(o map[string]any, namespace string) (s *schema, err error) {
	s = &schema{kind: text(o["type"])}
	switch s.kind {
	case "array":
		s.items, err = p.read(o["items"], namespace)
	case "map":
		s.items, err = p.read(o["values"], namespace)
	case "record", "error", "enum", "fixed":
		err = p.define(s, o, namespace)
	default:
		s, err = p.read(o["type"], namespace)
	}
	if err != nil {
		return nil, err
	}
	if logical := text(o["logicalType"]); logical != "" {
		s.logical, s.scale = logical, number(o["scale"])
	}
	// The specification says to ignore a logical type that is invalid.
	if s.logical == "decimal" && o["logicalType"] != nil && (s.scale < 0 || number(o["precision"]) < max(1, s.scale)) {
		s.logical = ""
	}
	return s, nil
}

func (p *parser) define(s *schema, o map[string]any, namespace string) error {
	if own, ok := o["namespace"].(string); ok {
		namespace = own
	}
	name := fullName(text(o["name"]), namespace)
	if len(name) > maxNameBytes {
		return fmt.Errorf("a type's name is over %d bytes", maxNameBytes)
	}
	p.own[name] = cmp.Or(p.own[name], s)
	namespace = name[:max(0, strings.LastIndexByte(name, '.'))]

	switch s.kind {
	case "fixed":
		s.size = number(o["size"])
	case "enum":
		for _, symbol := range list(o["symbols"]) {
			s.symbols = append(s.symbols, text(symbol))
		}
	default:
		s.kind = "record"
		for _, item := range list(o["fields"]) {
			f, _ := item.(map[string]any)
			fieldType, err := p.read(f["type"], namespace)
			if err != nil {
				return err
			}
			s.fields = append(s.fields, field{text(f["name"]), fieldType, p.secret.covers(f)})
		}
	}
	return nil
}

// These give the zero value for JSON of another type.

func text(tree any) string {
	s, _ := tree.(string)
	return s
}

func list(tree any) []any {
	items, _ := tree.([]any)
	return items
}

func number(tree any) int {
	if n, ok := tree.(float64); ok {
		return int(max(-1, min(n, 1<<30)))
	}
	n, _ := strconv.Atoi(text(tree))
	return n
}
