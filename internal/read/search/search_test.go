package search

import (
	"slices"
	"strings"
	"testing"

	"github.com/bits-and-blooms/bitset"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
)

// fleet is an index, and the vessels behind it.
type fleet struct {
	*Index
	vessels []Description
}

func newFleet(names []string, attributes map[int]events.Attributes) *fleet {
	f := &fleet{}
	f.Index = NewIndex(func(slot uint32) *Description { return &f.vessels[slot] })
	for slot, name := range names {
		f.vessels = append(f.vessels, Describe(uuid.Nil, name, attributes[slot]))
		f.Add(uint32(slot))
	}
	return f
}

func (f *fleet) everyone(scratch *Scratch) *bitset.BitSet {
	return scratch.Empty().FlipRange(0, uint(len(f.vessels)))
}

// find returns the names that match, best first.
func (f *fleet) find(text string) []string {
	names, _ := f.findHow(text)
	return names
}

func (f *fleet) findHow(text string) (names []string, matches []Match) {
	scratch := NewScratch(len(f.vessels))
	defer scratch.Release()
	ranks, hasText := f.Find(text, f.everyone(scratch), scratch)
	order := ShortestFirst
	if !hasText {
		ranks, order = []Group{{BitSet: f.everyone(scratch)}}, Alphabetically
	}
	for _, set := range ranks {
		var found []*Description
		for slot := range set.EachSet() {
			found = append(found, &f.vessels[slot])
		}
		slices.SortFunc(found, order)
		for _, d := range found {
			names, matches = append(names, d.Name), append(matches, set.Match)
		}
	}
	return names, matches
}

