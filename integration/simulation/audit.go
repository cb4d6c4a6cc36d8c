package simulation

import (
	"context"

	"github.com/vesselprojector/vessel-projector/query"
)

// audit reads a keyspace as a center, with no fault and in no time, so it sees
// one moment. Each answer must reflect all that the checkpoints have passed.
func (w *world) audit(k *keyspace) {
	k.audits++
	center, turn := centers[k.audits%len(centers)], k.audits/len(centers)
	as := k.auditor.Center(center)
	e := expectation{read: read{name: "Get", holds: always}, center: center, required: k.hasPassed}
	for _, v := range w.vessels {
		if !k.tampered[v] {
			w.checkVessel(k.Name, e, v, must(get(context.Background(), as, v)))
		}
	}
	for _, r := range []read{listByName, otherLists[turn%len(otherLists)], searches[turn%len(searches)]} {
		w.auditRead(k, center, as, r)
	}
}

func (w *world) auditRead(k *keyspace, center string, as query.Center, r read) {
	got, err := r.run(context.Background(), as)
	if err != nil {
		w.failf("%s: %s as %q: %w", k.Name, r.name, center, err)
		return
	}
	// At one moment, only a batch that has landed in part can hide a vessel from a list.
	e := expectation{read: r, center: center, required: k.hasPassed, mayMissMoved: r.list != nil && k.torn > 0}
	for _, v := range w.vessels {
		if !v.tampered {
			w.checkVessel(k.Name, e, v, got[v.id])
		}
	}
}

// auditNames follows a write of name rows alone, which must change no answer.
func (w *world) auditNames(k *keyspace) {
	for _, center := range centers {
		w.auditRead(k, center, k.auditor.Center(center), listByName)
	}
}
