package search

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

// naive is a name for a matcher that tries every part of it, with no index.
type naive struct {
	letters           []rune
	boundary          map[int]bool // a word starts or ends here
	tiers             []tier       // of a match that starts at each letter
	afterPrefix       int
	spellings, former []naive
	name, sortBy      string
}

func naiveOf(name string, formerNames []string) naive {
	n := naiveKey(keyOf(name))
	n.name = name
	for _, key := range spellingsOf(name, n.sortBy)[1:] {
		n.spellings = append(n.spellings, naiveKey(key))
	}
	for _, former := range formerNames {
		for _, key := range spellingsOf(former, keyOf(former)) {
			n.former = append(n.former, naiveKey(key))
		}
	}
	return n
}

func naiveKey(key string) naive {
	n := naive{sortBy: key, boundary: map[int]bool{0: true}}
	n.afterPrefix = utf8.RuneCountInString(unspaced(key[:prefixLength(key)]))
	for word := range strings.FieldsSeq(key) {
		for i, r := range word {
			at := inside
			if strings.Trim(word[:i], "0") == "" {
				at = wordStart
			} else if isNumber(word) {
				at = noMatch
			}
			n.letters, n.tiers = append(n.letters, r), append(n.tiers, at)
		}
		n.boundary[len(n.letters)] = true
	}
	return n
}

func (n naive) has(w word, at int, mayBeGlued bool) bool {
	end := at + w.letters
	if first, _ := utf8.DecodeRune(w.text); end > len(n.letters) || n.letters[at] != first {
		return false
	}
	if string(n.letters[at:end]) != string(w.text) {
		return false
	}
	oneWord := (n.tiers[at] == wordStart || n.tiers[at] == inside && mayBeGlued) && n.boundary[end]
	for i := at + 1; i < end; i++ {
		oneWord = oneWord && !n.boundary[i]
	}
	return oneWord || !w.exact
}

// oneEditApart tries every edit.
func oneEditApart(typed, meant []rune) bool {
	// differ reports whether the two are the same but for so many letters of each at i.
	differ := func(i, ofTyped, ofMeant int) bool {
		return i+ofTyped <= len(typed) && i+ofMeant <= len(meant) &&
			slices.Equal(typed[i+ofTyped:], meant[i+ofMeant:]) && slices.Equal(typed[:i], meant[:i])
	}
	for i := range max(len(typed), len(meant)) {
		missingOrWrong := (differ(i, 0, 1) || differ(i, 1, 1)) && !isDigit(meant[i])
		swapped := differ(i, 2, 2) && typed[i] == meant[i+1] && typed[i+1] == meant[i]
		if missingOrWrong || swapped || differ(i, 1, 0) {
			return true
		}
	}
	return slices.Equal(typed, meant)
}

func (n naive) tierBetween(start, end int) tier {
	if n.tiers[start] == wordStart && n.boundary[end] {
		return wholeWords
	}
	return n.tiers[start]
}

func (n naive) tierOf(w word) tier {
	best, typed := noMatch, []rune(string(w.text))
	for start := range n.letters {
		if n.has(w, start, false) {
			best = min(best, n.tierBetween(start, start+w.letters))
		}
		if !n.boundary[start] || w.number {
			continue
		}
		for end := start + w.letters - 1; end <= min(start+w.letters+1, len(n.letters)); end++ {
			allowed := max(w.letters, end-start) >= typoLetters && (n.boundary[end] || w.letters >= unfinishedTypoLetters)
			if allowed && oneEditApart(typed, n.letters[start:end]) {
				best = min(best, mistyped)
			}
		}
	}
	return best
}

func (n naive) rankOf(r reading) rank {
	worst, typos := wholeWords, map[string]bool{}
	for _, w := range r.words {
		found := n.tierOf(w)
		worst = max(worst, found)
		if found == mistyped {
			typos[string(w.text)] = true
		}
	}
	if len(typos) > 1 {
		worst = max(worst, mistypedTwice)
	}
	best := worst.rank(r.loose)
	for start := range n.letters {
		end, together := start, true
		for i, w := range r.words {
			together = together && n.has(w, end, i > 0)
			end += w.letters
		}
		switch first := start == 0 || start == n.afterPrefix; {
		case !together:
		case first && end == len(n.letters):
			best = min(best, wholeName.rank(r.loose || start > 0))
		case first && n.boundary[end]:
			best = min(best, firstWords.rank(r.loose || start > 0))
		case first:
			best = min(best, nameStart.rank(r.loose || start > 0))
		default:
			best = min(best, n.tierBetween(start, end).rank(r.loose))
		}
	}
	return best
}

// rankOfVessel also tries the other spellings and the former names.
func (n naive) rankOfVessel(r reading) rank {
	best := n.rankOf(r)
	if !slices.ContainsFunc(r.words, word.isLong) {
		return best
	}
	for _, spelling := range n.spellings {
		if t := spelling.rankOf(r).tier(); t <= inside {
			best = min(best, t.rank(true))
		}
	}
	for _, former := range n.former {
		if t := former.rankOf(r).tier(); t == wholeName {
			best = min(best, wholeFormerName.rank(false))
		} else if t <= inside {
			best = min(best, inFormerName.rank(false))
		}
	}
	return best
}

