package simulation

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/internal/operate/lifecycle"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

// rebuildAndSwitch moves the readers to a new keyspace, perhaps of another
// indexing mode or another topic, and sometimes back again.
func (w *world) rebuildAndSwitch(d dice) {
	newTopic := d.chance(0.25)
	if newTopic {
		w.replaceTopic(d)
	}
	var k *keyspace
	var fromTopic bool
	w.step(func() {
		layout := w.home.layout
		layout.Tables = d.chance(0.5)
		k = w.addKeyspace(rebuiltName, layout, w.presentLog())
		k.building = true
		fromTopic = !newTopic && !k.log.trimmed && d.chance(0.2)
		w.dismissAll(w.home)
		if !fromTopic {
			k.dismissed = w.home.dismissed
		}
		w.sync()
	})
	if fromTopic {
		w.replay("replay-new", k)
	} else {
		w.rebuild(k, newTopic)
	}
	w.step(func() { k.building = false })
	w.keepProjecting("run-new", k, d.upTo(time.Second))
	w.switchTo(d, "switch", k)
	if !newTopic && d.chance(0.2) {
		w.switchTo(d, "back", w.home)
	}
}

// replaceTopic moves the producers, and lets the projectors finish the old topic.
func (w *world) replaceTopic(d dice) {
	w.step(func() {
		w.notef("producer", "moves to topic %s", newTopicName)
		w.addLog(newTopicName, 1+d.IntN(3))
	})
	w.await(func() bool {
		if w.home.isBehind() {
			return false
		}
		w.sync()
		return true
	})
}

func (w *world) dismissAll(k *keyspace) {
	var ids []store.RecordID
	for _, letter := range k.deadLetters() {
		w.notef("operator", "dismisses %d/%d", letter.Partition, letter.Offset)
		k.dismissed[w.recordOf(k, letter)] = true
		ids = append(ids, letter.ID())
	}
	check(k.DeadLetters.Dismiss(context.Background(), ids))
}

func (w *world) rebuild(k *keyspace, newTopic bool) {
	w.supervise("rebuild", k, func(p *process) error {
		present, err := p.client.Open(p.ctx, homeName)
		if err != nil {
			return err
		}
		options := lifecycle.RebuildOptions{Migration: store.Migration{Keyspace: k.Name, Indexing: k.Indexing}, NewTopic: newTopic}
		done, err := lifecycle.Rebuild(p.ctx, p.client, p.config, present, options)
		w.step(func() {
			if _, incomplete := errors.AsType[*store.IncompleteError](err); incomplete && !p.undisturbed() {
				err = errInjected // Cassandra lost the end of its replay, so it is run again
			}
			// Its repair must not get the chance to hide a fault in its replay.
			if err == nil && p.undisturbed() && done.Verified.Drifted > 0 {
				w.failf("%s had to repair what it had just written: %+v", p.name, done.Verified)
			}
		})
		return err
	})
}

func (w *world) switchTo(d dice, name string, target *keyspace) {
	race := d.chance(0.5)
	w.supervise(name, target, func(p *process) error {
		p.client.Network = func(ctx context.Context, r twin.Request) error {
			if race && r.Name == "PointReaders" {
				race = false
				w.raceSwitch(d)
			}
			return p.request(ctx, r)
		}
		var published []*record
		w.step(func() { published = slices.Concat(target.log.partitions...) })
		p.landed = func(r twin.Request) {
			if r.Name != "PointReaders" {
				return
			}
			w.notePointer()
			for _, r := range published {
				if !target.hasPassed(r) && p.undisturbed() {
					w.failf("readers were switched to %s, which lacks record %d/%d from before that began", target.Name, r.Partition, r.Offset)
				}
			}
			w.audit(target)
		}
		from, err := p.client.Open(p.ctx, homeName)
		if err != nil {
			return err
		}
		to, err := p.client.Open(p.ctx, target.Name)
		if err != nil {
			return err
		}
		_, err = lifecycle.Switch(p.ctx, p.client, from, to, p.config.Topic, lifecycle.SwitchOptions{})
		w.step(func() {
			if err == nil && p.undisturbed() && w.inUse != target {
				w.failf("%s succeeded, and readers are sent to %s", p.name, w.inUse.Name)
			}
		})
		return err
	})
}

// raceSwitch holds up a switch that has made its checks. Meanwhile an event comes,
// and the projectors of one keyspace are too slow to take it.
func (w *world) raceSwitch(d dice) {
	w.step(func() {
		slow, pause := pick(d, w.keyspaces...), d.upTo(3*time.Second)
		w.notef(slow.Name, "has its projectors frozen for %s", pause)
		for _, p := range w.projectors {
			if p.config.Keyspace == slow.Name {
				p.frozenUntil = time.Now().Add(pause)
			}
		}
		w.busyUntil = time.Now().Add(2500 * time.Millisecond)
		e := randomEvent(d, pick(d, w.vessels...), true)
		e.ID, e.Time = "race", epoch.Add(time.Minute)
		w.send(d, e)
	})
	w.sleep(d.upTo(time.Second))
}

// retire stops a keyspace's projectors, and empties it while services go on reading.
func (w *world) retire(k *keyspace) {
	w.step(func() {
		k.retiring = true
		for _, p := range w.projectors {
			if p.config.Keyspace == k.Name {
				p.stop()
			}
		}
	})
	w.supervise("retire", k, func(p *process) error {
		opened, err := p.client.Open(p.ctx, k.Name)
		if err != nil {
			return err
		}
		return lifecycle.Retire(p.ctx, p.client, opened, false)
	})
	w.step(func() {
		if left := slices.Collect(maps.Keys(k.rows())); len(left) > 0 {
			w.failf("%s is retired, and still has the rows %v", k.Name, left)
		}
		w.checkRows(w.inUse)
	})
}
