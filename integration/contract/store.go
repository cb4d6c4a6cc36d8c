package contract

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/ingest/salvage"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

// RunStore tests a [store.Cluster] on two new keyspaces of the default layout.
// It runs no subtest, so that it can be called under testing/synctest.
func RunStore(t *testing.T, cluster store.Cluster, name, other string) {
	s := storeSuite{t: t, ctx: t.Context(), cluster: cluster, other: other}
	var err error
	s.Keyspace, err = cluster.OpenWriter(s.ctx, name, func(error) {})
	s.must(err)
	s.catalog()
	s.pointers()
	s.pendingEntries()
	s.stamps()
	s.nulls()
	s.everyTable()
	s.expiry()
	s.checkpoints()
	s.attributes()
	s.changeLog()
	s.deadLetters()
	s.count()
	s.truncate()
}

type storeSuite struct {
	*store.Keyspace
	t       *testing.T
	ctx     context.Context
	cluster store.Cluster
	other   string
}

func (s storeSuite) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// equal takes no account of the order of entries, dead letters and keys.
func (s storeSuite) equal(what string, got, want any) {
	s.t.Helper()
	diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.SortSlices(store.DeadLetter.Compare),
		cmpopts.SortSlices(func(a, b projection.Announcement) bool { return a.ID.Token < b.ID.Token }),
		cmpopts.SortSlices(func(a, b projection.Key) bool { return a.Table.String()+a.String() < b.Table.String()+b.String() }))
	if diff != "" {
		s.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (s storeSuite) record() store.Metadata {
	s.t.Helper()
	r, err := s.Catalog.Reload(s.ctx)
	s.must(err)
	return r
}

func (s storeSuite) catalog() {
	if _, err := s.cluster.Open(s.ctx, "no_such_keyspace"); !errors.Is(err, store.ErrNoKeyspace) {
		s.t.Errorf("opening a keyspace that is not there: %v", err)
	}
	s.must(errors.Join(s.Catalog.CheckSchema(s.ctx), s.CheckWriteFormat()))
	want := store.Metadata{Format: 1, WriteFormat: store.WriteFormat, ID: s.ID, Layout: projection.Layout{Indexing: projection.Tables, DepartureTTL: projection.DefaultLayout().DepartureTTL}}
	s.equal("a new keyspace", s.record(), want)

	rival, err := s.cluster.Open(s.ctx, s.Name)
	s.must(err)
	s.must(s.Claim(s.ctx, "first"))
	if _, refused := errors.AsType[*store.TopicError](rival.Claim(s.ctx, "second")); !refused || s.DataCenter == "" {
		s.t.Errorf("after two claims the record is %+v", s.record())
	}
	want.Topic, want.DataCenter = "first", s.DataCenter
	s.must(s.Catalog.SetEarlierTopic(s.ctx))
	want.EarlierTopic = true
	for _, source := range []string{s.other, ""} {
		s.must(s.Catalog.SetCopyingFrom(s.ctx, source))
		want.CopyingFrom = source
		s.equal("a claimed keyspace", s.record(), want)
	}
}

func (s storeSuite) pointers() {
	for _, move := range [][2]string{{s.Name, s.other}, {s.other, s.Name}} {
		from, target := move[0], move[1]
		uses, err := s.Catalog.MoveReaders(s.ctx, from, target)
		s.must(err)
		rival, err := s.Catalog.MoveReaders(s.ctx, from, "another")
		s.must(err)
		s.equal("of two moves at once, the first stands", []string{uses, rival}, []string{target, target})
		pointers, err := s.cluster.Pointers(s.ctx)
		s.must(err)
		k, err := s.cluster.Open(s.ctx, s.Name)
		s.must(err)
		k, err = store.Follow(s.ctx, k, s.cluster.Open)
		s.must(err)
		m := s.record()
		s.equal("where the readers came from", m.SwitchedFrom, from)
		s.equal("the switch was seen after it began, and before now",
			m.SwitchSeenAt.Sub(m.SwitchedAt) > -time.Second && m.SwitchSeenAt.Sub(k.Now()) < time.Second, true)
		s.equal("pointers", []string{k.Name, pointers[s.Name], pointers[s.other]}, []string{target, target, s.other})
	}
}

func (s storeSuite) pendingEntries() {
	id := uuid.New()
	hidden := func(at int64) projection.Facts { return projection.Facts{Hidden: projection.Mark{Time: at}} }
	record := func(stamp int64, token uint64) projection.Announcement {
		w := &projection.Write{Vessel: id, Facts: hidden(stamp)}
		w.Begin(time.UnixMicro(stamp), token)
		s.must(s.Journal.Announce(s.ctx, []*projection.Write{w}))
		return w.Announcement()
	}
	settle := func(stamp int64) {
		s.must(s.Journal.Settle(s.ctx, []projection.Plan{{ID: id, Stamp: stamp, State: hidden(stamp)}}))
	}
	expect := func(what string, stamp int64, pending ...projection.Announcement) {
		s.t.Helper()
		want := map[uuid.UUID]projection.Journal{id: {State: hidden(stamp), Stamp: stamp, Pending: pending}}
		read, err := s.Journal.Read(s.ctx, []uuid.UUID{id, uuid.New()})
		s.must(err)
		s.equal(what, read, want)
		scanned := map[uuid.UUID]projection.Journal{}
		for j, err := range s.Journal.Scan(s.ctx) {
			s.must(err)
			scanned[j.ID] = j.Journal
		}
		s.equal(what+", scanned", scanned, want)
	}

	below, at, tied, above := record(9, 1), record(10, 2), record(10, 3), record(11, 4)
	record(10, 2)
	expect("entries are kept once each, by stamp and token", 0, below, at, tied, above)
	settle(10)
	expect("settling clears the entries up to its stamp", 10, above)
	record(10, 5)
	settle(9)
	expect("late requests change nothing", 10, above)
	next := record(11, 6)
	settle(10)
	expect("the next stamp outlasts a repeat", 10, above, next)
	settle(11)
	expect("all is settled", 11)
}

func (s storeSuite) checkpoints() {
	seen := time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC)
	at := func(next int64, fingerprint string, stamp int64) store.Checkpoint {
		return store.Checkpoint{Position: topic.Position{Next: next, Fingerprint: fingerprint}, SeenAt: seen, Stamp: stamp}
	}
	expect := func(what string, want map[int]store.Checkpoint) {
		s.t.Helper()
		got, err := s.Checkpoints.Load(s.ctx, s.Topic)
		s.must(err)
		s.equal(what, got, want)
	}
	s.must(s.Checkpoints.Store(s.ctx, "another", map[int]store.Checkpoint{0: at(1, "a", 1)}))
	s.must(s.Checkpoints.Store(s.ctx, s.Topic, nil))
	expect("no checkpoints", nil)

	var reserved store.Checkpoint
	precise, cut := at(7, "a", 10), at(7, "a", 10)
	precise.CurrentAt, cut.CurrentAt = seen.Add(1500*time.Microsecond), seen.Add(time.Millisecond)
	for _, step := range []struct {
		what        string
		store, want store.Checkpoint
	}{
		{"times are cut to milliseconds", precise, cut},
		{"a late checkpoint", at(9, "b", 9), cut},
		{"a greater stamp with a lesser offset", at(5, "c", 11), at(5, "c", 11)},
		{"a tie goes cell by cell", at(6, "b", 11), at(6, "c", 11)},
	} {
		s.must(s.Checkpoints.Store(s.ctx, s.Topic, map[int]store.Checkpoint{0: step.store}))
		s.must(s.Checkpoints.Reserve(s.ctx, s.Topic, []int{0, 1}))
		if reserved.Stamp == 0 {
			all, err := s.Checkpoints.Load(s.ctx, s.Topic)
			s.must(err)
			reserved.Stamp = all[1].Stamp
		}
		expect(step.what, map[int]store.Checkpoint{0: step.want, 1: reserved})
	}
	s.equal("a reserved checkpoint has a stamp, which it keeps", reserved.Stamp != 0, true)
}