// lettersIn returns how many letters the name has, if they are some of the reading's words, or else 0.
func (n naive) lettersIn(r reading) (most int) {
	for _, spelling := range append([]naive{n}, n.spellings...) {
		for first := range r.words {
			var part []rune
			for _, w := range r.words[first:min(first+maxPartWords, len(r.words))] {
				part = append(part, []rune(string(w.text))...)
				if slices.Equal(part, spelling.letters) || slices.Equal(part, spelling.letters[spelling.afterPrefix:]) {
					most = max(most, len(part))
				}
			}
		}
	}
	return most
}

func naiveSearch(all []naive, text string) []string {
	type hit struct {
		naive
		rank   rank
		inText int
		length int
	}
	var hits []hit
	var readings []reading
	if key := keyOf(text); key != "" {
		readings = readingsOf(text, key)
	}
	for _, n := range all {
		h := hit{naive: n}
		if readings != nil {
			h.rank, h.length = unranked, utf8.RuneCountInString(n.name)
		}
		for _, r := range readings {
			h.rank = min(h.rank, n.rankOfVessel(r))
		}
		if h.rank != unranked {
			hits = append(hits, h)
		}
	}
	if hits == nil {
		for _, n := range all {
			h := hit{naive: n, length: utf8.RuneCountInString(n.name)}
			for _, r := range readings {
				h.inText = max(h.inText, n.lettersIn(r))
			}
			if h.inText > 0 {
				hits = append(hits, h)
			}
		}
	}
	slices.SortFunc(hits, func(a, b hit) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), b.inText-a.inText, a.length-b.length,
			cmp.Compare(a.sortBy, b.sortBy), cmp.Compare(a.name, b.name))
	})
	var names []string
	for _, h := range hits {
		names = append(names, h.name)
	}
	return names
}

// pieces are few, so that names share much, and many texts are nearly right.
var pieces = strings.Split("A|A|B|AB|BAN|N|NAB|ANNA|I|II|V|X|M|MV |M/S |NO|0|1|2|12|é|ø|OE|ST |SAINT|ж|Ж|ﾊﾞ|ア|Ａ|第|二|\u200b| | | |-|.", "|")

func randomName(r *rand.Rand, most int) string {
	var name string
	for range 1 + r.IntN(most) {
		name += pieces[r.IntN(len(pieces))]
	}
	return name
}

// randomText is mostly a part of some name, a little changed.
func randomText(r *rand.Rand, names []string) string {
	text := []rune(names[r.IntN(len(names))])
	i := r.IntN(len(text))
	switch r.IntN(9) {
	case 0:
		return randomName(r, 3)
	case 7:
		return randomName(r, 3) + " " + string(text)
	case 1:
		text = text[:i]
	case 2:
		text = slices.Concat(text[i:], []rune(" "), text[:i])
	case 3:
		text[i], text[max(i-1, 0)] = text[max(i-1, 0)], text[i]
	case 4:
		text[i] = 'B'
	case 5:
		text = slices.Insert(text, i, 'N')
	case 6:
		text = slices.Delete(text, i, i+1)
	default:
		text = text[i:min(len(text), i+1+r.IntN(3))]
	}
	return string(text)
}

func TestTheIndexAgreesWithANaiveMatcher(t *testing.T) {
	for seed := range uint64(3) {
		r := rand.New(rand.NewPCG(seed, 0))
		names := make([]string, 600)
		all := make([]naive, len(names))
		for i := range names {
			names[i] = randomName(r, 7)
			all[i] = naiveOf(names[i], nil)
		}
		f := newFleet(names, nil)
		for range 600 {
			renamed := uint32(r.IntN(len(names)))
			f.Remove(renamed)
			names[renamed] = randomName(r, 7)
			former := []string{all[renamed].name, randomName(r, 3)}[:r.IntN(3)]
			all[renamed] = naiveOf(names[renamed], former)
			f.vessels[renamed] = Describe(uuid.Nil, names[renamed], formerly(former...))
			f.Add(renamed)

			text := randomText(r, names)
			if got, want := f.find(text), naiveSearch(all, text); !slices.Equal(got, want) {
				t.Fatalf("seed %d: %q finds %d: %q\nwant %d: %q", seed, text, len(got), got, len(want), want)
			}
			keepsAllThatContain(t, f, projection.Fold(text))
		}
	}
}

func formerly(names ...string) events.Attributes {
	return events.NewAttributes(map[string]string{projection.FormerNames: strings.Join(names, projection.BetweenNames)})
}

func keepsAllThatContain(t *testing.T, f *fleet, fragment string) {
	t.Helper()
	scratch := NewScratch(len(f.vessels))
	defer scratch.Release()
	kept, contains := f.everyone(scratch), Containing(fragment)
	f.KeepContaining(kept, fragment, scratch)
	for slot, d := range f.vessels {
		want := strings.Contains(projection.Fold(d.Name), fragment)
		if got := kept.Test(uint(slot)) && contains(&d); got != want {
			t.Fatalf("%q contains %q: got %t, want %t", d.Name, fragment, got, want)
		}
	}
}
