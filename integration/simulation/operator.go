package simulation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/lifecycle"
	"github.com/vesselprojector/vessel-projector/internal/memory"
	"github.com/vesselprojector/vessel-projector/internal/pipeline"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/verify"
	"github.com/vesselprojector/vessel-projector/projection"
)

func (w *world) replayInPlace(dice) { w.replay("replay", home, "") }

func (w *world) replay(name, into, from string) {
	w.supervise(name, into, func(p *process) error {
		// Only an owner that raced with it can have its checkpoint lowered by a replay.
		var read map[int]store.Checkpoint
		p.landed = func(r memory.Request) {
			if r.Keyspace == into && r.Name == "Checkpoints.Load" {
				read = w.keyspace(into).checkpoints()
			}
		}
		p.storing = func(before, after map[int]store.Checkpoint) {
			for partition, cp := range after {
				if least := min(read[partition].Next, before[partition].Next); cp.Next < least {
					w.failf("%s lowered the checkpoint of partition %d from %d to %d", p.name, partition, least, cp.Next)
				}
			}
		}
		_, err := pipeline.Replay(p.ctx, p.config, pipeline.ReplayOptions{From: from, Progress: func(_, _ int64) {}})
		return err
	})
}

func (w *world) driftAndRepair(d dice) {
	w.step(func() {
		for range d.IntN(3) {
			w.tamper(d, w.keyspace(home))
		}
	})
	var beside sync.WaitGroup
	if d.chance(0.5) {
		beside.Go(func() { w.replay("beside", home, "") })
	}
	w.verify("repair", home, true)
	beside.Wait()
}

func (w *world) keepVerifying(dice) {
	for i := 0; stormy() && w.ctx.Err() == nil; i++ {
		w.verify(fmt.Sprint("verify-", i), home, false)
	}
}

// tamper writes behind the projector's back, perhaps with a clock far ahead.
func (w *world) tamper(d dice, k *keyspace) {
	id, ctx := pick(d, w.vessels...), context.Background()
	v, exists := must(k.Rows.Vessels(ctx, w.vessels))[id]
	if !exists {
		v = projection.Vessel{UUID: id, Name: "Ghost", Category: "cargo", Visibility: "all_centers", CreationCenter: "oslo"}
	}
	plan := projection.Plan{ID: id, Vessel: v, Stamp: time.Now().Add(pick(d, 0, 10*time.Second, 30*time.Minute)).UnixMicro()}
	switch d.IntN(3) {
	case 0:
		plan.Deletes = append(plan.Deletes, pick(d, k.Keys(v)...))
	default:
		plan.Vessel.Name, plan.Vessel.Visibility = "Spy", "all_centers"
		plan.Puts = append(plan.Puts, pick(d, k.Keys(plan.Vessel)...))
	}
	w.notef("intruder", "puts %#v and deletes %#v of %s, at stamp %d", plan.Puts, plan.Deletes, id, plan.Stamp)
	must(k.Rows.Write(ctx, []projection.Plan{plan}))
	k.tampered[id] = true
}

var errBusy = errors.New("some vessels were not judged")

// verify fails the run if lag is taken for drift.
func (w *world) verify(name, keyspace string, repair bool) (found verify.Summary) {
	w.supervise(name, keyspace, func(p *process) (err error) {
		options := verify.Options{
			Topic: p.config.Topic, MaxVessels: pick(w.dice(p.name), 0, 0, 0, 2), Progress: func(string, int64, int64) {},
			Report: func(d verify.Drift) error {
				w.step(func() {
					w.notef(p.name, "finds %+v", d)
					if !w.keyspace(keyspace).tampered[d.UUID] && p.undisturbed() {
						w.failf("%s reports drift that nobody planted: %+v", p.name, d)
					}
				})
				return nil
			},
		}
		if repair {
			options.Repair = pipeline.Repairer(p.config)
		}
		options.Keyspace, err = p.config.Cluster.Open(p.ctx, keyspace)
		if err != nil {
			return err
		}
		found, err = verify.Run(p.ctx, options)
		if err == nil && found.Busy > 0 {
			return errBusy
		}
		return err
	})
	return found
}

func (w *world) rebuildAndSwitch(d dice) {
	from := pick(d, home, home, "")
	w.step(func() {
		if w.trimmed {
			from = home
		}
		old, k := w.keyspace(home), w.adopt(rebuilt)
		w.dismiss(old)
		if from == home {
			k.dismissed = old.dismissed
		}
		w.sync()
	})
	w.replay("rebuild", rebuilt, from)
	w.keepProjecting("run-new", rebuilt, d.upTo(time.Second))
	w.switchTo("switch", rebuilt)
	if d.chance(0.3) {
		w.switchTo("back", home)
	}
}

func (w *world) dismiss(k *keyspace) {
	for _, letter := range k.deadLetters() {
		w.notef("operator", "dismisses %d/%d", letter.Partition, letter.Offset)
		k.dismissed[letter.ID()] = true
	}
	check(k.DeadLetters.Dismiss(context.Background(), slices.Collect(maps.Keys(k.dismissed))))
}

func (w *world) switchTo(name, target string) {
	w.supervise(name, target, func(p *process) error {
		var published [][]record
		w.step(func() { published = slices.Clone(w.records) })
		p.landed = func(r memory.Request) {
			if r.Name != "PointReaders" {
				return
			}
			w.reader.notePointer()
			for partition, records := range published {
				if passed := w.keyspace(target).passed[partition]; passed < int64(len(records)) && p.undisturbed() {
					w.failf("readers were switched to %s at offset %d of partition %d, which had %d before that began", target, passed, partition, len(records))
				}
			}
			w.audit(w.keyspace(target))
		}
		cluster := p.config.Cluster
		from, err := cluster.Open(p.ctx, home)
		if err != nil {
			return err
		}
		to, err := cluster.Open(p.ctx, target)
		if err != nil {
			return err
		}
		_, err = lifecycle.Switch(p.ctx, cluster, from, to, p.config.Topic, lifecycle.SwitchOptions{})
		w.step(func() {
			if err == nil && p.undisturbed() && w.reader.pointer != target {
				w.failf("%s succeeded, and readers are sent to %s", p.name, w.reader.pointer)
			}
		})
		return err
	})
}
