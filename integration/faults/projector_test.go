//go:build faults && unix

package faults_test

import (
	"errors"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
)

func projectorFrozen(_ *testing.T, s *harness.Site) {
	projectors, converge := busy(s)
	frozen := projectors[0]
	frozen.Signal(syscall.SIGSTOP)
	s.Topic.AwaitMembers(s.Keyspace, 1)
	s.CatchUp()

	// It wakes believing that it owns partitions that have moved on.
	frozen.Signal(syscall.SIGCONT)
	s.Topic.AwaitMembers(s.Keyspace, 2)
	converge()
}

func replayAndRepairBesideTraffic(t *testing.T, s *harness.Site) {
	hidden := s.Traffic.Cargo("Secret", model.Restricted)
	s.Create(4).Topic.Send(hidden)
	s.Project()
	s.CatchUp()
	stop := s.Stream()
	s.AwaitTraffic(200)
	id := hidden.Vessel.String()
	for range 2 {
		// Both can mend the missing row. Only the repair can find the stray one.
		s.CQL(`DELETE FROM %s.vessels_by_uuid WHERE uuid = ?`, id)
		s.CQL(`INSERT INTO %s.vessels (scope, uuid, name) VALUES ('_ALL', ?, 'Secret')`, id)
		replay := s.Start("replay")
		found := harness.Lines[harness.Finding](s.OK("verify", "--repair", "--output", "json"))
		if !slices.ContainsFunc(found, func(f harness.Finding) bool { return f.UUID == id && f.Kind == "stray" }) {
			t.Errorf("the repair found %+v", found)
		}
		replay.Wait().Exits(0)
	}
	stop()
	s.Converge()
}

// Behind a slow link, verify finds the vessel rewritten whenever it looks twice.
func tooBusyToVerify(t *testing.T, s *harness.Site) {
	s.Create(1)
	vessel := s.Traffic.Cargo("Secret", model.Restricted)
	s.Topic.Send(vessel)
	s.Project()
	s.CatchUp()
	s.CQL(`INSERT INTO %s.vessels (scope, uuid, name) VALUES ('_ALL', ?, 'Secret')`, vessel.Vessel.String())
	slow, proxy := proxied(t, s)
	delay(t, proxy, "downstream", 150*time.Millisecond)

	latest := vessel
	s.Eventually("verify gives up on the vessel", func() error {
		verify := slow.Start("verify")
		s.Eventually("verify ends", func() error {
			latest = s.Traffic.Hide(latest)
			s.Topic.Send(latest)
			if !verify.Exited() {
				return errors.New("it is running")
			}
			return nil
		})
		result := verify.Wait()
		if result.Code == 1 {
			return errors.New("the projector paused for long enough to let it judge")
		}
		result.Exits(2).Says("too often")
		return nil
	})
}
