package projection

import (
	"encoding/hex"
	"flag"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"

	"github.com/vesselprojector/vessel-projector/events"
)

func TestMain(m *testing.M) {
	// Defaults, which -rapid.seed and -rapid.checks override.
	if flag.Set("rapid.seed", "1") != nil || flag.Set("rapid.checks", "2000") != nil {
		panic("rapid's flags have changed")
	}
	os.Exit(m.Run())
}

func drawTopic(t *rapid.T) []Facts {
	topic := make([]Facts, rapid.IntRange(1, 12).Draw(t, "records"))
	for i := range topic {
		topic[i] = randomFacts(func(n int) int { return rapid.IntRange(0, n-1).Draw(t, "pick") }, int64(i))
	}
	return topic
}

func TestAnyOrderRepetitionAndGroupingGivesTheSameRows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		topic := drawTopic(t)
		inOrder := newWorld(Tables)
		for _, f := range topic {
			inOrder.write(f, 1)
		}

		delivered := append(rapid.SliceOf(rapid.SampledFrom(topic)).Draw(t, "repeats"), topic...)
		delivered = rapid.Permutation(delivered).Draw(t, "order")
		jumbled := newWorld(Tables)
		for len(delivered) > 0 {
			n := rapid.IntRange(1, len(delivered)).Draw(t, "round")
			jumbled.write(mergeAll(delivered[:n]...), 1)
			delivered = delivered[n:]
		}
		if jumbled.state != inOrder.state || !maps.Equal(jumbled.live(), inOrder.live()) {
			t.Fatalf("in order: %v\njumbled: %v", inOrder.live(), jumbled.live())
		}
	})
}

func TestRules(t *testing.T) {
	public, private := created("Ada", events.AllCenters), created("Ada", events.CreationCenterOnly)
	deleted := events.Deleted{}
	for name, c := range map[string]struct {
		facts []Facts
		want  string
	}{
		"facts wait for a Created":                  {[]Facts{at(1, 0, 0, reveal)}, "absent"},
		"an early hide counts once it is created":   {[]Facts{at(1, 0, 0, hide), at(2, 0, 1, public)}, "hidden"},
		"a reveal lifts a private Created":          {[]Facts{at(1, 0, 0, private), at(2, 0, 1, reveal)}, "public"},
		"a re-sent private Created hides":           {[]Facts{at(1, 0, 0, public), at(2, 0, 1, reveal), at(3, 0, 2, private)}, "hidden"},
		"a re-sent public Created does not reveal":  {[]Facts{at(1, 0, 0, public), at(2, 0, 1, hide), at(3, 0, 2, public)}, "hidden"},
		"a public Created replaces a private one":   {[]Facts{at(1, 0, 0, private), at(2, 0, 1, public)}, "public"},
		"the later time wins, not the later offset": {[]Facts{at(1, 0, 0, public), at(3, 0, 1, reveal), at(2, 0, 2, hide)}, "public"},
		"a reveal sent again loses a tie to a hide": {[]Facts{at(1, 0, 0, public), at(2, 0, 1, reveal), at(2, 0, 2, hide), at(2, 0, 3, reveal)}, "hidden"},
		"a tie with a Created goes by offset":       {[]Facts{at(1, 0, 0, private), at(1, 0, 1, reveal)}, "public"},
		"a tie across partitions hides":             {[]Facts{at(1, 0, 0, public), at(2, 0, 1, hide), at(2, 1, 2, reveal)}, "hidden"},
		"a tie across partitions deletes":           {[]Facts{at(1, 0, 0, deleted), at(1, 1, 1, public)}, "absent"},
		"a later Created brings it back as it was":  {[]Facts{at(1, 0, 0, hide), at(2, 0, 1, deleted), at(3, 0, 2, public)}, "hidden"},
		"a new topic's record follows the old's":    {[]Facts{at(1, 5, 9, deleted).OfEarlierTopic(), at(1, 0, 0, public)}, "public"},
		"a new topic's record replaces the old's":   {[]Facts{at(1, 5, 9, public).OfEarlierTopic(), at(1, 0, 0, private)}, "hidden"},
	} {
		facts := mergeAll(c.facts...)
		v, exists := facts.Vessel(testVessel)
		got := "absent"
		if exists {
			got = map[string]string{events.PublicScope: "public", "oslo": "hidden"}[v.Scope()]
		}
		if got != c.want || !strings.HasPrefix(facts.Explain(), c.want+": ") {
			t.Errorf("%s: %s (%s), want %s", name, got, facts.Explain(), c.want)
		}
	}
}

