package main

import (
	"slices"
	"strings"

	"github.com/vesselprojector/vessel-projector/integration/harness"
)

// product is a binary of the projector, as a side.
type product struct {
	label, program, flags string
	tables                bool // its keyspaces have --indexing tables, not the default
}

func (p *product) name() string { return p.label }

func (*product) encode(c change) ([]byte, error) { return c.event.MarshalJSON() }

func (p *product) start(s site, _ shapes) *harness.Process {
	return s.Start(p.tuned([]string{"run"})...)
}

// tuned adds the chosen flags to the commands that take them.
func (p *product) tuned(args []string) []string {
	if args[0] != "run" && args[0] != "replay" {
		return args
	}
	return slices.Concat(args, strings.Fields(p.flags))
}

// finished tests whether the checkpoints have reached the topic's ends.
func (*product) finished(s site, _ map[int32]change) func() bool {
	ends := s.Topic.Ends()
	return func() bool {
		checkpoints, err := s.Checkpoints()
		s.must(err)
		for partition, end := range ends {
			if checkpoints[partition] < end {
				return false
			}
		}
		return true
	}
}
