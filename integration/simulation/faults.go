package simulation

import (
	"maps"
	"sync"
	"time"
)

// disturb injects the faults that belong to no one request.
func (w *world) disturb() {
	d := w.dice("faults")
	count := d.IntN(7)
	for range count {
		if !w.sleep(d.upTo(2*w.storm/time.Duration(count+1))) || !w.stormy() {
			return
		}
		inject, own := pick(d, w.killNode, w.killNode, w.freeze, w.freeze, w.stopProjector, w.trim, w.addPartition, w.expireChanges), w.dice("fault")
		w.step(func() { inject(own) })
	}
}

// sync makes all that Cassandra holds outlast a kill.
func (w *world) sync() {
	restart := w.cluster.Sync()
	passed, torn := map[*keyspace]map[int]int64{}, map[*keyspace]int{}
	for _, k := range w.keyspaces {
		passed[k], torn[k] = maps.Clone(k.passed), k.torn
	}
	w.restart = func() {
		restart()
		for k, offsets := range passed {
			k.passed = offsets
			k.torn += torn[k] // the rest of those batches may never land
		}
	}
}

// downtime is how long writers cannot reach a node that was killed. Readers get
// through at once, as they would to another replica, and so see what it has lost.
const downtime = time.Second

// killNode loses the writes of the next moments. Some kills come early, just as a
// reader has learnt which vessels to read again.
func (w *world) killNode(d dice) {
	w.notef("cassandra", "syncs")
	w.sync()
	kill := sync.OnceFunc(func() {
		w.notef("cassandra", "restarts from its last sync")
		w.restart()
		w.restarts++
		w.downUntil, w.logBroken = time.Now().Add(downtime), true
		w.sync()
		w.notePointer()
		w.withdrawPromises()
	})
	w.after(d.upTo(pick(d, 20*time.Millisecond, time.Second)), kill)
	if d.chance(0.5) {
		w.afterLogRead = kill
	}
}

// freeze makes a zombie: a projector that goes on with partitions that others have taken.
func (w *world) freeze(d dice) {
	if len(w.projectors) == 0 {
		return
	}
	p, pause := pick(d, w.projectors...), d.upTo(time.Second)
	w.notef(p.name, "is expelled from its group, and frozen for %s", pause)
	p.frozenUntil = time.Now().Add(pause)
	tell := p.log.Expel()
	w.after(pause+d.upTo(2*time.Second), func() {
		w.notef(p.name, "learns that it was expelled")
		tell()
	})
}

func (w *world) stopProjector(d dice) {
	if len(w.projectors) == 0 {
		return
	}
	if p := pick(d, w.projectors...); d.chance(0.5) {
		p.kill()
	} else {
		w.notef(p.name, "is told to stop")
		p.stop()
	}
}

// trim is the shortest retention that loses nothing: it takes all that has been projected.
func (w *world) trim(dice) {
	w.sync()
	l := w.presentLog()
	l.trimmed = true
	for partition, records := range l.partitions {
		start := int64(len(records))
		for _, k := range w.keyspaces {
			if k.log == l {
				start = min(start, k.passed[partition])
			}
		}
		if len(w.keyspaces) <= l.number {
			start = 0 // a new topic that has no keyspace yet
		}
		w.notef("kafka", "trims partition %d to offset %d", partition, start)
		l.Trim(partition, start)
	}
}

func (w *world) addPartition(dice) {
	l := w.presentLog()
	w.notef("kafka", "adds partition %d", len(l.partitions))
	l.partitions = append(l.partitions, nil)
	l.AddPartitions(1)
}

// expireChanges is what a reader finds after a week away.
func (w *world) expireChanges(d dice) {
	k := pick(d, w.keyspaces...)
	w.notef(k.Name, "loses its change log")
	w.cluster.ExpireChanges(k.Name)
	w.logBroken = true
}