func TestDepartureIsTheLatestToDepartAndShowsOnlyForCargo(t *testing.T) {
	facts := mergeAll(
		at(1, 0, 0, events.Created{Name: "Ada", Category: "ferry", CreationCenter: "oslo"}),
		at(2, 0, 1, events.DepartureRecorded{Port: "NOOSL", DepartedAt: time.Unix(9, 0)}),
		at(3, 0, 2, events.DepartureRecorded{Port: "FRBES", DepartedAt: time.Unix(8, 0)}))
	if v, _ := facts.Vessel(testVessel); v.Departed() {
		t.Errorf("a ferry shows a departure: %+v", v)
	}
	if v, _ := facts.Merge(at(4, 0, 3, created("Ada", ""))).Vessel(testVessel); v.LastDeparturePort != "NOOSL" {
		t.Errorf("as cargo: %+v", v)
	}
}

func TestACorrectionVoidsTheDepartureThatItFollows(t *testing.T) {
	depart := func(told int, port string, left int64, correction bool) Facts {
		return at(told, 0, int64(told), events.DepartureRecorded{Port: port, DepartedAt: time.Unix(left, 0), Correction: correction})
	}
	ada, tooLate := at(1, 0, 0, created("Ada", "")), depart(2, "WRONG", 900, false)
	for want, history := range map[string][]Facts{
		"RIGHT":  {tooLate, depart(3, "RIGHT", 100, true)},
		"":       {tooLate, depart(3, "", 0, true)},
		"AGAIN":  {tooLate, depart(3, "RIGHT", 500, true), depart(4, "AGAIN", 100, true)},
		"NEXT":   {tooLate, depart(3, "RIGHT", 100, true), depart(4, "NEXT", 1000, false)},
		"LATER":  {depart(3, "LATER", 500, true), depart(4, "EARLIER", 100, false)},
		"SAILED": {depart(3, "", 0, true), depart(4, "SAILED", 100, false)},
	} {
		if v, _ := mergeAll(append(history, ada)...).Vessel(testVessel); v.LastDeparturePort != want {
			t.Errorf("the port is %q, want %q", v.LastDeparturePort, want)
		}
	}
}

func TestADeletionErasesTheCreatedFromTheJournal(t *testing.T) {
	if facts := mergeAll(at(1, 0, 0, created("Ada", "")), at(2, 0, 1, events.Deleted{})); facts.Created != (Creation{}) {
		t.Errorf("still there: %+v", facts.Created)
	}
}

func storedFacts(category, center, port string) Facts {
	return at(1, 0, 0, events.Created{Name: "Ａda", Category: category, CreationCenter: center}).
		Merge(at(2, 0, 1, events.DepartureRecorded{Port: port, DepartedAt: time.Unix(9, 0)}))
}

func TestNormalizeNarrowsStoredTextUnlessAnEventCouldNotHoldIt(t *testing.T) {
	for stored, want := range map[Facts]Facts{
		{}: {},
		storedFacts("ｃａｒｇｏ", "Ｋｏｂｅ\u3000２", "ＪＰ神戸"): storedFacts("cargo", "Kobe 2", "JP神戸"),
		storedFacts("ｔｕｇ\x00", "＿ＡＬＬ", "ＪＰＵＫＢ"):     storedFacts("ｔｕｇ\x00", "＿ＡＬＬ", "JPUKB"),
	} {
		if got := stored.Normalize(); !got.SameEvents(want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestNarrowedTextWinsInAnyOrder(t *testing.T) {
	text := rapid.Map(rapid.StringOfN(rapid.RuneFrom([]rune("1１-－=＝\u0338神ｱ\x00")), 1, 3, -1), norm.NFC.String)
	stored := rapid.Custom(func(t *rapid.T) Facts {
		return storedFacts(text.Draw(t, "category"), text.Draw(t, "center"), text.Draw(t, "port"))
	})
	rapid.Check(t, func(t *rapid.T) {
		a, b, c := stored.Draw(t, "a"), stored.Draw(t, "b"), stored.Draw(t, "c")
		if a.Merge(b) != b.Merge(a) || a.Merge(b).Merge(c) != a.Merge(b.Merge(c)) || a.Merge(a) != a {
			t.Fatal("order matters")
		}
		if narrowed := a.Normalize(); a.Merge(narrowed) != narrowed || narrowed.Normalize() != narrowed {
			t.Fatalf("%+v does not settle at %+v", a, narrowed)
		}
	})
}

func TestOrigin(t *testing.T) {
	if era, offset := at(1, 0, 81, hide).OfEarlierTopic().OfEarlierTopic().Hidden.Origin(); era != 2 || offset != 81 {
		t.Errorf("era %d, offset %d", era, offset)
	}
}

func TestFactsSurviveTheJournal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		facts := mergeAll(drawTopic(t)...).OfEarlierTopic().Merge(drawTopic(t)[0])
		encoded := facts.Encode()
		if got, err := DecodeFacts(string(encoded)); err != nil || got != facts {
			t.Fatalf("got %+v, %v", got, err)
		}
		if _, err := DecodeFacts(string(encoded[:len(encoded)-1])); err == nil {
			t.Fatal("read facts that were cut off")
		}
	})
}

