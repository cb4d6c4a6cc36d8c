package simulation

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/internal/operate/verify"
	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
	"github.com/vesselprojector/vessel-projector/projection"
)

func (w *world) replayInPlace(dice) { w.replay("replay", w.home) }

func (w *world) replay(name string, into *keyspace) {
	w.supervise(name, into, func(p *process) error {
		_, err := pipeline.Replay(p.ctx, p.config, pipeline.ReplayOptions{})
		return err
	})
}

func (w *world) driftAndRepair(d dice) {
	w.drift(d, d.IntN(3))
	var beside sync.WaitGroup
	if d.chance(0.5) {
		beside.Go(func() { w.replay("beside", w.home) })
	}
	w.verify("repair", w.home, true)
	beside.Wait()
}

// killReplay stops a replay just after it has written rows, and never runs it again.
func (w *world) killReplay(dice) {
	p := w.start("doomed", w.home)
	defer p.stop()
	p.landed = func(r twin.Request) {
		if r.Name == "Rows.Write" {
			p.kill()
		}
	}
	_, _ = pipeline.Replay(p.ctx, p.config, pipeline.ReplayOptions{}) // it is killed
}

// drift makes some wrong rows, and starts a service that may load them.
func (w *world) drift(d dice, rows int) {
	w.step(func() {
		for range rows {
			w.tamper(d, w.home)
		}
		w.sync()
	})
	own, name := d.split(), fmt.Sprint("late-", d.IntN(1000))
	switch d.IntN(4) {
	case 0, 1:
		w.readers.Go(func() { w.serve(own, name) })
	case 2:
		w.readers.Go(func() { w.keepMirror(own, name) })
	}
}

func (w *world) keepVerifying(dice) {
	for i := 0; w.stormy() && w.ctx.Err() == nil; i++ {
		w.verify(fmt.Sprint("verify-", i), w.home, false)
	}
}

// tamper writes behind the projector's back, perhaps with a clock far ahead.
func (w *world) tamper(d dice, k *keyspace) {
	victim, ctx := pick(d, w.vessels...), context.Background()
	id := victim.id
	v, exists := must(k.Rows.Vessels(ctx, []uuid.UUID{id}))[id]
	if !exists {
		v = projection.Vessel{UUID: id, Name: "Ghost", Category: "cargo", Visibility: "all_centers", CreationCenter: "oslo"}
	}
	plan := projection.Plan{ID: id, Vessel: v, Stamp: time.Now().Add(pick(d, 0, 0, 10*time.Second, 30*time.Minute)).UnixMicro()}
	switch d.IntN(3) {
	case 0:
		plan.Deletes = append(plan.Deletes, pick(d, k.Keys(v)...))
	default:
		plan.Vessel.Name, plan.Vessel.Visibility = "Spy", "all_centers"
		// Half are in the table that a replica and a watch read.
		plan.Puts = append(plan.Puts, pick(d, pick(d, k.Keys(plan.Vessel)...), projection.Key{Table: projection.ByUUID}))
	}
	w.notef("intruder", "puts %#v and deletes %#v of %s, at stamp %d", plan.Puts, plan.Deletes, id, plan.Stamp)
	must(k.Rows.Write(ctx, []projection.Plan{plan}))
	k.tampered[victim], victim.tampered, victim.repaired = true, true, false
}

var errBusy = errors.New("some vessels were not compared")

// verify fails the run if lag is taken for drift.
func (w *world) verify(name string, k *keyspace, repair bool) (found verify.Summary) {
	w.supervise(name, k, func(p *process) (err error) {
		var repaired []*vessel
		options := verify.Options{
			Topic: p.config.Topic, MaxVessels: pick(w.dice(p.name), 0, 0, 0, 2), Progress: func(string, int64, int64) {},
			Report: func(d verify.Drift) {
				w.step(func() {
					w.notef(p.name, "finds %+v", d)
					if d.Repaired && d.Table == projection.ByUUID.String() {
						repaired = append(repaired, w.vessel(d.UUID))
					}
					if !k.tampered[w.vessel(d.UUID)] && p.undisturbed() {
						w.failf("%s reports drift that nobody planted: %+v", p.name, d)
					}
				})
			},
		}
		if repair {
			options.Repair = pipeline.Repairer(p.config)
		}
		options.Keyspace, err = p.config.Cluster.Open(p.ctx, k.Name)
		if err != nil {
			return err
		}
		found, err = verify.Run(p.ctx, options)
		w.step(func() {
			for _, v := range repaired {
				v.repaired = err == nil && p.undisturbed()
			}
		})
		if err == nil && found.Busy > 0 {
			return errBusy
		}
		return err
	})
	return found
}
