//go:build faults && unix

package faults_test

import (
	"bytes"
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

// An upgrade needs no Kafka, and may be killed after any of its steps.
func upgradeKilled(t *testing.T, s *harness.Site, format int) {
	old := s.Release(format).Create(2)
	history := s.Traffic.Fleet(600)
	s.Topic.Send(s.Traffic.Findable()...)
	s.Topic.Send(history[:len(history)/2]...)
	s.Topic.Producer().SendRaw(&kgo.Record{Value: []byte("garbage")})
	old.OK("replay")
	cutAtCheckpoints(t, s)

	// A slow link leaves time to catch it at each step. However late the kill, it cannot take the last.
	unfinishing, _ := gated(t, s, []byte(".write_format (singleton, format, finished)"))
	slow, proxy := proxied(t, unfinishing)
	delay(t, proxy, "downstream", 30*time.Millisecond)
	slow.Brokers = nil
	for _, reached := range [...][]string{
		1: {
			`SELECT CAST(COUNT(attributes) AS text) FROM %s.vessels`,
			`SELECT uuid FROM %s.vessel_journal LIMIT 1`,
			`SELECT data_center FROM %s.keyspace_record WHERE data_center > 'datacenter1' ALLOW FILTERING`,
			`SELECT CAST(block AS text) FROM %s.dead_letter_marks LIMIT 1`,
		},
		2: {
			`SELECT CAST(COUNT(attributes) AS text) FROM %s.vessels`,
			`SELECT CAST(bucket_id AS text) FROM %s.vessel_journal LIMIT 1`,
			`SELECT CAST(block AS text) FROM %s.dead_letter_marks LIMIT 1`,
		},
		3: {
			`SELECT CAST(COUNT(first_stamp) AS text) FROM %s.checkpoints`,
			`SELECT CAST(format AS text) FROM %s.write_format WHERE format = 4 ALLOW FILTERING`,
		},
	}[format] {
		migration := slow.Start("migrate")
		s.Eventually("the upgrade gets that far", func() error {
			var value string
			return s.Session().Query(fmt.Sprintf(reached, s.Keyspace)).Scan(&value)
		})
		migration.Kill()
		s.Run("replay").Exits(2).Says("projector migrate")
		old.CheckReads("le-havre")
	}
	noKafka := *s
	noKafka.Brokers = nil
	noKafka.OK("migrate")
	noKafka.OK("migrate").Says("up to date")

	s.Topic.Send(history[len(history)/2:]...)
	s.OK("replay")
	s.Check()
	s.OK("verify")
}

// A projector of the release is stopped under traffic, and a reader of the release never fails.
func upgradeBesideTheRelease(_ *testing.T, s *harness.Site, format int) {
	old := s.Release(format).Create(4)
	seen := s.Traffic.Cargo("Seen", model.Public)
	s.Topic.Send(append(s.Traffic.Findable(), seen)...)
	released := old.Start("run")
	stop := s.Stream()
	s.AwaitTraffic(300)
	s.CatchUp()

	migration := s.Start("migrate")
	s.Eventually("the upgrade is over", func() error {
		old.Get("le-havre", seen.Vessel).Exits(0)
		if !migration.Exited() {
			return errors.New("it is still running")
		}
		return nil
	})
	migration.Wait().Exits(0).Says("upgraded")
	released.Wait().Exits(2)
	s.OK("verify")

	s.Project()
	s.AwaitTraffic(300)
	stop()
	s.Topic.Send(s.Traffic.Hide(seen))
	s.Converge()
	s.OK("verify")
	old.CheckReads("le-havre")
}

// A refused hide needs no journal, so an old projector could pass it with only a dead letter.
func idleProjectorIsStopped(_ *testing.T, s *harness.Site, format int) {
	old := s.Release(format).Create(1)
	vessel := s.Traffic.Cargo("Secret", model.Public)
	s.Topic.Send(vessel)
	released := old.Start("run")
	s.CatchUp()

	s.OK("migrate")
	s.Topic.Producer().SendRaw(withNoSource(s.Traffic.Hide(vessel)))
	released.Wait().Exits(2)
	old.Run("run").Exits(2) // as a supervisor would start it again
	old.Run("replay").Exits(2)
	s.Project()
	s.CatchUp()
	old.Get("le-havre", vessel.Vessel).Exits(1)
}

func withNoSource(e model.Event) *kgo.Record {
	record := harness.Structured(e)
	record.Value = bytes.Replace(record.Value, []byte(`"source"`), []byte(`"sender"`), 1)
	return record
}

// The releases let a reveal win a tie, and a refused hide do nothing.
func storedHides(t *testing.T, s *harness.Site, format int) {
	old := s.Release(format).Create(1)
	tied, open := s.Traffic.Cargo("Tied", model.Public), s.Traffic.Cargo("Open", model.Public)
	dismissed, shown := s.Traffic.Cargo("Dismissed", model.Public), s.Traffic.Cargo("Shown", model.Public)
	hide := s.Traffic.Hide(tied)
	reveal := hide
	reveal.Visibility = model.Public
	s.Topic.Send(tied, open, dismissed, shown, hide, reveal)
	letter := withNoSource(s.Traffic.Hide(dismissed))
	s.Topic.Producer().SendRaw(withNoSource(s.Traffic.Hide(open)), letter)
	old.OK("replay")
	old.OK(append([]string{"dead-letters", "dismiss", "0", fmt.Sprint(letter.Offset)}, map[int][]string{2: {"--force"}}[format]...)...)
	if before := old.Query("le-havre", "list"); len(before) != 4 {
		t.Fatalf("the release shows %v", before)
	}

	noKafka := *s
	noKafka.Brokers = nil
	migration := noKafka.OK("migrate").Notes(tied.Vessel.String(), open.Vessel.String(), dismissed.Vessel.String())
	if strings.Contains(migration.Stderr, shown.Vessel.String()) {
		t.Errorf("a vessel that stays is named by %s", migration)
	}
	for _, read := range [][]string{{"list"}, {"name", "e"}, {"category", "cargo"}} {
		if got := slices.DeleteFunc(old.Query("le-havre", read...), func(id uuid.UUID) bool { return id == shown.Vessel }); len(got) > 0 {
			t.Errorf("query %s still shows %v", read, got)
		}
	}
	s.OK("verify")
	cutAtCheckpoints(t, s)
	s.OK("verify")
	s.OK("status", "--output", "json").Says(`"open_dead_letters":1`)
}

func twoUpgradesAtOnce(_ *testing.T, s *harness.Site, format int) {
	old := s.Release(format).Create(1)
	s.Topic.Send(s.Traffic.Fleet(50)...)
	old.OK("replay")
	first, second := s.Start("migrate"), s.Start("migrate")
	// The slower may find the old journal gone just before the quicker has finished.
	if results := []harness.Result{first.Wait(), second.Wait()}; results[0].Code != 0 {
		results[1].Exits(0)
	}
	s.OK("migrate").Says("up to date")
	s.Check()
	s.OK("verify")
}

// The second release's upgrade was killed just before its last step.
func halfUpgraded(t *testing.T, s *harness.Site) {
	s.Release(1).Create(1)
	s.Topic.Send(s.Traffic.Fleet(50)...)
	s.Release(1).OK("replay")
	cutAtCheckpoints(t, s)
	unfinishing, held := gated(t, s.Release(2), []byte("DROP TABLE"))
	migration := unfinishing.Start("migrate")
	migration.Await(func() bool {
		select {
		case <-held:
			return true
		default:
			return false
		}
	})
	migration.Kill()

	s.OK("migrate").Says("upgraded")
	s.OK("verify")
	s.OK("replay")
	s.Check()
}

func skippedHide(t *testing.T, s *harness.Site) {
	old := s.Release(1).Create(1)
	vessel := s.Traffic.Cargo("Secret", model.Public)
	s.Topic.Send(vessel)
	s.Topic.Producer().SendRaw(&kgo.Record{Value: fmt.Appendf(nil, `{"specversion":"1.0","type":"com.dapr.event.sent","data":%s}`,
		harness.Structured(s.Traffic.Hide(vessel)).Value)})
	old.OK("replay")

	s.OK("migrate")
	s.Run("verify").Exits(1).Says(vessel.Vessel.String())
	s.OK("verify", "--repair")
	s.OK("verify")
	old.Get("le-havre", vessel.Vessel).Exits(1)
	s.OK("replay")
	if letters := s.DeadLetters(); len(letters) != 1 {
		t.Errorf("the dead letters are %+v", letters)
	}
}

// The releases stored neither a vessel's attributes, nor that an import created it.
func factsThatItIgnored(t *testing.T, s *harness.Site, format int) {
	old := s.Release(format).Create(1)
	vessel := s.Traffic.Cargo("Belle", model.Public)
	vessel.Attributes = map[string]string{"imo": "9074729"}
	s.Topic.Send(vessel)
	old.Feed("id,name,category,creation_center\n"+uuid.NewString()+",Imported,cargo,oslo\n", "import", "vessels", "-").Exits(0)
	old.OK("replay")

	s.OK("migrate")
	for _, drift := range harness.Lines[harness.Finding](s.Run("verify", "--output", "json").Exits(1)) {
		if drift.UUID != vessel.Vessel.String() {
			t.Errorf("only the attributes need the topic, and verify found %+v", drift)
		}
	}
	s.OK("replay")
	s.OK("query", "search", "9074729", "--center", "oslo").Says("Belle")
	s.OK("verify")
}