// Keyspaces hold these bytes. If this fails, the format needs a new number and a migration.
func TestJournalEncodingIsPinned(t *testing.T) {
	facts := mergeAll(at(1, 1, 10, events.Deleted{}), at(2, 2, 20, created("Bø", events.AllCenters)), at(3, 3, 30, hide), at(4, 4, 40, reveal),
		at(5, 5, 50, events.DepartureRecorded{Port: "NOOSL", DepartedAt: time.Unix(6, 0)}))
	const want = "3f8092f401042880897a0214809bee02063c80a4e803085080ade2040a640642c3b80a636172676f086f736c6f0a4e4f4f534ce05d"
	if got := hex.EncodeToString(facts.Encode()); got != want {
		t.Errorf("got %s", got)
	}
	facts = mergeAll(at(1, 0, 0, created("Bø", "")), at(2, 0, 1, events.Deleted{}), at(3, 0, 2, events.DepartureRecorded{Correction: true}))
	const format2, tail = "c28092f4010002809bee0200040000", "0200086f736c6f"
	if got := hex.EncodeToString(facts.Encode()); got != format2+tail {
		t.Errorf("with an erased Created and a correction, got %s", got)
	}
	stored, _ := hex.DecodeString(format2)
	if got, err := DecodeFacts(string(stored)); err != nil || !got.SameEvents(facts) {
		t.Errorf("format 2 gives %+v, %v", got, err)
	}
	facts = FactsOf(events.Event{ID: events.ImportIDPrefix + "1", Time: time.UnixMicro(1), Data: events.Created{
		Name: "A", Category: "b", CreationCenter: "c", Attributes: events.NewAttributes(map[string]string{"imo": "1"}),
	}}, 0, 0)
	if got := hex.EncodeToString(facts.Encode()); got != "01020000024102620263010c696d6fff31ff" {
		t.Errorf("an import's, with attributes: got %s", got)
	}
}

func TestTheAudienceOutlastsTheEventsThatGaveIt(t *testing.T) {
	own := func(told int, center string) Facts {
		return at(told, 0, 0, events.Created{Name: "Ada", Category: "tug", CreationCenter: center})
	}
	moved := mergeAll(own(1, "oslo"), own(2, "brest"), at(3, 0, 0, events.Deleted{})).Audience
	if !moved.Includes("oslo") || !moved.Includes("brest") || moved.Includes("kobe") || moved.Includes("") {
		t.Errorf("after a move and a deletion: %q", moved)
	}
	if got := mergeAll(at(1, 0, 0, created("Ada", events.AllCenters)), own(2, "oslo")).Audience; !got.Includes("kobe") {
		t.Errorf("after a public Created was replaced: %q", got)
	}
}

func TestAttributesThatAnEarlierReleaseIgnoredAreGained(t *testing.T) {
	stored := at(1, 0, 0, created("Ada", ""))
	today := stored
	today.Created.Attributes = events.NewAttributes(map[string]string{"imo": "9074729"})
	if stored.Merge(today) != today || today.Merge(stored) != today {
		t.Error("the Created without them stands")
	}
}