func (s storeSuite) scanDeadLetters() (all []store.DeadLetter) {
	for d, err := range s.DeadLetters.Scan(s.ctx) {
		s.must(err)
		all = append(all, d)
	}
	return all
}

func (s storeSuite) deadLetters() {
	vessel := uuid.New()
	whole := store.DeadLetter{Reason: "whole", Subject: vessel, Record: topic.Record{
		Partition: 1, Offset: 5, Timestamp: time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC),
		Key: []byte("k"), Value: []byte("\xff"), Headers: []topic.Header{{Key: "h", Value: []byte("v")}}, Truncated: true,
	}}
	bare := store.DeadLetter{Reason: "bare", Record: topic.Record{Partition: 1, Offset: 5000}}
	old := store.DeadLetter{Reason: "old", Era: 1, Dismissed: true, Record: topic.Record{Partition: 1, Offset: 5}}
	ids := []store.RecordID{whole.ID(), bare.ID(), old.ID(), {Partition: 2, Offset: 5}}
	expect := func(what string, open int, want ...store.DeadLetter) {
		s.t.Helper()
		got, err := s.DeadLetters.Get(s.ctx, ids)
		s.must(err)
		s.equal(what, got, want)
		s.equal(what+", scanned", s.scanDeadLetters(), want)
		count, err := s.DeadLetters.CountOpen(s.ctx)
		s.must(err)
		s.equal(what+", counted", count, open)
	}
	of := func(id uuid.UUID, want ...store.DeadLetter) {
		s.t.Helper()
		got, err := s.DeadLetters.Of(s.ctx, id)
		s.must(err)
		s.equal("dead letters by subject", got, want)
	}

	expect("no dead letters", 0)
	s.must(s.DeadLetters.Store(s.ctx, []store.DeadLetter{whole, bare}))
	s.must(s.DeadLetters.Store(s.ctx, []store.DeadLetter{bare, old}))
	expect("dead letters are kept once each", 2, whole, bare, old)
	of(vessel, whole)
	of(uuid.Nil)

	s.must(s.DeadLetters.Dismiss(s.ctx, []store.RecordID{bare.ID()}))
	s.must(s.DeadLetters.Store(s.ctx, []store.DeadLetter{bare}))
	bare.Dismissed = true
	expect("a dismissal outlasts a repeat", 1, whole, bare, old)

	s.must(s.DeadLetters.Remove(s.ctx, []store.RecordID{whole.ID()}))
	expect("a removal", 0, bare, old)
	of(vessel)

	s.must(s.DeadLetters.Remove(s.ctx, []store.RecordID{bare.ID()}))
	bare.Dismissed = false
	s.must(s.DeadLetters.Store(s.ctx, []store.DeadLetter{whole, bare}))
	expect("one that is stored again after its removal is open", 2, whole, bare, old)

	purged := ingest.Purge(whole, salvage.Effect{Hides: []salvage.Hide{{Vessel: vessel, Time: 1}}})
	s.must(s.DeadLetters.Store(s.ctx, []store.DeadLetter{purged}))
	expect("a purge replaces the content", 1, purged, bare, old)
	s.must(s.DeadLetters.Store(s.ctx, []store.DeadLetter{whole}))
	expect("a purge outlasts a repeat", 1, purged, bare, old)
	s.must(s.DeadLetters.Remove(s.ctx, []store.RecordID{whole.ID()}))
	expect("a purge outlasts a removal", 1, purged, bare, old)
	of(vessel, purged)
}

