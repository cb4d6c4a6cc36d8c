//go:build faults && unix

package faults_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/internal/local"
)

// TestRelease holds today's binary to what the release stored, and to its readers.
func TestRelease(t *testing.T) {
	inParallel(t, harness.StartLocal(t, local.Options{Native: true}), releaseTests)
}

var releaseTests = tests{
	"upgrade, tables": upgrade,
	"upgrade, native": native(upgrade),
}

func upgrade(t *testing.T, s *harness.Site) {
	old := s.Release().Create(3)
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
	old.OK("query", "get", seen.Vessel.String(), "--center", "le-havre")
	s.OK("verify")
	s.Topic.Send(history[2*third:]...)
	s.Project()
	s.Converge()
	s.OK("verify")
	s.OK("status")
	s.CheckReads("le-havre")
	old.CheckReads("le-havre")
	if got := s.DeadLetters(); !slices.Equal(got, open) {
		t.Errorf("the open dead letters are %+v, and were %+v", got, open)
	}
	if got := s.DeadLetters("--all"); !slices.Equal(got, all) {
		t.Errorf("the dead letters are %+v, and were %+v", got, all)
	}

	s.Topic.Send(s.Traffic.Hide(seen))
	s.Converge()
	old.Run("query", "get", seen.Vessel.String(), "--center", "le-havre").Exits(1)
}

// crashWhileWriting kills a projector between recording writes and settling them.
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
