package contract

import (
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/read/changelog"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

func (s storeSuite) attributes() {
	v := projection.Vessel{UUID: uuid.New(), Name: "Ada", Category: "tug", Visibility: events.AllCenters, CreationCenter: "oslo"}
	some := events.NewAttributes(map[string]string{"imo": "9074729", "eier": "Bømlo 'Rederi'"})
	for stamp, step := range []struct {
		put, want events.Attributes
		clear     bool
	}{{put: some, want: some}, {want: some}, {clear: true}} {
		v.Attributes = step.put
		_, err := s.Rows.Write(s.ctx, []projection.Plan{{ID: v.UUID, Stamp: int64(stamp + 1), Vessel: v, Puts: s.Keys(v), ClearAttributes: step.clear}})
		s.must(err)
		found, err := s.Rows.Vessels(s.ctx, []uuid.UUID{v.UUID})
		s.must(err)
		s.equal("attributes", found[v.UUID].Attributes, step.want)
	}
}

func (s storeSuite) changeLog() {
	const name, rewrite, far = "changes", store.Series(-7), 1 << 40
	var last store.Head
	head := func() store.Head {
		var err error
		last, err = s.Changes.Head(s.ctx, name, last)
		s.must(err)
		return last
	}
	start := changelog.At(head())
	running := store.Rewrite{Entries: 1, At: time.UnixMicro(s.Now().UnixMicro())}
	done := store.Rewrite{Entries: 1, At: running.At.Add(time.Microsecond), Done: true}
	s.must(s.Changes.SetRewrite(s.ctx, name, rewrite, done))
	s.must(s.Changes.SetRewrite(s.ctx, name, rewrite, running))
	s.equal("the later state of a rewrite", head().Rewrites, map[store.Series]store.Rewrite{rewrite: done})
	s.equal("checkpoints beside a rewrite", head().Checkpoints, map[int]store.Checkpoint{})
	slow := store.Rewrite{At: running.At.Add(-time.Minute), Routine: true}
	s.must(s.Changes.SetRewrite(s.ctx, name, rewrite-1, slow))
	s.equal("a routine rewrite by a slow clock", head().Rewrites, map[store.Series]store.Rewrite{rewrite: done, rewrite - 1: slow})

	want := []store.Change{{UUID: uuid.UUID{1}}, {UUID: uuid.UUID{2}, Audience: projection.Everyone}, {UUID: uuid.UUID{3}, Audience: projection.Audience("oslo").Union("brest")}}
	entries := []store.Entry{{Series: rewrite, To: 1, Changes: want[:1]}, {Series: 3, From: 500, To: far, Changes: want[1:], Replay: rewrite, ReplayEntries: 1}}
	for offset := range int64(500) { // more than one reply holds
		change := store.Change{UUID: uuid.UUID{4, byte(offset >> 8), byte(offset)}}
		entries, want = append(entries, store.Entry{Series: 3, From: offset, To: offset + 1, Changes: []store.Change{change}}), append(want, change)
	}
	s.must(s.Changes.Append(s.ctx, entries))
	checkpoint := store.Checkpoint{Recorded: 1234, Stamp: 1}
	checkpoint.Next = far
	s.must(s.Checkpoints.Store(s.ctx, name, map[int]store.Checkpoint{3: checkpoint}))
	s.equal("the head's checkpoints", head().Checkpoints, map[int]store.Checkpoint{3: checkpoint})

	var got []store.Change
	err := changelog.Between(s.ctx, s.Changes, start, changelog.At(last), last, func(c store.Change) error {
		got = append(got, c)
		return nil
	})
	s.must(err)
	slices.SortFunc(got, func(a, b store.Change) int { return slices.Compare(a.UUID[:], b.UUID[:]) })
	s.equal("the changes", slices.Compact(got), want)
	final, err := s.Changes.Entries(s.ctx, 3, 500, far)
	s.must(err)
	s.equal("the replay that an entry names", []int64{int64(final[0].Replay), final[0].ReplayEntries}, []int64{int64(rewrite), 1})
}
