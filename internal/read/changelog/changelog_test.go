package changelog_test

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/internal/read/changelog"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

const topicName, replay = "events", store.Series(-1)

// follower writes a change log by hand, and follows it. A vessel is one byte.
type follower struct {
	t       *testing.T
	cluster *twin.Cluster
	k       *store.Keyspace
	at      changelog.Position
	stamp   int64
}

func follow(t *testing.T, test func(*follower)) {
	synctest.Test(t, func(t *testing.T) {
		f := &follower{t: t, cluster: twin.NewCluster()}
		f.create()
		f.at = changelog.At(f.head())
		test(f)
	})
}

func (f *follower) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *follower) create() {
	f.cluster.Create("vessel", 0)
	var err error
	f.k, err = f.cluster.Connect().Open(f.t.Context(), "vessel")
	f.must(err)
}

func (f *follower) head() store.Head {
	head, err := f.k.Changes.Head(f.t.Context(), topicName, store.Head{})
	f.must(err)
	return head
}

func (f *follower) log(e store.Entry, vessels ...byte) {
	for _, v := range vessels {
		e.Changes = append(e.Changes, store.Change{UUID: uuid.UUID{v}})
	}
	f.must(f.k.Changes.Append(f.t.Context(), []store.Entry{e}))
}

func (f *follower) checkpoint(next int64) {
	f.stamp++
	c := store.Checkpoint{Stamp: f.stamp}
	c.Next = next
	f.must(f.k.Checkpoints.Store(f.t.Context(), topicName, map[int]store.Checkpoint{0: c}))
}

func (f *follower) rewrite(entries int64, done bool) {
	time.Sleep(time.Millisecond)
	f.must(f.k.Changes.SetRewrite(f.t.Context(), topicName, replay, store.Rewrite{Entries: entries, At: time.Now(), Done: done}))
}

func (f *follower) catchUp() (vessels []byte, err error) {
	from, head := f.at, f.head()
	if err := from.CheckNotAhead(head); err != nil {
		return nil, err
	}
	f.at, _ = from.Next(head, false)
	err = changelog.Between(f.t.Context(), f.k.Changes, from, f.at, head, func(c store.Change) error {
		vessels = append(vessels, c.UUID[0])
		return nil
	})
	slices.Sort(vessels)
	return slices.Compact(vessels), err
}

func (f *follower) sees(want ...byte) {
	f.t.Helper()
	if got, err := f.catchUp(); err != nil || !slices.Equal(got, want) {
		f.t.Fatalf("got %v, %v; want %v", got, err, want)
	}
}

func (f *follower) isLost() {
	f.t.Helper()
	if got, err := f.catchUp(); !errors.Is(err, changelog.ErrLost) {
		f.t.Fatalf("got %v, %v; want ErrLost", got, err)
	}
}

func TestEntriesCountOnceTheirCheckpointIsStored(t *testing.T) {
	follow(t, func(f *follower) {
		f.log(store.Entry{To: 5}, 1, 2)
		f.sees()
		f.checkpoint(5)
		f.sees(1, 2)
		f.sees()
	})
}

func TestTheEntriesOfTwoOwnersMayOverlap(t *testing.T) {
	follow(t, func(f *follower) {
		f.log(store.Entry{To: 3}, 1)
		f.checkpoint(3)
		f.sees(1)
		f.log(store.Entry{To: 7}, 1, 2)
		f.log(store.Entry{From: 7, To: 9}, 3)
		f.checkpoint(9)
		f.sees(1, 2, 3)
	})
}

func TestWhatTheLogDoesNotCoverIsLost(t *testing.T) {
	for name, disturb := range map[string]func(*follower){
		"a gap": func(f *follower) {
			f.log(store.Entry{From: 6, To: 9}, 2)
			f.checkpoint(9)
		},
		"a checkpoint with no entry": func(f *follower) { f.checkpoint(9) },
		"a checkpoint gone back":     func(f *follower) { f.checkpoint(4) },
		"a week's absence":           func(*follower) { time.Sleep(store.ChangeRetention + time.Second) },
		"a rewrite's expired entries": func(f *follower) {
			f.log(store.Entry{Series: replay, To: 1}, 2)
			f.rewrite(1, true)
			f.cluster.ExpireChanges("vessel")
		},
		"a repair that a restore undid": func(f *follower) {
			restore := f.cluster.Sync()
			f.log(store.Entry{Series: replay, To: 1}, 2)
			f.rewrite(1, true)
			f.sees(2)
			restore()
		},
		"another keyspace, with older history": func(f *follower) {
			f.create()
			f.log(store.Entry{From: 5, To: 9}, 2)
			f.checkpoint(9)
		},
	} {
		t.Run(name, func(t *testing.T) {
			follow(t, func(f *follower) {
				f.log(store.Entry{To: 5}, 1)
				f.checkpoint(5)
				f.sees(1)
				disturb(f)
				f.isLost()
			})
		})
	}
}

func TestAKilledRewriteIsReadWhenSilentAndOnceMore(t *testing.T) {
	follow(t, func(f *follower) {
		f.log(store.Entry{Series: replay, To: 1}, 1)
		f.rewrite(1, false)
		f.sees()
		for _, wait := range []time.Duration{changelog.SilentAfter, changelog.LandedAfter} {
			time.Sleep(wait + time.Second)
			f.sees(1)
			f.sees()
		}
	})
}

func TestTheLastLookAtAKilledRewriteIsNotJustAfterAnOutage(t *testing.T) {
	follow(t, func(f *follower) {
		f.log(store.Entry{Series: replay, To: 1}, 1)
		f.rewrite(1, false)
		f.sees()
		for _, wait := range []time.Duration{time.Hour, changelog.LandedAfter} {
			time.Sleep(wait + time.Second)
			f.sees(1)
			f.sees()
		}
		time.Sleep(time.Hour)
		f.sees()
	})
}

func TestOnlyTheNewPartOfARepairIsRead(t *testing.T) {
	follow(t, func(f *follower) {
		for i := range int64(3) {
			f.log(store.Entry{Series: replay, From: i, To: i + 1}, byte(i))
			f.rewrite(i+1, false)
			f.sees()
			f.rewrite(i+1, true)
			f.sees(byte(i))
		}
	})
}

// A replay's entry can replace a projector's that has the same offsets.
func TestAnEntryLeadsToAReplayThatTheHeadDoesNotShowAsDone(t *testing.T) {
	follow(t, func(f *follower) {
		f.log(store.Entry{Series: replay, To: 1}, 1)
		f.log(store.Entry{To: 5, Replay: replay, ReplayEntries: 1})
		f.checkpoint(5)
		f.sees(1)
	})
}

// A resumed watch takes the position of a follower that saw the repair between two of its calls.
func TestAPositionThatHasPassedSomeOfARunningRepair(t *testing.T) {
	follow(t, func(f *follower) {
		token := f.at
		f.log(store.Entry{Series: replay, To: 1}, 1)
		f.rewrite(1, true)
		f.sees(1)
		f.rewrite(1, false)
		f.sees()
		visits := 0
		f.must(changelog.Between(f.t.Context(), f.k.Changes, token, f.at, f.head(), func(store.Change) error {
			visits++
			return nil
		}))
		if visits != 1 {
			f.t.Errorf("%d visits", visits)
		}
	})
}
