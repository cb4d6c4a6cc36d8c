package edit_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

const (
	wrongSource = "/feeds/a i s"
	undoSource  = "kari/undo/feeds/a i s"
)

// undoDesk is a desk in simulated time, whose broker dates the records.
type undoDesk struct {
	*desk
	published []events.Event
	// dieAfter, if it is not negative, is how many more events are published before the publisher fails.
	dieAfter int
	// afterEach, if set, runs after each published event.
	afterEach func()
	notes     []string
}

var errKilled = errors.New("killed")

func withUndoDesk(t *testing.T, test func(*undoDesk)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2026, time.March, 1, 8, 0, 0, 0, time.UTC)))
		test(newUndoDesk(t))
	})
}

func newUndoDesk(t *testing.T) *undoDesk {
	d := &undoDesk{desk: newDesk(t), dieAfter: -1}
	d.Publisher, d.Readers = d, servers{d.desk}
	return d
}

func (d *undoDesk) append(partition int, e events.Event) int64 {
	d.t.Helper()
	d.must(e.CheckClock(time.Now()))
	value, err := e.MarshalJSON()
	d.must(err)
	return d.topic.Append(partition, topic.Record{Value: value, Timestamp: time.Now().Truncate(time.Millisecond)})
}

// from sends events of the desk's vessel, a second apart, each dated when it is sent.
func (d *undoDesk) from(source events.Source, all ...events.Data) {
	for _, data := range all {
		time.Sleep(time.Second)
		d.append(0, source.Event(d.vessel, data))
	}
}

func (d *undoDesk) Publish(_ context.Context, batch ...events.Event) (receipts []events.Receipt, _ error) {
	defer d.project()
	time.Sleep(time.Second)
	if crossing := d.crossing; crossing != nil {
		d.crossing = nil
		crossing()
	}
	for _, e := range batch {
		if d.dieAfter--; d.dieAfter == -1 {
			return nil, errKilled
		}
		receipts = append(receipts, events.Receipt{Topic: "events", Offset: d.append(0, e)})
		d.published = append(d.published, e)
		if d.afterEach != nil {
			d.afterEach()
		}
	}
	return receipts, nil
}

func (d *undoDesk) undo(source string, since time.Time, allow ...edit.Permission) error {
	d.project()
	d.published, d.notes = nil, nil
	of := edit.Selection{Source: source}
	of.Since = since
	_, err := d.Undo(d.t.Context(), of, nil, edit.Options{
		Source: "kari", Allow: allow, Say: d.say,
		Planned: func(n edit.Note) { d.notes = append(d.notes, fmt.Sprintf("%s: %s", n.Action, n.Detail)) },
	})
	return err
}

func (d *undoDesk) fleet(ids []uuid.UUID) map[uuid.UUID]projection.Vessel {
	d.project()
	rows, err := d.Keyspace.Rows.Vessels(d.t.Context(), ids)
	d.must(err)
	return rows
}

// shows takes the vessel as its name and visibility, or "" if it is gone.
func (d *undoDesk) shows(want string) {
	d.t.Helper()
	v, _ := d.row()
	if got := strings.TrimSpace(v.Name + " " + string(v.Visibility)); got != want {
		d.t.Errorf("the tables show %q, want %q; the plan was %q", got, want, d.notes)
	}
}

func (d *undoDesk) noted(words string) {
	d.t.Helper()
	if !strings.Contains(strings.Join(d.notes, "\n"), words) {
		d.t.Errorf("the plan %q lacks %q", d.notes, words)
	}
}

func (d *undoDesk) isNo(err error) {
	d.t.Helper()
	if !errors.Is(err, edit.ErrNotAsAsked) {
		d.t.Errorf("got %v, want a negative answer", err)
	}
}

