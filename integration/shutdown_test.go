package integration_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/vesselprojector/vessel-projector/integration/harness"
)

func TestSIGTERMLeavesTheGroupAndLosesNothing(t *testing.T) {
	s := harness.New(t).Create(3)
	s.Topic.Send(s.Traffic.Fleet(1500)...)
	projector := s.Project("--group", s.Keyspace)
	s.Eventually("a round is under way", func() error {
		var id string
		return s.Session().Query(`SELECT uuid FROM ` + s.Keyspace + `.vessel_journal LIMIT 1`).Scan(&id)
	})

	projector.Terminate()
	if group, err := s.Topic.Group(s.Keyspace); err != nil || len(group.Members) > 0 {
		t.Errorf("the group still has %d members (%v)", len(group.Members), err)
	}

	s.Project("--group", s.Keyspace)
	s.Converge()
	ends := s.Topic.Ends()
	s.Eventually("the group mirrors the checkpoints", func() error {
		committed, err := s.Topic.Admin().FetchOffsets(t.Context(), s.Keyspace)
		for partition, end := range ends {
			if offset, _ := committed.Lookup(s.Topic.Name, partition); offset.At != end {
				return errors.Join(err, fmt.Errorf("partition %d is at %d of %d", partition, offset.At, end))
			}
		}
		return nil
	})
}
