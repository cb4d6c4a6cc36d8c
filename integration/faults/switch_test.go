//go:build faults && unix

package faults_test

import (
	"testing"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
)

// threeKeyspaces returns s and two rebuilds, the last of which keeps its projector.
// Readers have been switched from the first to the second.
func threeKeyspaces(s *harness.Site) ([]*harness.Site, *harness.Process) {
	s.LimitToReleases()
	s.Create(1)
	s.Topic.Send(s.Traffic.Cargo("Belle", model.Public))
	s.OK("replay")
	second, projector := s.Rebuild()
	s.OK("switch", second.Keyspace)
	projector.Terminate()
	third, projector := s.Rebuild()
	return []*harness.Site{s, second, third}, projector
}

// wantAllToRead demands that the readers of each keyspace, released ones too,
// see a vessel that only the live one has.
func wantAllToRead(live *harness.Site, keyspaces []*harness.Site) {
	marker := live.Traffic.Cargo("Marker", model.Public)
	live.Topic.Send(marker)
	live.CatchUp()
	for _, s := range keyspaces {
		s.Get("oslo", marker.Vessel).Exits(0)
		for _, format := range harness.ReleasedFormats() {
			s.Release(format).Get("oslo", marker.Vessel).Exits(0)
		}
	}
}

// switchTwice gives the second switch, and the one back, that keyspace of the three.
func switchTwice(_ *testing.T, first *harness.Site, named int) {
	keyspaces, projector := threeKeyspaces(first)
	keyspaces[named].OK("switch", keyspaces[2].Keyspace)
	wantAllToRead(keyspaces[2], keyspaces)

	projector.Terminate()
	first.Project()
	first.CatchUp()
	keyspaces[named].OK("switch", first.Keyspace)
	wantAllToRead(first, keyspaces)
}

// The release left the first keyspace's readers on the second one's tables.
func releasedChain(_ *testing.T, s *harness.Site) {
	keyspaces, projector := threeKeyspaces(s.Release(1))
	keyspaces[1].OK("switch", keyspaces[2].Keyspace)
	projector.Terminate()

	for i, released := range keyspaces {
		today := *s
		today.Keyspace = released.Keyspace
		keyspaces[i] = &today
	}
	third := keyspaces[2]
	third.OK("migrate")
	third.Project()
	third.Topic.Send(s.Traffic.Cargo("Ana", model.Public))
	third.CatchUp()
	keyspaces[1].OK("switch", third.Keyspace)
	wantAllToRead(third, keyspaces)
}

func switchToMemory(_ *testing.T, s *harness.Site) {
	old := s.Release(2)
	s.Create(1)
	vessel := s.Traffic.Cargo("Belle", model.Public)
	s.Topic.Send(vessel)
	s.OK("replay")

	rebuilt := s.Sibling()
	rebuilt.Layout.Tables = false
	s.OK("rebuild", rebuilt.Keyspace, "--indexing", "memory")
	rebuilt.Project()
	s.Topic.Send(s.Traffic.Cargo("Ana", model.Public))
	rebuilt.Converge()
	s.OK("switch", rebuilt.Keyspace)
	s.OK("query", "name", "belle", "--center", "oslo").Says(vessel.Vessel.String())
	old.Get("oslo", vessel.Vessel).Exits(2).Says("upgrade vessel-projector")
	s.Release(1).Get("oslo", vessel.Vessel).Exits(2).Says("upgrade vessel-projector")
}
