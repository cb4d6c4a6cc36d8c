package edit_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/projection"
)

func (d *desk) formerNames() string {
	v, _ := d.row()
	return v.Attributes.Get(projection.FormerNames)
}

func TestFormerNames(t *testing.T) {
	a, b, c := strings.Repeat("Å", 49), strings.Repeat("B", 49), strings.Repeat("C", 101)
	sixteen := ""
	for i := range events.MaxAttributes {
		sixteen += fmt.Sprintf(" k%d=v", i)
	}
	for name, test := range map[string]struct{ steps, want string }{
		"newest first":           {"rename Bo|rename Cy", "Bo; Ada"},
		"by import":              {"import Bo tug oslo -|import Cy tug oslo public", "Bo; Ada"},
		"another spelling":       {"rename A.D.Å|rename ａｄａ|rename A da", ""},
		"a name comes back":      {"rename Bo|rename Cy|rename ADA", "Cy; Bo"},
		"hidden":                 {"hide|rename Bo|reveal", ""},
		"comes back when hidden": {"rename Bo|hide|rename Ada", ""},
		"the row restricts":      {"import Bo tug oslo restricted", ""},
		"the row reveals":        {"import Ada tug oslo restricted|force Bo tug oslo public", ""},
		"brought back":           {"delete|force Bo tug oslo public", ""},
		"as many as fit":         {"rename " + a + "|rename " + b + "|rename Cy", b + "; " + a},
		"too long alone":         {"rename " + c + "|rename Cy", "Ada"},
		"holds the separator":    {"rename Bo; Cy|rename Di", "Bo, Cy; Ada"},
		"from a producer":        {"producer Bo tug oslo public former_names=Old|rename Cy", "Bo; Old"},
		"from the file":          {"import Bo tug oslo - former_names=Old", "Ada; Old"},
		"the file corrects":      {"import Bo tug oslo -|import Bo tug oslo - former_names=Old", "Old"},
		"the file has the name":  {"import Bo tug oslo - former_names=Bo", "Ada"},
		"no room":                {"import Bo tug oslo -" + sixteen, ""},
	} {
		d := newDesk(t)
		d.do("import Ada tug oslo public")
		last := ""
		for last = range strings.SplitSeq(test.steps, "|") {
			d.do(last)
		}
		if got := d.formerNames(); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
		if again, ok := strings.CutPrefix(last, "import "); ok {
			if note, plan := d.importRows(edit.Import{}, row(again)); note.Action != edit.Same || plan.Len() > 0 {
				t.Errorf("%s: importing again gives %+v", name, note)
			}
		}
	}
}

func TestSetClearsFormerNames(t *testing.T) {
	d := newDesk(t)
	d.do("import Ada tug oslo public")
	d.do("rename Bo")
	change, err := edit.Setting(nil, nil, map[string]string{projection.FormerNames: ""})
	d.must(err)
	before := d.shown()
	if d.carryOut(change); before != "Bo tug oslo public former_names=Ada" || d.shown() != "Bo tug oslo public" {
		t.Errorf("got %q, and then %q", before, d.shown())
	}
}
