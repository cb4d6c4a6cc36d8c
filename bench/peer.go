package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/gocql/gocql"

	"github.com/vesselprojector/vessel-projector/integration/harness"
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

func (p peer) start(s site, rows shapes) *harness.Process {
	if p.bento != "" {
		return s.Exec(p.bento, "--config", writeBentoConfig(s, rows))
	}
	self, err := os.Executable()
	s.must(err)
	return s.Exec(self, sinkCommand, strings.Join(s.Brokers, ","), strings.Join(s.Hosts, ","), s.Topic.Name, s.Keyspace)
}

// finished tests whether each partition's last row can be read. That costs a
// read a poll, as the projector's checkpoints do, and waits for no offset
// commit. It errs in the peer's favor, by the batches still in flight.
func (peer) finished(s site, last map[int32]change) func() bool {
	statement := "SELECT WRITETIME(name) FROM " + s.Keyspace + ".vessels_by_uuid WHERE uuid = ?"
	return func() bool {
		for partition, c := range last {
			var stamp int64
			rows := s.cql.Query(statement, gocql.UUID(c.after.ID)).WithContext(s.ctx).Iter()
			rows.Scan(&stamp)
			s.must(rows.Close())
			if stamp < c.event.Time.UnixMicro() {
				return false
			}
			delete(last, partition)
		}
		return true
	}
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
