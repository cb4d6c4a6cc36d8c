package events_test

import (
	"testing"

	"github.com/vesselprojector/vessel-projector/events"
)

func TestTextInEventsAndInReads(t *testing.T) {
	type rule func(string) (string, error)
	for _, c := range []struct {
		event, read           rule
		text, inEvent, inRead string // empty if refused
	}{
		{events.Port, events.LookupPort, "\u3000ｊｐｕｋｂ", "JPUKB", "JPUKB"},
		{events.Port, events.LookupPort, "神戸２", "神戸2", "神戸2"},
		{events.Port, events.LookupPort, "ｺｳﾍﾞ", "ｺｳﾍﾞ", "ｺｳﾍﾞ"},
		{events.Port, events.LookupPort, "ｊｐ\x7f", "", "ＪＰ\x7f"},
		{events.Category, events.LookupCategory, "ＣＡＲＧＯ", "cargo", "cargo"},
		{events.Category, events.LookupCategory, "Bulk\ncarrier", "", "bulk\ncarrier"},
		{events.Center, events.LookupCenter, "Ｌｅ\u3000Ｈａｖｒｅ", "Le Havre", "Le Havre"},
		{events.Center, events.LookupCenter, "＿ＡＬＬ", "", "＿ＡＬＬ"},
		{events.Center, events.LookupCenter, " _ALL", "", ""},
		{events.Name, events.LookupName, "第二ＫＡＩ丸\r\n", "第二ＫＡＩ丸", "第二ＫＡＩ丸"},
		{events.Name, events.LookupName, "Ada\x00", "", "Ada\x00"},
		{events.Name, events.LookupName, "A\u009bda", "", "A\u009bda"},
	} {
		if got, err := c.event(c.text); got != c.inEvent || (err != nil) != (got == "") {
			t.Errorf("%q in an event: %q, %v", c.text, got, err)
		}
		if got, err := c.read(c.text); got != c.inRead || (err != nil) != (got == "") {
			t.Errorf("%q in a read: %q, %v", c.text, got, err)
		}
	}
}
