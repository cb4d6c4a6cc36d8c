package main

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A spelling is a way in which people type a name otherwise than the register has it.
type spelling struct {
	label string
	// of returns "" for a name that cannot be typed in that way.
	of func(r *rand.Rand, name string) string
}

var spellings = []spelling{
	{"Reordered", reordered},
	{"Mistyped", mistyped},
	{"Prefixed", prefixed},
	{"Unfinished", unfinished},
	{"Spaced or punctuated otherwise", respaced},
	{"Numerals", renumbered},
}

var (
	longWord  = regexp.MustCompile(`\pL{5,}`)
	lastWord  = regexp.MustCompile(`(\pL{3,})\pL\pL$`)
	separator = regexp.MustCompile(`[^\pL\pN]+`)
	lastPart  = regexp.MustCompile(`\b\w+$`)
)

func reordered(r *rand.Rand, name string) string {
	words := strings.Fields(name)
	if len(words) < 2 {
		return ""
	}
	cut := 1 + r.IntN(len(words)-1)
	return strings.Join(slices.Concat(words[cut:], words[:cut]), " ")
}

// mistyped makes one slip, anywhere in a word of five letters or more.
func mistyped(r *rand.Rand, name string) string {
	words := longWord.FindAllString(name, -1)
	if len(words) == 0 {
		return ""
	}
	word := pick(r, words)
	letters, wrong := []rune(word), rune('A'+r.IntN(26))
	switch i := r.IntN(len(letters)); r.IntN(4) {
	case 0:
		letters[i] = wrong
	case 1:
		letters = slices.Insert(letters, i, wrong)
	case 2:
		letters = slices.Delete(letters, i, i+1)
	default:
		i = max(i, 1)
		letters[i-1], letters[i] = letters[i], letters[i-1]
	}
	if string(letters) == word {
		return ""
	}
	return strings.Replace(name, word, string(letters), 1)
}

func prefixed(r *rand.Rand, name string) string {
	return pick(r, []string{"MV ", "M/V ", "M.V. ", "MT ", "M/T ", "MS "}) + name
}

// unfinished leaves out the last two letters of a last word of five or more.
func unfinished(_ *rand.Rand, name string) string {
	if !lastWord.MatchString(name) {
		return ""
	}
	return lastWord.ReplaceAllString(name, "$1")
}

func respaced(r *rand.Rand, name string) string {
	text := separator.ReplaceAllString(name, pick(r, []string{"", " ", "-", ". "}))
	if text == name {
		return ""
	}
	return text
}

// renumbered writes a last number of up to 12 in the other kind of numerals.
func renumbered(_ *rand.Rand, name string) string {
	last := lastPart.FindString(name)
	for i, roman := range romans {
		switch digits := strconv.Itoa(i + 1); last {
		case roman:
			return strings.TrimSuffix(name, last) + digits
		case digits:
			return strings.TrimSuffix(name, last) + roman
		}
	}
	return ""
}

// question is a text, the name that it means, and a center that may see that vessel.
type question struct{ text, meant, center string }

// questions returns up to n, each about another of the vessels.
func (s spelling) questions(r *rand.Rand, vessels []vessel, n int) []question {
	var all []question
	for _, i := range r.Perm(len(vessels)) {
		if len(all) == n {
			break
		}
		if text := s.of(r, vessels[i].Name); text != "" {
			all = append(all, question{strings.ToLower(text), vessels[i].Name, vessels[i].Center})
		}
	}
	return all
}
