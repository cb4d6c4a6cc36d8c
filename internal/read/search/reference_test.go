package search

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/vesselprojector/vessel-projector/projection"
)

// naive is a name for a matcher that tries every part of it, with no index.
type naive struct {
	letters      []rune
	boundary     map[int]bool // a word starts or ends here
	tiers        []tier       // of a match that starts at each letter
	afterPrefix  int
	name, sortBy string
}

func naiveOf(name string) naive {
	key := keyOf(name)
	n := naive{name: name, sortBy: key, boundary: map[int]bool{0: true}}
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

func (n naive) has(w word, at int) bool {
	end := at + w.letters
	if end > len(n.letters) || string(n.letters[at:end]) != w.text {
		return false
	}
	oneWord := n.tiers[at] == wordStart && n.boundary[end]
	for i := at + 1; i < end; i++ {
		oneWord = oneWord && !n.boundary[i]
	}
	return oneWord || !w.exact
}

// oneEditApart tries every edit.
func oneEditApart(typed, meant []rune) bool {
	without := func(s []rune, i int) []rune { return slices.Delete(slices.Clone(s), i, i+1) }
	for i := range meant {
		if !isDigit(meant[i]) && slices.Equal(typed, without(meant, i)) {
			return true
		}
	}
	for i := range typed {
		swapped := slices.Clone(typed)
		if i > 0 {
			swapped[i-1], swapped[i] = swapped[i], swapped[i-1]
		}
		replaced := len(typed) == len(meant) && !isDigit(meant[i]) && slices.Equal(without(typed, i), without(meant, i))
		if replaced || slices.Equal(without(typed, i), meant) || slices.Equal(swapped, meant) {
			return true
		}
	}
	return false
}

func (n naive) tierOf(w word) tier {
	best := noMatch
	for start := range n.letters {
		if n.has(w, start) {
			best = min(best, n.tiers[start])
		}
		if !n.boundary[start] || w.number {
			continue
		}
		for end := start + w.letters - 1; end <= min(start+w.letters+1, len(n.letters)); end++ {
			allowed := max(w.letters, end-start) >= typoLetters && (n.boundary[end] || w.letters >= unfinishedTypoLetters)
			if allowed && oneEditApart([]rune(w.text), n.letters[start:end]) {
				best = min(best, mistyped)
			}
		}
	}
	return best
}

func (n naive) rankOf(r reading) rank {
	worst, count := wordStart, map[tier]int{}
	for _, w := range r.words {
		found := n.tierOf(w)
		worst = max(worst, found)
		count[found]++
	}
	if count[mistyped] > 1 {
		worst = max(worst, mistypedTwice)
	}
	best := worst.rank(r.loose)
	for start := range n.letters {
		end, together := start, true
		for _, w := range r.words {
			together = together && n.has(w, end)
			end += w.letters
		}
		switch first := start == 0 || start == n.afterPrefix; {
		case !together:
		case first && end == len(n.letters):
			best = min(best, wholeName.rank(r.loose || start > 0))
		case first:
			best = min(best, nameStart.rank(r.loose || start > 0))
		default:
			best = min(best, n.tiers[start].rank(r.loose))
		}
	}
	return best
}

func naiveSearch(all []naive, text string) []string {
	type hit struct {
		naive
		rank   rank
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
			h.rank = min(h.rank, n.rankOf(r))
		}
		if h.rank != unranked {
			hits = append(hits, h)
		}
	}
	slices.SortFunc(hits, func(a, b hit) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), a.length-b.length, cmp.Compare(a.sortBy, b.sortBy), cmp.Compare(a.name, b.name))
	})
	var names []string
	for _, h := range hits {
		names = append(names, h.name)
	}
	return names
}

// pieces are few, so that names share much, and many texts are nearly right.
var pieces = strings.Split("A|A|B|AB|BAN|N|NAB|ANNA|I|II|V|X|M|MV |M/S |NO|0|1|2|12|é|ж|Ж|ﾊﾞ|ア|Ａ|第|二|\u200b| | | |-|.", "|")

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
	switch r.IntN(8) {
	case 0:
		return randomName(r, 3)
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
			all[i] = naiveOf(names[i])
		}
		f := newFleet(names, nil)
		for range 600 {
			renamed := uint32(r.IntN(len(names)))
			f.Remove(renamed)
			names[renamed] = randomName(r, 7)
			all[renamed] = naiveOf(names[renamed])
			f.vessels[renamed] = Describe(names[renamed], "")
			f.Add(renamed)

			text := randomText(r, names)
			if got, want := f.find(text), naiveSearch(all, text); !slices.Equal(got, want) {
				t.Fatalf("seed %d: %q finds %d: %q\nwant %d: %q", seed, text, len(got), got, len(want), want)
			}
			keepsAllThatContain(t, f, projection.Fold(text))
		}
	}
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