func TestWhatANameIsFoundBy(t *testing.T) {
	for _, c := range []struct{ name, by, notBy string }{
		// Punctuation and spacing.
		{"FISHER'S LUCK", "fisher’s luck|fishers luck|fisherʼs|fisher´s luck|fishersluck", "fishes lock"},
		{"FISHERS LUCK", "fisher's luck|fisher-s", ""},
		{"CMA CGM T. RUBENS", "cma-cgm|cmacgm|c.m.a. c.g.m.|cma cgm t rubens|(rubens)", "cma cgn"},
		{"SEASTAR", "sea star|sea-star|star", "sea stat"},
		{"SALT & PEPPER", "salt and pepper|salt pepper|salt&pepper", "and"},
		{"海・光", "海光|海　光|光、海", "光海"},
		{"★", "★", "-"},
		// Forms of letters.
		{"ＫＡＩ ７", "kai 7|kai ⑦|kai ٧|kai ۷|kai ७|kai Ⅶ", "kai 1"},
		{"ｶﾓﾒ ﾊﾞﾗ", "カモメ|バラ|ハ゛ラ|かもめ", "ハラ|パラ"},
		{"TAIL\u200bWIND\u00adS", "tailwinds|tail wind|\ufefftail\u200d\u2060winds", ""},
		{"ÇAĞRI IŞIK", "cagri isik|çağrı ışık", ""},
		{"ΝΗΣΟΣ ΧΙΟΣ", "νήσος χίος|χιοσ νησοσ|νησσο", ""},
		{"ПЁТР ВЕЛИКИЙ", "петр|великий петр|велекий пет|т/х петр", "петя"},
		{"ΑΓ\u0049\u0041 ΖΩΝ\u0048 ΙΙ", "αγία ζώνη|ζωνη 2|ζωνη ii|ζωνη ιι", "ζωνη 3"}, // three Latin letters, and a Greek II
		{"S\u0415\u0410 M\u0391X", "sea max", ""},                                     // Cyrillic and Greek ones
		{"أمـــل البَحر", "امل البحر|البحر أمل", "عمل"},
		{"เรือน้ำ", "น้ำ", "นำ"},
		{"한진 부산", "한진부산|부산 한진", "하진"},
		// Letters that are spelled out, and saints.
		{"GRØNHØJ", "groenhoej|gronhoj|grönhöj|grønhoej|groenh|mv groenhoej", ""},
		{"SUEDSTROEM", "südström|SU\u0308DSTRØM", ""},
		{"BLÅ MÄRTA", "blaa maerta|maerta blaa|bla marta", ""},
		{"BLAA MAERTA", "blå märta", ""},
		{"SAINT-YVES II", "st yves|St. Yves 2|yves st", "sta yves"},
		{"ST. BJØRN", "saint bjorn|saint bjoern|st bjoern|sankt björn", ""},
		{"STE ANNE", "sainte anne|sainte-anne", ""},
		{"SANTA RITA", "sta. rita", ""},
		{"STAR", "st", "saint"},
		// Order, and unfinished words.
		{"MÆRSK ESSEN", "essen maersk|essen mv maersk|essen m/v maersk|ess mae|maersk e|e m|rsk", "maersk x|essen maersk line"},
		// Prefixes.
		{"ESSEN", "MV Essen|M/V Essen|m.v. essen|M/T ESSEN|ss essen|LNG/C Essen|n/m essen", "mv|xy essen|essen mv"},
		{"M/S ESSEN", "ms essen|mv essen|essen", ""},
		// Numbers.
		{"EUROPA II", "europa 2|europa2|2 europa|europa 02|europa ii|europa Ⅱ", "europa 3|europa 1|europa iii"},
		{"EUROPA 2", "europa ii|MV Europa II|europa no. 2|europa 02|europa #2", "europa i|europa iii|europa 22"},
		{"EUROPA VII", "europa 7|europa v", "europa ii|europa 2|europa 5"},
		{"VEGA 12", "vegaxii|vega12|mv vegaxii", "vegaxiii"},
		{"VEGAIII", "vega 3|vega3|vega iii", "vega 2|3"},
		{"X-PRESS 4", "x press iv|xpress 4", ""},
		{"KAI NO.12529", "kai no 12529|kai 125|kai n°12529|kai № 12529|no 12 529", "kai 12528|kai 15229|kai 529"},
		{"0086 SWEDEN", "86|0086|sweden 86", "6"},
		{"第十八光丸", "光丸第18|光丸第十八|第18光丸|第１８ 光丸|十八", "第8光丸"},
		{"光丸 21", "第21光丸|光丸第21", "光丸第1"},
		{"第21光丸", "第二十一光丸|光丸第21|光丸第二十一", "第二十光丸"},
		// Typos.
		{"MAERSK ESSEN", "mearsk|amersk|naersk|aersk|xmaersk|maersc|maerks|maerssk|maesk|esen|essne mearsk", "mearks|nearsk|esn|esse x"},
		{"OCEAN MAJESTY", "0cean majesty|ocean maje5ty", "0cean 5"},
		{"STAR", "starr|sttar", "stat|tsar|str"},
		{"MARITIME", "mairtime|mairtim", "maria|mairti"},
	} {
		// With only a few vessels, a search would rank them all without asking the index.
		const copies = fewCandidates + 1
		f := newFleet(slices.Repeat([]string{c.name}, copies), nil)
		for want, texts := range []string{c.notBy, c.by} {
			for text := range strings.SplitSeq(texts, "|") {
				_, matches := f.findHow(text)
				matches = slices.DeleteFunc(matches, func(m Match) bool { return m == PartOfText }) // it has its own test
				if total := len(matches); text != "" && total != want*copies {
					t.Errorf("%q finds %q %d times, want %d", text, c.name, total, want*copies)
				}
			}
		}
	}
}

func TestRanking(t *testing.T) {
	for text, order := range map[string]string{
		"marin":        "MARIN|M/V MARIN|MARIN STAR|LE MARIN|MARINA|MARINE|BLUE MARINER|AQUAMARINE|MARIA|MARTIN",
		"ma":           "M.A.|MA BELLE|YO YO MA|MAJA|MAERSK|LE MANS|EMMA|BW PUMA",
		"star ii":      "STAR II|STAR 2|II STAR|STAR III|NORDSTAR II",
		"essex mearsk": "MAERSK ESSEX|MAERSK ESSEN",
		"my way":       "MY WAY|WAY|MY WAYFARER|WAYFARER",
		"":             "7 SEAS|Ægir|agnes|ALBA|Ålesund|'T HOOGE|ZEUS",
	} {
		want := strings.Split(order, "|")
		names := slices.Clone(want)
		slices.Reverse(names)
		if got := newFleet(names, nil).find(text); !slices.Equal(got, want) {
			t.Errorf("%q finds %q, want %q", text, got, want)
		}
	}
}

