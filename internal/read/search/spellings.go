package search

import (
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/vesselprojector/vessel-projector/projection"
)

// digraphs are how these letters are written where only A to Z can be, as in AIS.
var digraphs = strings.NewReplacer(
	"ø", "oe", "Ø", "OE", "ö", "oe", "Ö", "OE", "ü", "ue", "Ü", "UE", "ä", "ae", "Ä", "AE", "å", "aa", "Å", "AA",
)

// saints maps each way to write a saint's title to one that is spelled out.
var saints = map[string]string{
	"ST": "SAINT", "SANKT": "SAINT", "SINT": "SAINT", "STE": "SAINTE", "STA": "SANTA", "STO": "SANTO",
}

// spellingsOf returns the key of a name or a text, and then the keys that spell more of it out. Both sides of a search
// are spelled out, so either may have the short form.
func spellingsOf(name, key string) []string {
	keys := []string{key}
	if !isASCII(name) {
		keys = withNew(keys, keyOf(digraphs.Replace(norm.NFC.String(name))))
	}
	return withRewritten(keys, func(key string) string { return mapWords(key, spellSaint) })
}

func spellSaint(word string) string {
	if word[0] == 'S' && saints[word] != "" {
		return saints[word]
	}
	return word
}

// withRewritten adds to the keys what a function makes of each.
func withRewritten(keys []string, rewrite func(key string) string) []string {
	for _, key := range keys {
		keys = withNew(keys, rewrite(key))
	}
	return keys
}

func withNew(keys []string, key string) []string {
	if key == "" || slices.Contains(keys, key) {
		return keys
	}
	return append(keys, key)
}

func mapWords(key string, change func(word string) string) string {
	changed := make([]byte, 0, 64)
	for word := range strings.FieldsSeq(key) {
		changed = append(append(changed, ' '), change(word)...)
	}
	if key == "" || string(changed[1:]) == key {
		return key
	}
	return string(changed[1:])
}

// An alias is a key that finds a vessel and is not the key of its name. Most vessels have none.
type alias struct {
	key    string
	former bool // of a former name, and not another spelling of the present one
}

func aliasesOf(d *Description) (all []alias) {
	for _, key := range spellingsOf(d.Name, d.key)[1:] {
		all = append(all, alias{key, false})
	}
	// A file may leave out the space between names.
	for name := range strings.SplitSeq(d.Attributes.Get(projection.FormerNames), projection.BetweenNames[:1]) {
		if key := keyOf(name); key != "" {
			for _, key := range spellingsOf(name, key) {
				all = append(all, alias{key, true})
			}
		}
	}
	return all
}

// rank turns the rank of the alias's key into the vessel's. An alias is not also forgiven a typo.
func (a alias) rank(ofKey rank) rank {
	switch t := ofKey.tier(); {
	case t > inside:
		return unranked
	case !a.former:
		return t.rank(true)
	case t == wholeName:
		return wholeFormerName.rank(false)
	}
	return inFormerName.rank(false)
}
