package integration_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
)

func TestADepartureJustAfterAChangeOfTTLHasTheNewOne(t *testing.T) {
	s := harness.New(t).Create(1)
	vessel := s.Traffic.Cargo("Late", model.Public)
	s.Project()
	s.Topic.Send(vessel)
	s.Converge()

	s.Layout.DepartureTTL = 48 * time.Hour
	s.Migrate()
	s.OK("replay")
	s.Topic.Send(s.Traffic.Depart(vessel, "NOOSL", 30*time.Hour))
	s.CatchUp()
	s.Check()
}

func TestARefusedRebuildLeavesNothingToSwitchTo(t *testing.T) {
	s := harness.New(t).Create(1)
	s.Topic.Send(s.Traffic.Fleet(10)...)
	s.OK("replay")
	s.Topic.Delete()
	s.CreateTopic(1)

	built := s.Sibling()
	s.Run("rebuild", built.Keyspace).Exits(2).Says("re-created", "--new-topic")
	if built.KeyspaceExists() {
		t.Error("an empty keyspace was left")
	}
}

func TestCommandsSayWhenReadersUseAnotherKeyspace(t *testing.T) {
	s := harness.New(t).Create(1)
	built, projector := s.Rebuild()
	s.OK("switch", built.Keyspace)

	hint := "--keyspace " + built.Keyspace
	s.OK("migrate").Notes(hint)
	s.OK("replay").Notes(hint)
	old := s.Project()
	awaitProjector(s)
	if !strings.Contains(old.Log(), "readers_keyspace="+built.Keyspace) {
		t.Errorf("no word of the switch from %s", old)
	}

	projector.Terminate()
	built.CQL("DROP KEYSPACE %s")
	s.Run("status").Exits(2).Says(built.Keyspace, "projector switch")
}

func TestVerifySaysWhatItDidNotCompare(t *testing.T) {
	s := harness.New(t).Create(1)
	vessel := s.Traffic.Cargo("Waiting", model.Public)
	s.Topic.Send(vessel, s.Traffic.Hide(vessel))
	s.OK("verify").Notes("2 records are not projected yet")
}

func TestAnInterruptedCommandSaysSo(t *testing.T) {
	s := harness.New(t).Create(1)
	s.Topic.Send(s.Traffic.Fleet(1000)...)
	s.OK("replay")
	slow := s.Start("verify", "--rate", "40")
	slow.AwaitLog("scanning the tables")
	slow.Signal(os.Interrupt)
	slow.Wait().Exits(2).Says("interrupt")
}
