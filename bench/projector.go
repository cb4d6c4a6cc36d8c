package main

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kadm"
)

// product is `projector run`, as a side.
type product struct{}

func (product) name() string { return "`run`" }

func (product) encode(c change) ([]byte, error) { return c.event.MarshalJSON() }

func (product) start(ctx context.Context, s site, _ shapes) (*process, error) {
	return s.startProjector(ctx, "run")
}

// finished tests whether the checkpoints have reached the topic's ends.
func (product) finished(ctx context.Context, s site, _ map[int32]change) (func() (bool, error), error) {
	listed, err := kadm.NewClient(s.kafka).ListEndOffsets(ctx, s.topic)
	if err = errors.Join(err, listed.Error()); err != nil {
		return nil, err
	}
	behind := map[int32]int64{}
	for partition, end := range listed[s.topic] {
		if end.Offset > 0 {
			behind[partition] = end.Offset
		}
	}
	statement := "SELECT partition, next_offset FROM " + s.keyspace + ".checkpoints WHERE topic = ?"
	return func() (bool, error) {
		var partition int32
		var next int64
		rows := s.cql.Query(statement, s.topic).WithContext(ctx).Iter()
		for rows.Scan(&partition, &next) {
			if next >= behind[partition] {
				delete(behind, partition)
			}
		}
		return len(behind) == 0, rows.Close()
	}, nil
}

func (product) check(ctx context.Context, s site, f *fleet) error {
	if err := s.checkVessels(ctx, f, exactly); err != nil {
		return err
	}
	return s.checkNames(ctx, f)
}
