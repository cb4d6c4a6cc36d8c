package harness

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/model"
)

// Patience bounds every wait. It is met only by a failure, so it is long.
var Patience = 4 * time.Minute

// Eventually returns once condition returns nil. It fails the test when
// patience runs out, or at once if a projector has exited unasked.
func (s *Site) Eventually(what string, condition func() error) {
	s.t.Helper()
	deadline := time.Now().Add(Patience)
	for {
		err := condition()
		if err == nil {
			return
		}
		for _, p := range *s.processes {
			if p.lasting && p.Exited() {
				s.t.Fatalf("waiting until %s: %s exited by itself, with status %d", what, p, p.cmd.ProcessState.ExitCode())
			}
		}
		if time.Now().After(deadline) {
			s.t.Fatalf("seed %d: gave up waiting until %s: %v", s.Traffic.Seed, what, err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// Checkpoints returns the next offset of each partition that has a checkpoint.
func (s *Site) Checkpoints() (map[int32]int64, error) {
	session, err := s.servers.Connect()
	if err != nil {
		return nil, err
	}
	iter := session.Query(`SELECT partition, next_offset FROM `+s.Keyspace+`.checkpoints WHERE topic = ?`, s.Topic.Name).Iter()
	checkpoints := map[int32]int64{}
	var partition int32
	var next int64
	for iter.Scan(&partition, &next) {
		checkpoints[partition] = next
	}
	return checkpoints, iter.Close()
}

// CatchUp waits until the checkpoints reach the topic's end as of the call.
func (s *Site) CatchUp() {
	s.t.Helper()
	ends := s.Topic.Ends()
	s.Eventually("the checkpoints reach the topic's end", func() error {
		checkpoints, err := s.Checkpoints()
		if err != nil {
			return err
		}
		for partition, end := range ends {
			if checkpoints[partition] < end {
				return fmt.Errorf("partition %d is at %d of %d", partition, checkpoints[partition], end)
			}
		}
		return nil
	})
}

// Vessels returns what the model makes of the topic's committed records.
func (s *Site) Vessels() []model.Vessel { return model.Vessels(s.Topic.Records()) }

// Drift returns a line for each row in which the tables and the model differ.
func (s *Site) Drift() (drift []string) {
	s.t.Helper()
	// A node that has just restarted may time out. The first whole reading counts.
	s.Eventually("the tables can be read", func() error {
		got, err := s.Layout.Read(s.t.Context(), s.Session(), s.Keyspace)
		if err == nil {
			drift = model.Diff(s.Traffic.Seed, s.Layout.Rows(s.Vessels(), time.Now()), got)
		}
		return err
	})
	return drift
}

// Check fails the test unless the tables equal the model, row for row.
func (s *Site) Check() {
	s.t.Helper()
	if len(s.Vessels()) == 0 {
		s.t.Fatalf("seed %d: the model has no vessel, so the check would prove nothing", s.Traffic.Seed)
	}
	if drift := s.Drift(); len(drift) > 0 {
		s.t.Fatalf("%d wrong rows in %s:\n%s", len(drift), s.Keyspace, strings.Join(drift[:min(20, len(drift))], "\n"))
	}
}

// Converge waits for the checkpoints, then checks once: a checkpoint promises
// that the rows are already there.
func (s *Site) Converge() {
	s.t.Helper()
	s.CatchUp()
	s.Check()
}

// AwaitProgress waits until every partition's checkpoint has moved.
func (s *Site) AwaitProgress() {
	s.t.Helper()
	var before map[int32]int64
	s.Eventually("the checkpoints can be read", func() (err error) {
		before, err = s.Checkpoints()
		return err
	})
	s.Eventually("every checkpoint moves", func() error {
		now, err := s.Checkpoints()
		for partition := range s.Topic.Ends() {
			if now[partition] <= before[partition] {
				return errors.Join(err, fmt.Errorf("partition %d stays at %d", partition, now[partition]))
			}
		}
		return nil
	})
}

// Unsettled counts the journal's writes that are announced and have not settled.
func (s *Site) Unsettled() (writes int) {
	s.t.Helper()
	table := ".vessel_journal"
	if s.Session().Query(`SELECT stamp FROM `+s.Keyspace+`.journal LIMIT 1`).Exec() == nil {
		table = ".journal" // of write format 1
	}
	iter := s.Session().Query(`SELECT pending FROM ` + s.Keyspace + table).PageSize(400).Iter()
	for pending := map[string][]byte{}; iter.Scan(&pending); {
		writes += len(pending)
	}
	s.must(iter.Close())
	return writes
}
