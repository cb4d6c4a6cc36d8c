//go:build faults && unix

package faults_test

import (
	"errors"
	"syscall"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
)

func projectorsKilled(_ *testing.T, s *harness.Site) {
	projectors, converge := busy(s)
	for round := range 4 {
		// Each victim has partitions, and a backlog from its predecessor's death.
		projectors[round].Kill()
		projectors = append(projectors, s.Project("--group", s.Keyspace))
		s.AwaitTraffic(50)
		s.AwaitProgress()
	}
	converge()
}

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

func replayAndRepairBesideTraffic(_ *testing.T, s *harness.Site) {
	_, converge := busy(s)
	for range 2 {
		replay := s.Start("replay")
		s.OK("verify", "--repair")
		replay.Wait().Exits(0)
	}
	s.CQL(`DELETE FROM %s.vessels WHERE scope = '_ALL'`)
	// A write in flight may land under that deletion, and verify takes it for lag.
	s.CatchUp()
	s.OK("verify", "--repair")
	converge()
}

func replayKilled(t *testing.T, s *harness.Site) {
	s.Create(4)
	s.Topic.Send(s.Traffic.Fleet(3000)...)
	// A slow link keeps the replay from finishing first, however fast the machine.
	slow, proxy := proxied(t, s)
	delay(t, proxy, "downstream", 50*time.Millisecond)
	replay := slow.Start("replay", "--concurrency", "1")
	s.Eventually("the replay writes", func() error {
		var id string
		return s.Session().Query(`SELECT uuid FROM ` + s.Keyspace + `.vessels_by_uuid LIMIT 1`).Scan(&id)
	})
	replay.Kill()
	if len(s.Drift()) == 0 {
		t.Fatal("the replay had finished before it was killed")
	}
	if checkpoints, err := s.Checkpoints(); err != nil || len(checkpoints) > 0 {
		t.Errorf("an unfinished replay left the checkpoints %v (%v)", checkpoints, err)
	}

	s.OK("replay")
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
