package projection

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"pgregory.net/rapid"
)

func TestFold(t *testing.T) {
	for name, want := range map[string]string{
		"BØMLO": "bomlo", "MÆRSK": "maersk", " Belle \u00a0 Étoile ": "belle etoile", "E\u0301toile": "etoile",
		"Straße": "strasse", "İSTANBUL ılık": "istanbul ilik", "Łódź": "lodz", "Þór": "thor", "ΟΔΥΣΣΕΎΣ": "οδυσσευσ",
		"Ǿ": "o", "海燕 Petrel": "海燕 petrel", "한진": "한진", "がんばれ": "がんばれ", "100% A_B": "100% a_b",
	} {
		if got := Fold(name); got != want {
			t.Errorf("Fold(%q) = %q, want %q", name, got, want)
		}
	}
}

// Name rows are keyed by the folding. If an upgrade of Go or x/text fails this,
// the format needs a new number and a migration.
func TestFoldingIsPinned(t *testing.T) {
	digest := sha256.New()
	// Latin, Greek, Cyrillic and their accents; spaces; kana; ligatures; full-width forms.
	for _, block := range [][2]rune{{0, 0x52f}, {0x1e00, 0x206f}, {0x3000, 0x30ff}, {0xfb00, 0xfb06}, {0xff01, 0xff9f}} {
		for r := block[0]; r <= block[1]; r++ {
			fmt.Fprintln(digest, Fold("a"+string(r)+"a"))
		}
	}
	const want = "9310ce6db6df7e8cb70ba870b4a01df8a1d6f231c43164a3dbecad6f7d4fd19e"
	if got := fmt.Sprintf("%x", digest.Sum(nil)); got != want {
		t.Errorf("got %s", got)
	}
}

func TestSuffixes(t *testing.T) {
	want := []string{"a", "ana", "ana bana", "a banana", "anana", "banana", "na", "na banan", "nana"}
	slices.Sort(want)
	if got := Suffixes("ana banana"); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestTheIndexFindsEveryFragment(t *testing.T) {
	text := func(most int) *rapid.Generator[string] {
		return rapid.StringOfN(rapid.RuneFrom([]rune("aaAbø 海")), 1, most, -1)
	}
	rapid.Check(t, func(t *rapid.T) {
		name, fragment := text(24).Draw(t, "name"), Fold(text(10).Draw(t, "fragment"))
		if fragment == "" {
			return
		}
		suffixes := Suffixes(Fold(name))
		least, ok := Match(name, fragment)
		if ok != strings.Contains(Fold(name), fragment) {
			t.Fatalf("Match says %v", ok)
		}
		if met := slices.IndexFunc(suffixes, func(s string) bool { return strings.HasPrefix(s, Clip(fragment)) }); ok && suffixes[met] != least {
			t.Fatalf("a search meets %q first, not %q", suffixes[met], least)
		}
		for _, s := range append(suffixes, fragment, " "+fragment) {
			if isSuffix(Fold(name), s) != slices.Contains(suffixes, s) {
				t.Fatalf("isSuffix is wrong about %q", s)
			}
		}
	})
}

func TestEveryRankHasOneUUID(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := rapid.SliceOfN(rapid.Byte(), 16, 16).Draw(t, "bytes")
		if id := uuid.UUID(b); RankOf(id).UUID() != id || RankOf(Rank(b).UUID()) != Rank(b) {
			t.Fatal("no round trip")
		}
	})
}
