package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/gocql/gocql"
)

// inFlight is how many batches the peer has under way.
const inFlight = 64

// peer is a blind sink: Bento, or without it this program's own sink command.
// It reads nothing and deletes nothing, so it is fed whole rows.
type peer struct{ bento string }

// peerRow is a record of the peer's topic.
type peerRow struct {
	vessel
	Scope string `json:"scope"`
	// Stamp is the write time. Without it, two rows of one vessel that are in
	// flight together could land in the wrong order.
	Stamp int64 `json:"stamp"`
}

func (p peer) name() string {
	if p.bento == "" {
		return "plain gocql"
	}
	return "Bento"
}

func (peer) encode(c change) ([]byte, error) {
	return json.Marshal(peerRow{c.after, c.after.scope(), c.event.Time.UnixMicro()})
}

func (p peer) start(ctx context.Context, s site, rows shapes) (*process, error) {
	if p.bento != "" {
		config, err := writeBentoConfig(s, rows)
		if err != nil {
			return nil, err
		}
		return start(ctx, p.bento, "--config", config)
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return start(ctx, self, sinkCommand, s.brokers, s.cassandra, s.topic, s.keyspace)
}

// finished tests whether each partition's last row can be read. That costs a
// read a poll, as the projector's checkpoints do, and waits for no offset
// commit. It errs in the peer's favor, by the batches still in flight.
func (peer) finished(ctx context.Context, s site, last map[int32]change) (func() (bool, error), error) {
	statement := "SELECT WRITETIME(name) FROM " + s.keyspace + ".vessels_by_uuid WHERE uuid = ?"
	return func() (bool, error) {
		for partition, c := range last {
			var stamp int64
			err := s.cql.Query(statement, gocql.UUID(c.after.ID)).WithContext(ctx).Scan(&stamp)
			if err != nil && !errors.Is(err, gocql.ErrNotFound) {
				return false, err
			}
			if stamp < c.event.Time.UnixMicro() {
				return false, nil
			}
			delete(last, partition)
		}
		return true, nil
	}, nil
}

func (peer) check(ctx context.Context, s site, f *fleet) error {
	return s.checkVessels(ctx, f, atLeast)
}

// blindBatch returns the peer's statement, and the field of [peerRow] for each
// of its markers. A row with no departure leaves those columns out, since a
// null would be a tombstone, and Bento would write it as the text "null".
func blindBatch(keyspace string, departed bool) (statement string, fields []string) {
	statement, fields = "BEGIN BATCH USING TIMESTAMP ?", []string{"stamp"}
	for _, t := range vesselTables {
		if t.departuresOnly && !departed {
			continue
		}
		columns := slices.Clone(vesselColumns)
		if !departed {
			columns = slices.DeleteFunc(columns, func(c string) bool { return strings.HasPrefix(c, "last_departure_") })
		}
		if t.scoped {
			columns = append(columns, "scope")
		}
		statement += fmt.Sprintf(" INSERT INTO %s.%s (%s) VALUES (?%s);",
			keyspace, t.name, strings.Join(columns, ", "), strings.Repeat(", ?", len(columns)-1))
		fields = append(fields, columns...)
	}
	return statement + " APPLY BATCH", fields
}
