//go:build faults && unix

package faults_test

import (
	"errors"
	"slices"
	"syscall"
	"testing"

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

// The vessel is rewritten before each of verify's requests for it.
func tooBusyToVerify(t *testing.T, s *harness.Site) {
	s.Create(1)
	vessel := s.Traffic.Cargo("Secret", model.Restricted)
	s.Topic.Send(vessel)
	s.Project()
	s.CatchUp()
	s.CQL(`INSERT INTO %s.vessels (scope, uuid, name) VALUES ('_ALL', ?, 'Secret')`, vessel.Vessel.String())
	behind, held := gated(t, s, vessel.Vessel[:])
	verify, latest := behind.Start("verify", "--cassandra-timeout", harness.Patience.String()), vessel
	s.Eventually("verify ends", func() error {
		select {
		case pass := <-held:
			latest = s.Traffic.Hide(latest)
			s.Topic.Send(latest)
			s.CatchUp()
			pass()
		default:
		}
		if !verify.Exited() {
			return errors.New("it is running")
		}
		return nil
	})
	verify.Wait().Exits(2).Says("too often")
}
