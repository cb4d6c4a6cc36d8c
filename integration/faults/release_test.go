//go:build faults && unix

package faults_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
)

// TestReleases holds today's binary to what each release stored, and to its readers.
func TestReleases(t *testing.T) {
	all := tests{
		"format 1, a hide that it skipped":   skippedHide,
		"format 1, stored text, topic cut":   func(t *testing.T, s *harness.Site) { storedText(t, s, true) },
		"format 1, stored text, topic whole": func(t *testing.T, s *harness.Site) { storedText(t, s, false) },
		"format 1, a chain that it left":     releasedChain,
		"format 1, half upgraded to 2":       halfUpgraded,
		"format 3, its readers in memory":    readersInMemory,
		"switch twice, naming the first":     func(t *testing.T, s *harness.Site) { switchTwice(t, s, 0) },
		"switch twice, naming the second":    func(t *testing.T, s *harness.Site) { switchTwice(t, s, 1) },
		"switch to indexing memory":          switchToMemory,
	}
	for _, format := range harness.ReleasedFormats() {
		of := func(test func(*testing.T, *harness.Site, int)) func(*testing.T, *harness.Site) {
			return func(t *testing.T, s *harness.Site) { test(t, s, format) }
		}
		each := tests{
			"upgrade, tables":      tables(of(upgrade)),
			"upgrade, native":      native(of(upgrade)),
			"upgrade killed":       of(upgradeKilled),
			"upgrade beside it":    of(upgradeBesideTheRelease),
			"idle projector":       of(idleProjectorIsStopped),
			"two upgrades at once": of(twoUpgradesAtOnce),
			"before migrate":       of(beforeMigrate),
		}
		if format < 3 {
			each["stored hides"], each["facts that it ignored"] = of(storedHides), of(factsThatItIgnored)
		}
		for name, test := range each {
			all[fmt.Sprintf("format %d, %s", format, name)] = test
		}
	}
	harness.BuildReleases(t)
	inParallel(t, harness.Stock(t), all)
}

func upgrade(t *testing.T, s *harness.Site, format int) {
	old := s.Release(format).Create(3)
	seen := s.Traffic.Cargo("Ana", model.Public)
	s.Topic.Send(seen, s.Traffic.Depart(seen, harness.Ports[0], time.Hour))
	dismissed := &kgo.Record{Value: []byte("garbage")}
	s.Topic.Producer().SendRaw(dismissed, harness.Structured(s.Traffic.Cargo(" ", model.Public)))
	// The rest of these vessels' events come during the crash, and after the upgrade.
	history := s.Traffic.Fleet(150)
	third := len(history) / 3
	s.Topic.Send(history[:third]...)
	projector := old.Project()
	s.Converge()
	projector.Terminate()
	old.CheckReads("le-havre")
	old.OK("dead-letters", "dismiss", "0", fmt.Sprint(dismissed.Offset))
	open, all := old.DeadLetters(), old.DeadLetters("--all")
	if len(open) != 1 || len(all) != 2 {
		t.Fatalf("the release has the dead letters %+v, of which %+v are open", all, open)
	}

	s.Topic.Send(history[third : 2*third]...)
	crashWhileWriting(t, old)
	cutAtCheckpoints(t, s)

	s.OK("migrate")
	old.Get("le-havre", seen.Vessel).Exits(0)
	s.OK("verify")
	s.Topic.Send(history[2*third:]...)
	s.Project()
	s.Converge()
	s.OK("verify")
	s.OK("status", "--output", "json").Says(`"open_dead_letters":1`)
	s.CheckReads("le-havre")
	old.CheckReads("le-havre")
	if got := s.DeadLetters(); !slices.Equal(got, open) {
		t.Errorf("the open dead letters are %+v, and were %+v", got, open)
	}
	if got := s.DeadLetters("--all"); !slices.Equal(got, all) {
		t.Errorf("the dead letters are %+v, and were %+v", got, all)
	}

	// Its readers get past a column that they do not know.
	seen.Attributes, seen.Time = map[string]string{"imo": "9074729"}, seen.Time.Add(time.Microsecond)
	s.Topic.Send(seen)
	s.Converge()
	s.OK("query", "search", "9074729", "--center", "le-havre").Says(seen.Vessel.String())
	s.OK("query", "category", "cargo", "--center", "le-havre").Says("9074729")
	old.CheckReads("le-havre")

	s.Topic.Send(s.Traffic.Hide(seen))
	s.Converge()
	old.Get("le-havre", seen.Vessel).Exits(1)
}

// Readers and publishers may be upgraded before the keyspace is.
func beforeMigrate(_ *testing.T, s *harness.Site, format int) {
	old := s.Release(format).Create(1)
	projector := old.Project()
	vessel := s.Traffic.Cargo("Belle", model.Public)
	s.Topic.Send(s.Traffic.Findable()...)
	s.Feed(harness.JSONLines(vessel), "publish", "--wait", "-").Exits(0)
	s.Topic.Expect(model.Record{Event: vessel})
	s.CheckReads("le-havre")
	projector.Terminate()

	if search := s.Run("query", "search", "belle", "--center", "oslo"); format < 3 {
		search.Exits(2).Says("projector migrate")
	} else {
		search.Exits(0).Says("Belle")
	}
	s.Run("replay").Exits(2).Says("projector migrate")
	s.Run("run").Exits(2).Says("projector migrate")

	// Its hides cannot be compared with another keyspace's yet.
	rebuilt, _ := s.Rebuild()
	s.Run("switch", rebuilt.Keyspace).Exits(2).Says("not switched", "projector migrate", "--force")
}