func (s storeSuite) count() {
	const bucket, created, deleted = 7, store.PageRows + 1, 2
	rowsBefore, vesselsBefore, err := s.Journal.Count(s.ctx, bucket)
	s.must(err)
	var plans []projection.Plan
	for len(plans) < created+deleted {
		plan := projection.Plan{ID: uuid.New(), Stamp: 1}
		plan.State.Created = projection.Creation{Mark: projection.Mark{Time: 1}, Name: "Ada", Category: "tug", Center: "oslo"}
		if len(plans) < deleted {
			plan.State = projection.Facts{Deleted: projection.Mark{Time: 2}}
		}
		if store.Bucket(plan.ID) == bucket {
			plans = append(plans, plan)
		}
	}
	s.must(s.Journal.Settle(s.ctx, plans))
	rows, vessels, err := s.Journal.Count(s.ctx, bucket)
	s.must(err)
	s.equal("a bucket's new rows and vessels", []int{rows - rowsBefore, vessels - vesselsBefore}, []int{created + deleted, created})
}

func (s storeSuite) truncate() {
	before := s.record()
	s.must(s.Catalog.Truncate(s.ctx))
	after := s.record()
	s.equal("truncating gives a new id", after.ID != before.ID, true)
	after.ID = before.ID
	s.equal("the rest of the record after truncating", after, before)
	checkpoints, err := s.Checkpoints.Load(s.ctx, s.Topic)
	s.must(err)
	s.equal("what is left after truncating", len(checkpoints)+len(s.scanDeadLetters())+len(s.scanRows()), 0)
	for _, err := range s.Journal.Scan(s.ctx) {
		s.must(errors.Join(err, errors.New("the journal was not truncated")))
	}
}
