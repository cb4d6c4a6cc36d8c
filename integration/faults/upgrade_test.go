//go:build faults && unix

package faults_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
)

// An upgrade needs no Kafka, and may be killed after any of its steps.
func upgradeKilled(t *testing.T, s *harness.Site) {
	old := s.Release().Create(2)
	history := s.Traffic.Fleet(600)
	s.Topic.Send(s.Traffic.Findable()...)
	s.Topic.Send(history[:len(history)/2]...)
	old.OK("replay")
	cutAtCheckpoints(t, s)

	// A slow link leaves time to catch it at each step. However late the kill, it cannot take the last.
	unfinishing, _ := gated(t, s, []byte("DROP TABLE"))
	slow, proxy := proxied(t, unfinishing)
	delay(t, proxy, "downstream", 30*time.Millisecond)
	slow.Brokers = nil
	for _, reached := range []string{
		`SELECT CAST(COUNT(*) AS text) FROM %s.vessel_journal`,
		`SELECT uuid_closed_by_upgrade FROM %s.journal LIMIT 1`,
		`SELECT uuid FROM %s.vessel_journal LIMIT 1`,
	} {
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

// A projector of the release goes on running, under traffic, and a reader of the
// release never fails.
func upgradeBesideTheRelease(t *testing.T, s *harness.Site) {
	old := s.Release().Create(4)
	seen := s.Traffic.Cargo("Seen", model.Public)
	s.Topic.Send(append(s.Traffic.Findable(), seen)...)
	released := old.Project()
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
	released.AwaitLog("journal")
	s.OK("verify")

	s.Project()
	s.AwaitTraffic(300)
	stop()
	s.Topic.Send(s.Traffic.Hide(seen))
	s.Converge()
	s.OK("verify")
	old.CheckReads("le-havre")
	if released.Exited() {
		t.Error("the released projector was gone before the end, so this proved less than it should")
	}
}

func skippedHide(t *testing.T, s *harness.Site) {
	old := s.Release().Create(1)
	vessel := s.Traffic.Cargo("Secret", model.Public)
	s.Topic.Send(vessel)
	s.Topic.Producer().SendRaw(&kgo.Record{Value: fmt.Appendf(nil, `{"specversion":"1.0","type":"com.dapr.event.sent","data":%s}`,
		harness.Structured(s.Traffic.Hide(vessel)).Value)})
	old.OK("replay")

	s.OK("migrate")
	s.Run("verify").Exits(1).Says("dead_letters", vessel.Vessel.String())
	s.OK("verify", "--repair")
	s.OK("verify")
	if letters := s.DeadLetters(); len(letters) != 1 {
		t.Errorf("the dead letters are %+v", letters)
	}
}