func oneOf[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func randomData(r *rand.Rand, start time.Time) events.Data {
	left := events.DepartureRecorded{
		Port: oneOf(r, "NOOSL", "FRBES"), DepartedAt: start.Add(-time.Duration(r.IntN(4)) * time.Hour), Correction: r.IntN(3) == 0,
	}
	created := events.Created{
		Name: oneOf(r, "Ada", "Bo"), Category: oneOf(r, "cargo", "cargo", "tug"), CreationCenter: oneOf(r, "oslo", "oslo", "brest"),
		Visibility: oneOf(r, events.AllCenters, events.AllCenters, events.CreationCenterOnly),
		Attributes: events.NewAttributes(oneOf(r, nil, map[string]string{"imo": "1"}, map[string]string{"former_names": "Cy"})),
	}
	return oneOf[events.Data](r, created, created, created, created, hiding, revealing, revealing, events.Deleted{},
		left, left, events.DepartureRecorded{Correction: true})
}

// sendTraffic gives d random events, and clean the same but for the wrong source's since the returned time.
func sendTraffic(r *rand.Rand, d, clean *undoDesk, ids []uuid.UUID) (since time.Time) {
	for i := range 9 {
		time.Sleep(time.Second)
		if i == 2 {
			since = time.Now()
		}
		for _, id := range ids {
			source := oneOf[events.Source](r, "upstream", wrongSource)
			e := source.Event(id, randomData(r, d.start))
			e.Time = e.Time.Add(oneOf(r, 0, 0, 0, 0, -time.Second, -3*time.Second, -time.Hour, 4*time.Minute))
			partition, refused := oneOf(r, 0, 0, 0, 1, 2), r.IntN(12) == 0
			for _, to := range []*undoDesk{d, clean} {
				switch {
				case to == clean && source == wrongSource && i >= 2:
				case refused:
					to.topic.Append(partition, topic.Record{Timestamp: time.Now(), Value: fmt.Appendf(nil,
						`{"specversion":"1.0","id":"7","source":%q,"type":"vessel.deleted","subject":"%s","time":"noon"}`, source, id)})
				default:
					to.append(partition, e)
				}
			}
		}
	}
	return since
}

func TestAfterAnUndoTheFleetIsThatOfATopicWithoutThoseEvents(t *testing.T) {
	for seed := range uint64(12) {
		withUndoDesk(t, func(d *undoDesk) {
			r := rand.New(rand.NewPCG(seed, 0))
			ids := make([]uuid.UUID, 40)
			for i := range ids {
				ids[i] = uuid.UUID{1, 15: byte(i)}
			}
			clean := newUndoDesk(d.t)
			since := sendTraffic(r, d, clean, ids)
			check := func(when string, want map[uuid.UUID]projection.Vessel) {
				if diff := cmp.Diff(want, d.fleet(ids)); diff != "" {
					d.t.Fatalf("seed %d, %s:\n%s", seed, when, diff)
				}
			}
			if seed%3 == 0 { // the first try misses the start of the mistake
				d.must(d.undo(wrongSource, since.Add(4*time.Second), edit.AllowReveal))
				time.Sleep(time.Second)
			}
			before, want, began := d.fleet(ids), clean.fleet(ids), time.Now()
			d.afterEach = func() {
				id := d.published[len(d.published)-1].Subject
				facts, err := d.Facts(d.t.Context(), edit.ID{UUID: id})
				d.must(err)
				v, exists := facts.Vessel(id)
				covers := func(o projection.Vessel) bool { return o.Scope() == events.PublicScope || o.Scope() == v.Scope() }
				if exists && !covers(before[id]) && !covers(want[id]) {
					d.t.Fatalf("seed %d: half way, %+v shows; it was %+v, and will be %+v", seed, v, before[id], want[id])
				}
			}
			if seed%2 == 0 {
				d.dieAfter = r.IntN(10)
				if err := d.undo(wrongSource, since, edit.AllowReveal); !errors.Is(err, errKilled) {
					d.t.Fatalf("seed %d: got %v", seed, err)
				}
			}
			d.must(d.undo(wrongSource, since, edit.AllowReveal))
			check("after the undo", want)
			d.afterEach = nil

			if d.must(d.undo(wrongSource, since)); d.published != nil {
				d.t.Fatalf("seed %d: a second undo published %+v", seed, d.published)
			}
			d.must(d.undo(undoSource, began, edit.AllowReveal))
			check("after undoing the undo", before)
			d.must(d.undo(wrongSource, since, edit.AllowReveal))
			check("after the undo once more", want)
		})
	}
}

func TestAnUndoShowsNoVesselToANewCenterUnlessItMay(t *testing.T) {
	moved := restrictedAda
	moved.CreationCenter = "brest"
	for _, c := range []struct{ right, wrong events.Data }{
		{publicAda, hiding}, {publicAda, restrictedAda}, {publicAda, events.Deleted{}},
		{restrictedAda, events.Deleted{}}, {restrictedAda, moved},
	} {
		withUndoDesk(t, func(d *undoDesk) {
			d.from("upstream", c.right)
			d.from(wrongSource, c.wrong)
			d.vessel[0]++ // the refusal stops this vessel's undo too
			d.from(wrongSource, publicAda)
			d.isNo(d.undo(wrongSource, d.start))
			d.noted("--allow reveal")
			if d.published != nil {
				d.t.Errorf("after %+v, it published %+v", c.wrong, d.published)
			}
		})
	}
}

func TestAnUndoThatChoosesNoEventSaysSo(t *testing.T) {
	withUndoDesk(t, func(d *undoDesk) {
		d.from(wrongSource, publicAda)
		d.isNo(d.undo("/feeds/other", d.start))
		d.isNo(d.undo(wrongSource, time.Now().Add(time.Second)))
		d.shows("Ada all_centers")
	})
}

func TestAnUndoOfSomeVesselsLeavesTheOthers(t *testing.T) {
	withUndoDesk(t, func(d *undoDesk) {
		first, unknown := d.vessel, uuid.New()
		d.from(wrongSource, publicAda)
		d.vessel[0]++
		d.from(wrongSource, publicAda)
		_, err := d.Undo(d.t.Context(), edit.Selection{Source: wrongSource}, []edit.ID{{UUID: first}, {UUID: unknown}}, edit.Options{})
		d.isNo(err)
		d.shows("Ada all_centers")
		d.vessel = first
		d.shows("")
	})
}

func TestAHideThatCrossesAnUndoStays(t *testing.T) {
	for _, wrong := range []events.Data{hiding, events.Deleted{}, restrictedAda} {
		for _, lead := range []time.Duration{0, 4 * time.Minute} {
			withUndoDesk(t, func(d *undoDesk) {
				d.from("upstream", publicAda)
				time.Sleep(time.Second)
				d.append(0, events.Source(wrongSource).Event(d.vessel, wrong).At(time.Now().Add(lead)))
				other := uuid.New() // so that there is something to publish at once
				d.append(0, events.Source(wrongSource).Event(other, publicAda))
				time.Sleep(time.Second)
				d.crossing = func() { d.from("ola", hiding) }
				d.afterEach = func() {
					d.project()
					if v, _ := d.row(); v.Visibility == events.AllCenters {
						d.t.Errorf("undoing %+v, dated %s ahead, made the vessel public", wrong, lead)
					}
				}
				d.must(d.undo(wrongSource, d.start, edit.AllowReveal))
				d.shows("Ada creation_center_only")
			})
		}
	}
}

func TestADeletionThatCrossesAnUndoStays(t *testing.T) {
	withUndoDesk(t, func(d *undoDesk) {
		d.from("upstream", publicAda)
		d.append(0, events.Source(wrongSource).Delete(d.vessel).At(time.Now().Add(time.Minute)))
		d.crossing = func() { d.from("ola", events.Deleted{}) }
		d.must(d.undo(wrongSource, d.start, edit.AllowReveal))
		d.shows("")
	})
}

func TestARenameThatCrossesAnUndoDoesNotRevealTheVessel(t *testing.T) {
	withUndoDesk(t, func(d *undoDesk) {
		d.from("upstream", restrictedAda)
		d.from(wrongSource, revealing)
		renamed := publicAda
		renamed.Name = "Bo"
		d.crossing = func() { d.from("ola", renamed) }
		for range 2 {
			d.must(d.undo(wrongSource, d.start, edit.AllowReveal))
			d.shows("Bo creation_center_only")
		}
	})
}

func TestALaterUndoKeepsTheHideOfAnEarlierOne(t *testing.T) {
	withUndoDesk(t, func(d *undoDesk) {
		d.from("upstream", restrictedAda)
		d.from(wrongSource, revealing)
		d.crossing = func() { d.from("ola", publicAda) }
		d.must(d.undo(wrongSource, d.start))
		d.from("port", events.DepartureRecorded{Port: "NOOSL", DepartedAt: d.start})
		d.must(d.undo("port", d.start, edit.AllowReveal))
		d.shows("Ada creation_center_only")
	})
}

func TestAnUndoSaysIfItsSourceGoesOnSending(t *testing.T) {
	withUndoDesk(t, func(d *undoDesk) {
		d.from("upstream", publicAda, hiding)
		d.from(wrongSource, revealing)
		d.crossing = func() { d.from(wrongSource, revealing) }
		d.isNo(d.undo(wrongSource, d.start))
		d.must(d.undo(wrongSource, d.start))
		d.shows("Ada creation_center_only")
	})
}

func TestAnUndoSaysIfItsSourceGoesOnToOtherVessels(t *testing.T) {
	withUndoDesk(t, func(d *undoDesk) {
		other := uuid.UUID{0xcc, 15: 1}
		d.append(0, events.Source("upstream").Event(other, restrictedAda))
		d.from("upstream", restrictedAda)
		d.from(wrongSource, revealing)
		d.crossing = func() { d.append(0, events.Source(wrongSource).Event(other, revealing)) }
		d.isNo(d.undo(wrongSource, d.start))
		d.must(d.undo(wrongSource, d.start))
		if v := d.fleet([]uuid.UUID{other})[other]; v.Visibility != events.CreationCenterOnly {
			t.Errorf("the other vessel is %+v", v)
		}
	})
}

func TestTwoSourcesWithTheSameMistakeAreUndoneInTurn(t *testing.T) {
	for _, wrong := range []events.Data{revealing, events.Deleted{}} {
		withUndoDesk(t, func(d *undoDesk) {
			d.from("upstream", publicAda, hiding)
			d.from("a", wrong)
			d.from("b", wrong)
			d.must(d.undo("b", d.start))
			d.must(d.undo("a", d.start, edit.AllowReveal))
			d.shows("Ada creation_center_only")
		})
	}
}

func TestAnUndoWaitsOutAWrongRevealThatIsDatedAhead(t *testing.T) {
	withUndoDesk(t, func(d *undoDesk) {
		d.from("upstream", publicAda)
		d.append(0, events.Source(wrongSource).Event(d.vessel, revealing).At(time.Now().Add(4*time.Minute)))
		d.must(d.undo(wrongSource, d.start))
		d.from("upstream", hiding)
		d.project()
		d.shows("Ada creation_center_only")
	})
}

func TestARevealThatWasSentAgainDoesNotStandForALostHide(t *testing.T) {
	withUndoDesk(t, func(d *undoDesk) {
		d.from("upstream", publicAda)
		reveal := events.Source("upstream").Event(d.vessel, revealing)
		d.append(0, reveal)
		d.from("ola", hiding)
		time.Sleep(time.Second)
		d.append(0, reveal)
		d.project()
		d.topic.Trim(0, 3)
		d.from(wrongSource, hiding)
		d.isNo(d.undo(wrongSource, time.Now(), edit.AllowReveal))
		d.shows("Ada creation_center_only")
	})
}

func TestALaterDescriptionStaysAndIsNamed(t *testing.T) {
	withUndoDesk(t, func(d *undoDesk) {
		wrong, later := publicAda, publicAda
		wrong.Name, later.Name, later.Category = "Oops", "Oops", "tug"
		d.from("upstream", publicAda)
		d.from(wrongSource, wrong)
		d.from("ola", later)
		d.must(d.undo(wrongSource, d.start))
		d.shows("Oops all_centers")
		d.noted("left: someone else has described it since")
	})
}

func TestAfterAnUndoImportsMayStillChangeWhatTheyMade(t *testing.T) {
	withUndoDesk(t, func(d *undoDesk) {
		d.do("import Ada tug oslo public")
		wrong := publicAda
		wrong.Name = "Oops"
		d.from(wrongSource, wrong)
		d.must(d.undo(wrongSource, d.start))
		d.shows("Ada all_centers")
		d.do("import Bo tug oslo public")
		d.shows("Bo all_centers")
	})
}

func TestUndoingAWrongHideKeepsWhatAFileRestrictedSince(t *testing.T) {
	for name, wrong := range map[string][]events.Data{"hidden": {hiding}, "hidden and deleted": {hiding, events.Deleted{}}} {
		t.Run(name, func(t *testing.T) {
			withUndoDesk(t, func(d *undoDesk) {
				d.do("import Ada tug oslo public")
				d.from(wrongSource, wrong...)
				d.do("import Ada tug oslo restricted")
				d.must(d.undo(wrongSource, d.start, edit.AllowReveal))
				d.shows("Ada creation_center_only")
			})
		})
	}
}

func TestUndoingAWrongDeletionKeepsWhatABadRowRestrictedSince(t *testing.T) {
	withUndoDesk(t, func(d *undoDesk) {
		d.do("import Ada tug oslo public")
		d.from(wrongSource, events.Deleted{})
		d.importRows(edit.Import{}, events.Created{Visibility: events.CreationCenterOnly})
		d.must(d.undo(wrongSource, d.start, edit.AllowReveal))
		d.shows("Ada creation_center_only")
	})
}

func TestAnUndoLeavesAVesselWhoseEarlierEventsAreGone(t *testing.T) {
	renamed := publicAda
	renamed.Name = "Oops"
	left := events.DepartureRecorded{Port: "A", DepartedAt: time.Date(2026, time.March, 1, 7, 0, 0, 0, time.UTC)}
	type all = []events.Data
	for name, c := range map[string]struct {
		gone, kept, wrong all
		shows             string
		isLeft            bool
	}{
		"deleted":             {all{publicAda}, nil, all{events.Deleted{}}, "", true},
		"described as public": {all{restrictedAda}, nil, all{renamed}, "Oops creation_center_only", true},
		"revealed":            {all{publicAda, hiding}, nil, all{revealing}, "Ada creation_center_only", true},
		"hidden again":        {all{publicAda, hiding}, all{publicAda}, all{hiding}, "Ada creation_center_only", true},
		"departed":            {all{publicAda}, nil, all{left}, "Ada all_centers", true},
		"described since":     {all{publicAda, hiding}, all{publicAda}, all{events.Deleted{}}, "Ada creation_center_only", false},
		"revealed since":      {all{publicAda}, all{revealing}, all{hiding}, "Ada all_centers", false},
	} {
		t.Run(name, func(t *testing.T) {
			withUndoDesk(t, func(d *undoDesk) {
				d.from("upstream", c.gone...)
				d.project()
				d.topic.Trim(0, int64(len(c.gone)))
				d.from("upstream", c.kept...)
				d.from(wrongSource, c.wrong...)
				for again := range 2 {
					if err := d.undo(wrongSource, d.start, edit.AllowReveal); c.isLeft {
						d.isNo(err)
						d.noted("have left the topic")
					} else {
						d.must(err)
					}
					d.shows(c.shows)
					if again == 1 && d.published != nil {
						d.t.Errorf("a second undo published %+v", d.published)
					}
				}
			})
		})
	}
}

func TestAnUndoDoesNotTakeAVesselOfAnEarlierTopicForNew(t *testing.T) {
	renamed := restrictedAda
	renamed.Name = "Oops"
	withUndoDesk(t, func(d *undoDesk) {
		d.append(0, events.Source("upstream").Event(uuid.New(), publicAda))
		d.from("upstream", restrictedAda)
		d.moveToNewTopic()
		d.from(wrongSource, renamed)
		d.isNo(d.undo(wrongSource, d.start))
		d.shows("Oops creation_center_only")
	})
	withUndoDesk(t, func(d *undoDesk) { // no fact of the earlier topic is left
		d.from("upstream", restrictedAda)
		d.moveToNewTopic()
		d.from(wrongSource, renamed)
		d.isNo(d.undo(wrongSource, d.start))
		d.shows("Oops creation_center_only")
	})
	withUndoDesk(t, func(d *undoDesk) {
		d.from("upstream", publicAda)
		d.moveToNewTopic()
		d.from(wrongSource, events.Deleted{})
		d.isNo(d.undo(wrongSource, d.start, edit.AllowReveal))
		d.noted("have left the topic")
	})
}

func TestABriefPlanShowsAFewOfEachKindAndEndsWithItsRefusals(t *testing.T) {
	d := newDesk(t)
	var before, after []string
	for i := range 30 {
		before = append(before, fmt.Sprintf("a:%d Ship%d tug oslo -", i+1, i))
		after = append(after, fmt.Sprintf("a:%d Boat%d tug oslo -", i+1, i))
	}
	after[0], after[29] = "a:1 Ship0 tug brest -", "a:30 Ship29 cargo oslo -"
	d.importFile(edit.Import{}, fileOf(before...))
	var got []string
	var im edit.Import
	im.Source, im.Brief, im.Say = "kari", true, d.say
	im.Planned = func(n edit.Note) { got = append(got, fmt.Sprint(n.Action, " ", n.ID)) }
	_, err := im.Plan(t.Context(), d.Editor, fileOf(after...))
	d.must(err)
	want := []string{"changed a:2", "changed a:3", "changed a:4", "changed a:5", "changed a:6", "changed a:30", "refused a:1"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	said := strings.Join(d.said, "\n")
	if !strings.Contains(said, "And 23 more changed: name: … to …") || !strings.HasSuffix(said, "Plan: 0 new, 29 changed, 0 same, 1 refused.") {
		t.Errorf("said:\n%s", said)
	}
}
