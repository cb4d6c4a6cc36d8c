package events

import "github.com/vesselprojector/vessel-projector/internal/wire"

// object is all the members of a JSON object, in the order written.
type object []member

// readObject splits a JSON object into its members. Anything else has none.
func readObject(doc []byte) (all object) {
	doc, _ = wire.Unframe(doc)
	i := skipSpace(doc, 0)
	if byteAt(doc, i) != '{' || skipValue(doc, i, 0) == invalid {
		return nil
	}
	for doc[i] != '}' {
		if i = skipSpace(doc, i+1); doc[i] != '"' {
			break
		}
		nameEnd, _ := skipString(doc, i)
		start := skipSpace(doc, skipSpace(doc, nameEnd)+1)
		end := skipValue(doc, start, 0)
		if name, err := unquote(doc[i:nameEnd]); err == nil {
			all = append(all, member{name: string(name), raw: doc[start:end]})
		}
		i = skipSpace(doc, end)
	}
	return all
}

func (o object) names() (names []string) {
	for _, m := range o {
		names = append(names, m.name)
	}
	return names
}
