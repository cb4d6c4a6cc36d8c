package judge

import (
	"strings"
	"testing"
	"time"
)

func at(second int) time.Time { return time.Unix(int64(1000+second), 0) }

var (
	ada       = State{Name: "Ada"}
	hiddenAda = State{Name: "Ada", Hidden: true}
	bea       = State{Name: "Bea"}
	gone      = State{}
)

// story creates vessel 0 at 10, hides it at 20, reveals it at 30, renames it at 40
// and deletes it at 50. Each is confirmed four seconds later, but for the last.
func story() History {
	h := History{Owner: "oslo"}
	for i, state := range []State{ada, hiddenAda, ada, bea, gone} {
		h.Writes = append(h.Writes, Write{State: state, Sent: at(10 + 10*i), Confirmed: at(14 + 10*i)})
	}
	h.Writes[4].Confirmed = time.Time{}
	return h
}

func read(center string, began, ended int, shown ...State) Read {
	r := Read{Source: Source{"list", center}, Began: at(began), Ended: at(ended)}
	for _, state := range shown {
		r.Rows = append(r.Rows, Row{State: state})
	}
	return r
}

func (r Read) cached(seconds time.Duration) Read { r.MaxAge = seconds * time.Second; return r }
func (r Read) byScope() Read                     { r.ByScope = true; return r }
func (r Read) of(vessel int) Read                { r.Asked = []int{vessel}; return r }

// wantVerdict demands one violation with that text, or none if the text is empty.
func wantVerdict(t *testing.T, h History, text string) {
	t.Helper()
	found := h.Violations()
	if text == "" && len(found) > 0 || text != "" && (len(found) != 1 || !strings.Contains(found[0].String(), text)) {
		t.Errorf("got %q, want %q", found, text)
	}
}

func TestReads(t *testing.T) {
	for _, c := range []struct {
		name string
		read Read
		want string
	}{
		{"before the first write", read("brest", 1, 2), ""},
		{"a write that is not sent yet", read("brest", 1, 2, ada), `showed public "Ada", but it was nothing`},
		{"a write sent during the read", read("brest", 1, 11, ada), ""},
		{"a confirmed vessel is lacking", read("brest", 15, 16), "lacked it"},
		{"a hide that is not confirmed may be lacking", read("brest", 23, 28, ada), ""},
		{"a hide that is not confirmed may show", read("brest", 21, 22), ""},
		{"a hide confirmed as the read begins", read("brest", 24, 25, ada), ""},
		{"a confirmed hide is lacking", read("brest", 25, 26, ada), `showed public "Ada", but it was hidden "Ada"`},
		{"a hidden row shows to another center", read("brest", 25, 26, hiddenAda), "showed hidden"},
		{"a hidden row shows to its owner", read("oslo", 25, 26, hiddenAda), ""},
		{"the owner lacks a hide", read("oslo", 25, 26, ada), "showed public"},
		{"a confirmed rename is lacking", read("brest", 45, 46, ada), `but it was public "Bea"`},
		{"a write that is never confirmed", read("brest", 99, 99, bea), ""},
		{"a row with no name", read("brest", 25, 26, gone), "showed nothing"},
		{"a vessel twice", read("brest", 15, 16, ada, ada), "twice"},
		{"cached within its age", read("brest", 26, 27, ada).cached(3), ""},
		{"cached past its age", read("brest", 28, 29, ada).cached(3), "showed public"},
		{"a list lacks a vessel that moves", read("oslo", 21, 22).byScope(), ""},
		{"a search lacks a vessel that moves", read("oslo", 21, 22), "lacked it"},
		{"a list lacks a vessel that has moved", read("oslo", 25, 26).byScope(), "lacked it"},
		{"a list lacks a vessel that is renamed", read("oslo", 41, 42).byScope(), "lacked it"},
		{"a get of another vessel", read("brest", 15, 16).of(1), ""},
		{"a get lacks its vessel", read("brest", 15, 16).of(0), "lacked it"},
	} {
		t.Run(c.name, func(t *testing.T) {
			h := story()
			h.Add(Record{Read: &c.read})
			wantVerdict(t, h, c.want)
		})
	}
}

var brestWatch = Source{"watch", "brest"}

func change(second int, state State) Change {
	return Change{Source: brestWatch, Row: Row{State: state}, At: at(second)}
}

func TestWatches(t *testing.T) {
	for _, c := range []struct {
		name    string
		changes []Change
		ended   int
		want    string
	}{
		{"every change", []Change{change(12, ada), change(22, gone), change(32, ada), change(42, bea)}, 45, ""},
		{"late, repeated and only the last", []Change{change(46, bea), change(47, bea)}, 48, ""},
		{"silence", nil, 15, "last yielded nothing"},
		{"a missed hide", []Change{change(12, ada)}, 25, `last yielded public "Ada", but it was hidden`},
		{"a hide after the phase", []Change{change(12, ada), change(26, gone)}, 25, "last yielded public"},
		{"a write that is not sent yet", []Change{change(12, bea), change(13, ada)}, 15, `yielded public "Bea"`},
		{"a hidden row", []Change{change(22, hiddenAda), change(23, gone)}, 25, "yielded hidden"},
		{"back behind a confirmed write", []Change{change(45, bea), change(46, ada), change(47, bea)}, 48, `yielded public "Ada"`},
		{"back behind an unconfirmed write", []Change{change(41, bea), change(42, ada), change(47, bea)}, 48, ""},
		{"a vessel that was never public", []Change{change(5, gone)}, 6, "could never see"},
	} {
		t.Run(c.name, func(t *testing.T) {
			h := story()
			h.Watches, h.Phases = []Source{brestWatch}, []Phase{{Ended: at(c.ended)}}
			for _, change := range c.changes {
				h.Add(Record{Change: &change})
			}
			wantVerdict(t, h, c.want)
		})
	}
}

func TestCoverageCountsOnlyWhatCouldLackAWrite(t *testing.T) {
	h := story()
	h.Reads = []Read{
		read("brest", 21, 22), read("brest", 25, 26), read("brest", 27, 28), read("brest", 37, 39),
		read("oslo", 25, 26).cached(3),
	}
	h.Changes = []Change{change(12, ada), change(25, gone), change(32, ada), change(42, bea)}
	c, list := h.Coverage(at(18), at(38)), Source{"list", "brest"}
	if err := c.Check(2, 2, []Source{list, brestWatch}); err != nil {
		t.Error(err)
	}
	want := `2 of 3 writes were confirmed
list for brest was judged 2 of 3 times
watch for brest was judged 2 of 3 times
list for oslo was judged 0 of 3 times`
	if err := c.Check(3, 3, []Source{list, brestWatch, {"list", "oslo"}}); err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
