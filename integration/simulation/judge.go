package simulation

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
	"github.com/vesselprojector/vessel-projector/query"
)

// judgeCheckpoints runs whenever one is stored, and holds the tables to what it promises.
func (w *world) judgeCheckpoints(k *keyspace, checkpoints map[int]store.Checkpoint) {
	advanced := false
	for partition, records := range w.records {
		cp := checkpoints[partition]
		if cp.Next > int64(len(records)) {
			w.failf("the checkpoint of partition %d in %s is at %d, beyond the end", partition, k.Name, cp.Next)
			return
		}
		if cp.Next > k.passed[partition] {
			w.notef(k.Name, "has passed %d/%d", partition, cp.Next-1)
			k.passed[partition], advanced = cp.Next, true
		}
		if waiting := records[k.passed[partition]:]; len(waiting) > 0 && cp.CurrentAt.After(waiting[0].at.Add(w.maxSkew)) {
			w.failf("partition %d in %s is called current at %s, and lacks a record of %s", partition, k.Name, cp.CurrentAt, waiting[0].at)
		}
	}
	if advanced {
		w.judgeDeadLetters(k)
		w.audit(k)
	}
}

func (w *world) judgeDeadLetters(k *keyspace) {
	stored := map[store.RecordID]bool{}
	for _, letter := range k.deadLetters() {
		stored[letter.ID()] = true
		invalid := w.records[letter.Partition][letter.Offset].invalid
		if invalid == nil || !bytes.Equal(letter.Value, invalid) || !strings.Contains(letter.Reason, "visibility") || letter.Dismissed != k.dismissed[letter.ID()] {
			w.failf("%s has a wrong dead letter: %+v", k.Name, letter)
		}
	}
	for partition, records := range w.records {
		for offset, r := range records[:k.passed[partition]] {
			if r.invalid != nil && !stored[store.RecordID{Partition: partition, Offset: int64(offset)}] {
				w.failf("%s has passed the invalid record %d/%d, and has no dead letter", k.Name, partition, offset)
			}
		}
	}
}

func (k *keyspace) deadLetters() (all []store.DeadLetter) {
	check(k.DeadLetters.Scan(context.Background(), func(page []store.DeadLetter) error {
		all = append(all, page...)
		return nil
	}))
	return all
}

// heal waits for the last faults to pass and the projectors to catch up, and judges the end.
func (w *world) heal() {
	for behind := true; behind && w.sleep(100*time.Millisecond); {
		w.step(func() { behind = w.due > 0 || slices.ContainsFunc(w.keyspaces, w.behind) })
	}
	for _, k := range w.keyspaces {
		// A repair must not get the chance to hide a fault in the other vessels.
		w.step(func() { w.judgeEnd(k) })
		if len(k.tampered) > 0 {
			found := w.verify("mend", k.Name, true)
			w.step(func() {
				if found.Unrepaired > 0 {
					w.failf("a repair at rest left %d rows", found.Unrepaired)
				}
				clear(k.tampered)
				w.judgeEnd(k)
			})
		}
	}
}

func (w *world) behind(k *keyspace) bool {
	checkpoints := k.checkpoints()
	for partition, records := range w.records {
		if checkpoints[partition].Next < int64(len(records)) {
			return true
		}
	}
	return false
}

func (w *world) judgeEnd(k *keyspace) {
	if w.failure != nil {
		return
	}
	want, got := w.layout.Rows(model.Vessels(w.history()), time.Now()), k.rows(w.layout)
	for id := range k.tampered {
		of := func(key model.Key, _ string) bool { return strings.Contains(key.Primary, id.String()) }
		maps.DeleteFunc(want, of)
		maps.DeleteFunc(got, of)
	}
	if diff := model.Diff(w.seed, want, got); len(diff) > 0 {
		w.failf("%s differs from the model:\n%s", k.Name, strings.Join(diff, "\n"))
	}
	if err := w.topic.Open().Check(context.Background(), store.Positions(k.checkpoints())); err != nil {
		w.failf("the checkpoints of %s: %w", k.Name, err)
	}
	w.judgeDeadLetters(k)
	w.audit(k)
}

// rows returns the five tables, as the model writes them down.
func (k *keyspace) rows(layout model.Keyspace) model.Rows {
	all := model.Rows{}
	for table := range projection.ByDeparturePort + 1 {
		check(k.Rows.Scan(context.Background(), table, func(page []store.Row) error {
			for _, row := range page {
				key, cells := row.Key, modelOf(query.Vessel(row.Vessel)).Cells()
				cells["scope"] = key.Scope
				switch table {
				case projection.ByName:
					cells["initial"], cells["suffix"] = cmp.Or(key.Misfiled, projection.Initial(key.Text)), key.Text
				case projection.ByCategory:
					cells["category"] = key.Text
				case projection.ByDeparturePort:
					cells["last_departure_port"], cells["last_departure_time"] = key.Text, time.UnixMilli(key.At).UTC().Format(time.RFC3339Nano)
				}
				layout.Add(all, table.String(), cells)
			}
			return nil
		}))
	}
	return all
}
