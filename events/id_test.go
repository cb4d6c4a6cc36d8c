package events_test

import (
	"testing"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
)

func TestEverySpellingOfAnIDIsOneVessel(t *testing.T) {
	for name, spellings := range map[string][][2]string{
		"imo:9074729": {
			{"imo", "9074729"}, {"IMO", "IMO9074729"}, {"imo", " imo\u00a0907 4729"}, {"imo", "IMO: 9074729"}, {"imo", "IMO-9074729"}, {"imo", "ＩＭＯ９０７４７２９"},
			{"imo", "IMO No. 9074729"}, {"imo", "IMO_9074729"}, {"imo", "IMO/9074729"}, {"imo", "'9074729"},
		},
		"callsign:LA-B2": {{"callsign", "la-b2"}, {"CallSign", "Call sign LA-B2"}},
	} {
		for _, s := range spellings {
			if got, err := events.VesselID(s[0], s[1]); err != nil || got != uuid.NewSHA1(uuid.NameSpaceURL, []byte(name)) {
				t.Errorf("%q: got %v, %v", s, got, err)
			}
		}
	}
}

func TestPlaceholdersAreNoIDs(t *testing.T) {
	for _, value := range []string{"", "IMO", "IMO 0000000", "@@@@@@@", "000-000", "???", "—", "n/a", "N.A.", "(null)", "IMO unknown", `\N`, "1\x002", "1\n2",
		"XXXXXXX", "9999999", "TBC", "not known", "N/D", "-1", "ask the owner"} {
		if got, err := events.VesselID("imo", value); err == nil {
			t.Errorf("%q is %v", value, got)
		}
	}
	if got, err := events.VesselID(" ", "9074729"); err == nil {
		t.Errorf("with no kind: %v", got)
	}
}