func TestIdentifiers(t *testing.T) {
	f := newFleet([]string{"A LONG NAME", "ANOTHER", "LAXY 55"}, map[int]events.Attributes{
		0: events.NewAttributes(map[string]string{"imo": "9074729", "mmsi": "257 123 000", "callsign": "LAXY5", "flag": "NO9"}),
		1: events.NewAttributes(map[string]string{"imo": "IMO 9176187"}),
	})
	for want, texts := range map[string]string{
		"A LONG NAME":         "9074729|IMO 9074729|imo9074729|imo:9074729|IMO No. 9074729|９０７４７２９|257123000|MMSI 257123000|call sign laxy5",
		"ANOTHER":             "9176187|IMO 9176187",
		"A LONG NAME|LAXY 55": "laxy5|LA-XY 5",
		"":                    "907472|9074728|imo|no9",
	} {
		for text := range strings.SplitSeq(texts, "|") {
			if got := f.find(text); strings.Join(got, "|") != want {
				t.Errorf("%q finds %q, want %q", text, got, want)
			}
		}
	}
}

func TestHowAVesselMatched(t *testing.T) {
	f := newFleet([]string{"ELBE ESSEX", "NORDLYS", "ELBE ESSEN II", "POLLUX", "M/V LYRA", "LYRA NOVA", "ST ÅSA", "LYRA"},
		map[int]events.Attributes{
			1: formerly("Sørlys", "Elbe Essen"),
			3: formerly("ELBE ESSENCE"),
			7: events.NewAttributes(map[string]string{"imo": "9074729"}),
		})
	for text, want := range map[string]string{
		"elbe essen":             "ELBE ESSEN II: name|NORDLYS: former_name|POLLUX: former_name|ELBE ESSEX: typo",
		"soerlys":                "NORDLYS: former_name",
		"sorlys elbe":            "", // words of two names
		"9074729":                "LYRA: identifier",
		"KW 12 Lyra Nova":        "LYRA NOVA: part_of_text|LYRA: part_of_text|M/V LYRA: part_of_text",
		"Pollux (IMO 9074729)":   "LYRA: part_of_text|POLLUX: part_of_text",
		"trawler saint aasa":     "ST ÅSA: part_of_text",
		"elbe essen 2 of bremen": "ELBE ESSEN II: part_of_text",
		"lyra nova":              "LYRA NOVA: name", // something else matches
		"trawler polluxes":       "",
	} {
		names, matches := f.findHow(text)
		for i := range names {
			names[i] += ": " + string(matches[i])
		}
		if got := strings.Join(names, "|"); got != want {
			t.Errorf("%q finds %q, want %q", text, got, want)
		}
	}
}

func TestTheIDThatAVesselWasImportedBy(t *testing.T) {
	id, err := events.VesselID("cfr", "NOR000120034")
	if err != nil {
		t.Fatal(err)
	}
	attributes := events.NewAttributes(map[string]string{"cfr": "NOR000120034", "boat": "B17"})
	f := newFleet(nil, nil)
	f.vessels = []Description{Describe(id, "IMPORTED", attributes), Describe(uuid.NewSHA1(id, nil), "OTHER", attributes)}
	f.Add(0)
	f.Add(1)
	for want, texts := range map[string]string{
		"IMPORTED": "NOR000120034|nor 000 120 034|NOR-000120034|cfr:nor000120034|CFR No. NOR000120034",
		"":         "NOR00012003|NOR000120035|cfr|b17",
	} {
		for text := range strings.SplitSeq(texts, "|") {
			if got := f.find(text); strings.Join(got, "|") != want {
				t.Errorf("%q finds %q, want %q", text, got, want)
			}
		}
	}
}