// The third release's search, watch and confirmations follow the change log, and read the journal.
func readersInMemory(t *testing.T, s *harness.Site) {
	old := s.Release(3).Create(1)
	hidden, deleted := s.Traffic.Cargo("Secret", model.Public), s.Traffic.Cargo("Scrapped", model.Public)
	s.Topic.Send(hidden, deleted)
	released := old.Start("run")
	s.CatchUp()
	watch := old.Start("watch", "--center", "oslo", "--output", "json")
	s.Eventually("the watch has begun", func() error {
		s.Topic.Send(s.Traffic.Cargo("Before", model.Public))
		return watch.Printed("Before")
	})

	s.OK("migrate").Says("upgraded")
	released.Wait().Exits(2).Says("upgrade vessel-projector")
	s.Project()
	old.Feed(harness.JSONLines(s.Traffic.Hide(hidden), s.Traffic.After(deleted, model.Deleted)), "publish", "--wait", "-").Exits(0)
	if found := old.Query("le-havre", "search", "secret"); len(found) > 0 {
		t.Errorf("its search shows %v", found)
	}
	s.Topic.Send(s.Traffic.Cargo("After", model.Public))
	s.Eventually("the watch has gone on", func() error { return watch.Printed("After") })
	old.OK("query", "search", "after", "--center", "oslo").Says("After")
}

// The release stored text that is now narrowed, and events that are now refused.
func storedText(t *testing.T, s *harness.Site, cut bool) {
	old := s.Release(1).Create(1)
	wide := s.Traffic.Cargo("Wide", model.Restricted)
	wide.Category, wide.Center = "ｃａｒｇｏ", "ｏｓｌｏ"
	departure := s.Traffic.Depart(wide, "ＮＯＯＳＬ", time.Hour)
	zero, nul := s.Traffic.Cargo("Zero", model.Public), s.Traffic.Cargo("Nul\x00Byte", model.Public)
	zero.Vessel = uuid.Nil
	secret := s.Traffic.Cargo("Secret", model.Public)
	s.Topic.Send(zero, nul, secret)

	// It took this hide for a binary event, and refused it.
	hide := s.Traffic.Hide(secret)
	misread := harness.Structured(hide)
	misread.Headers = []kgo.RecordHeader{
		{Key: "content-type", Value: []byte("application/cloudevents+json")}, {Key: "ce_specversion", Value: []byte("1.0")},
	}
	s.Topic.Producer().SendRaw(harness.Structured(wide), harness.Structured(departure), misread)
	old.OK("replay")
	if letters := old.DeadLetters(); len(letters) != 1 || letters[0].Offset != misread.Offset {
		t.Fatalf("the release has the dead letters %+v", letters)
	}
	if cut {
		cutAtCheckpoints(t, s)
	}

	s.OK("migrate")
	wide.Category, wide.Center, departure.Port = "cargo", "oslo", "NOOSL"
	s.Topic.Expect(model.Record{Event: wide}, model.Record{Event: departure}, model.Record{Event: hide})
	s.Check()
	s.OK("verify")
	if letters := s.DeadLetters(); len(letters) > 0 {
		t.Errorf("the applied hide is still a dead letter: %+v", letters)
	}
	for _, c := range []struct {
		center, read string
		want         uuid.UUID
	}{
		{"oslo", "category cargo", wide.Vessel},
		{"ｏｓｌｏ", "category ｃａｒｇｏ", wide.Vessel},
		{"oslo", "departures NOOSL", wide.Vessel},
		{"ｏｓｌｏ", "departures ＮＯＯＳＬ", wide.Vessel},
		{"le-havre", "get " + zero.Vessel.String(), zero.Vessel},
		{"le-havre", "name zero", zero.Vessel},
		{"le-havre", "name byte", nul.Vessel},
	} {
		if found := s.Query(c.center, strings.Fields(c.read)...); !slices.Contains(found, c.want) {
			t.Errorf("query %s gave %s %v, without %s", c.read, c.center, found, c.want)
		}
	}
	s.OK("inspect", zero.Vessel.String()).Says("Zero")

	// Reading those records again, as today's decoder does, loses no vessel.
	s.OK("replay")
	s.Check()
	s.OK("verify")
}

// crashWhileWriting kills a projector between announcing writes and settling them.
func crashWhileWriting(t *testing.T, s *harness.Site) {
	slow, proxy := proxied(t, s)
	delay(t, proxy, "downstream", 100*time.Millisecond)
	unsettled := func() error {
		if s.Unsettled() == 0 {
			return errors.New("every write has settled")
		}
		return nil
	}
	s.Eventually("a kill leaves a write unsettled", func() error {
		projector := slow.Project()
		s.Eventually("a write is under way", func() error {
			s.Topic.Send(s.Traffic.Fleet(2)...)
			return unsettled()
		})
		projector.Kill()
		return unsettled()
	})
}

// cutAtCheckpoints leaves the keyspace as the only home of what it has projected.
func cutAtCheckpoints(t *testing.T, s *harness.Site) {
	t.Helper()
	checkpoints, err := s.Checkpoints()
	if err != nil || len(checkpoints) == 0 {
		t.Fatalf("the checkpoints are %v (%v)", checkpoints, err)
	}
	for partition, next := range checkpoints {
		s.Topic.Trim(partition, next)
	}
}
