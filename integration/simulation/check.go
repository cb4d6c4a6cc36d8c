package simulation

import (
	"bytes"
	"context"
	"maps"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

// checkCheckpoints runs whenever one is stored, and holds the tables to what it promises.
func (w *world) checkCheckpoints(k *keyspace) {
	checkpoints, advanced := k.checkpoints(), false
	for partition, records := range k.log.partitions {
		cp := checkpoints[partition]
		switch {
		case cp.Next > int64(len(records)):
			w.failf("the checkpoint of partition %d in %s is at %d, beyond the end", partition, k.Name, cp.Next)
			return
		case cp.Next > k.passed[partition]:
			w.notef(k.Name, "has passed %d/%d", partition, cp.Next-1)
			k.passed[partition], advanced = cp.Next, true
		case cp.Next < k.passed[partition]:
			w.failf("the checkpoint of partition %d in %s has gone back from %d to %d", partition, k.Name, k.passed[partition], cp.Next)
		}
		if waiting := records[k.passed[partition]:]; len(waiting) > 0 && cp.CurrentAt.After(waiting[0].publishedAt.Add(w.maxSkew)) {
			w.failf("partition %d in %s is called current at %s, and lacks a record of %s", partition, k.Name, cp.CurrentAt, waiting[0].publishedAt)
		}
	}
	if advanced {
		w.makePromises()
		w.checkDeadLetters(k)
		w.audit(k)
	}
}

func (w *world) recordOf(k *keyspace, letter store.DeadLetter) *record {
	return w.logs[k.log.number-letter.Era].partitions[letter.Partition][letter.Offset]
}

func (w *world) checkDeadLetters(k *keyspace) {
	stored := map[*record]bool{}
	for _, letter := range k.deadLetters() {
		r := w.recordOf(k, letter)
		stored[r] = true
		namesField := strings.Contains(letter.Reason, "source") || strings.Contains(letter.Reason, "time")
		if !r.isRefused() || !bytes.Equal(letter.Value, r.value) || !namesField || letter.Dismissed != k.dismissed[r] {
			w.failf("%s has a wrong dead letter: %+v", k.Name, letter)
		}
	}
	for _, v := range w.vessels {
		for _, r := range v.records {
			if r.isRefused() && k.hasPassed(r) && !stored[r] {
				w.failf("%s has passed the invalid record %d/%d, and has no dead letter", k.Name, r.Partition, r.Offset)
			}
		}
	}
}

// heal checks every row once the projectors have caught up, and repairs those that were tampered with.
func (w *world) heal() {
	for _, k := range w.keyspaces {
		// A repair must not get the chance to hide a fault in the other vessels.
		w.step(func() { w.checkRows(k) })
		if len(k.tampered) > 0 {
			found := w.verify("mend", k, true)
			w.step(func() {
				if found.Unrepaired > 0 {
					w.failf("a repair at rest left %d rows", found.Unrepaired)
				}
				clear(k.tampered)
				w.checkRows(k)
			})
		}
	}
}

func (w *world) checkRows(k *keyspace) {
	if w.failure != nil {
		return
	}
	var vessels []model.Vessel
	for _, v := range w.vessels {
		if state := v.state(v.where(k.hasPassed)); state.UUID != uuid.Nil {
			vessels = append(vessels, state)
		}
	}
	want, got := k.layout.Rows(vessels, time.Now()), k.rows()
	for v := range k.tampered {
		of := func(key model.Key, _ string) bool { return strings.Contains(key.Primary, v.id.String()) }
		maps.DeleteFunc(want, of)
		maps.DeleteFunc(got, of)
	}
	if diff := model.Diff(w.seed, want, got); len(diff) > 0 {
		w.failf("%s differs from the model:\n%s", k.Name, strings.Join(diff, "\n"))
	}
	if err := k.log.Open().Check(context.Background(), store.Positions(k.checkpoints())); err != nil {
		w.failf("the checkpoints of %s: %w", k.Name, err)
	}
	w.checkDeadLetters(k)
	w.audit(k)
}
