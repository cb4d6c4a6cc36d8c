//go:build faults && unix

package faults_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/events/publish"
	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/judge"
	"github.com/vesselprojector/vessel-projector/query"
)

const (
	ownerCenter, otherCenter = "oslo", "brest"
	// The driver sends up to 250 events a second.
	driverBatch, driverTick = 50, 200 * time.Millisecond
)

// driver changes vessels, and notes when each change was sent and confirmed.
type driver struct {
	t         *testing.T
	publisher *publish.Publisher
	db        *query.DB
	random    *rand.Rand
	fleet     []*drivenVessel

	mu     sync.Mutex
	writes []judge.Write
}

// drivenVessel is a vessel as its events so far leave it.
type drivenVessel struct {
	number, names  int
	exists, hidden bool
	secret         bool // no event ever makes it public
}

// edit changes a vessel, and returns the event that says so.
type edit func(*drivenVessel) events.Data

// name creates or renames the vessel. A hide outlasts that, and a deletion too.
func (v *drivenVessel) name() events.Data {
	v.names, v.exists = v.names+1, true
	created := events.Created{Name: v.state().Name, Category: "tug", CreationCenter: ownerCenter, Visibility: events.AllCenters}
	if v.secret {
		created.Visibility = events.CreationCenterOnly
	}
	return created
}

func (v *drivenVessel) hide() events.Data {
	v.hidden = true
	return events.VisibilityChanged{Visibility: events.CreationCenterOnly}
}

func (v *drivenVessel) state() judge.State {
	if !v.exists {
		return judge.State{}
	}
	return judge.State{Name: fmt.Sprint("Ship ", v.names), Hidden: v.hidden || v.secret}
}

func newDriver(t *testing.T, s *harness.Site, vessels int) *driver {
	publisher, err := publish.Open(t.Context(), publish.Config{Brokers: s.Brokers, Topic: s.Topic.Name})
	must(t, err)
	t.Cleanup(publisher.Close)
	d := &driver{t: t, publisher: publisher, db: s.Reader(), random: rand.New(rand.NewPCG(s.Traffic.Seed, 0))}
	for number := range vessels {
		d.fleet = append(d.fleet, &drivenVessel{number: number, secret: number%20 == 19})
	}
	return d
}

func (d *driver) anyEdit(v *drivenVessel) events.Data {
	switch roll := d.random.IntN(10); {
	case !v.exists || roll < 3:
		return v.name()
	case roll == 3:
		v.exists = false
		return events.Deleted{}
	case v.secret:
		return v.name()
	case v.hidden:
		v.hidden = false
		return events.VisibilityChanged{Visibility: events.AllCenters}
	}
	return v.hide()
}

// start changes vessels in the background. The function that it returns stops
// that, and waits until every change is confirmed.
func (d *driver) start() (stop func()) {
	idle := make(chan *drivenVessel, len(d.fleet))
	for _, i := range d.random.Perm(len(d.fleet)) {
		idle <- d.fleet[i]
	}
	sending, cancel := context.WithCancel(d.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for resting := 0; sending.Err() == nil; time.Sleep(driverTick) {
			if len(idle) < driverBatch {
				continue
			}
			batch := make([]*drivenVessel, driverBatch)
			for i := range batch {
				batch[i] = <-idle
			}
			send := d.prepare(batch, d.anyEdit)
			// One vessel of each batch changes no more. If a reader misses the
			// batch, no later event of that vessel will cover the mistake.
			if resting < len(d.fleet)/3 {
				batch, resting = batch[1:], resting+1
			}
			running.Go(func() {
				send()
				for _, v := range batch {
					idle <- v
				}
			})
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	d.t.Cleanup(stop)
	return stop
}

// apply edits the vessels, and returns once that is confirmed.
func (d *driver) apply(vessels []*drivenVessel, e edit) { d.prepare(vessels, e)() }

// prepare notes an edit of each vessel. The function that it returns publishes and confirms them.
func (d *driver) prepare(vessels []*drivenVessel, e edit) (send func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	first, now := len(d.writes), time.Now()
	var batch []events.Event
	for _, v := range vessels {
		batch = append(batch, events.Event{
			ID: uuid.NewString(), Source: "/tests", Subject: judge.ID(v.number), Time: now, Data: e(v),
		})
		d.writes = append(d.writes, judge.Write{Vessel: v.number, State: v.state(), Sent: now})
	}
	return func() {
		if err := d.confirm(batch); err != nil {
			if d.t.Context().Err() == nil {
				d.t.Error("confirming events:", err)
			}
			return
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		for i := range batch {
			d.writes[first+i].Confirmed = time.Now()
		}
	}
}

// confirm publishes the events and waits for them, through any outage.
func (d *driver) confirm(batch []events.Event) error {
	ctx, cancel := context.WithTimeout(d.t.Context(), harness.Patience)
	defer cancel()
	var receipts []events.Receipt
	return backoff.Retry(func() error {
		if receipts == nil {
			sent, err := d.publisher.Publish(ctx, batch...)
			if err != nil {
				return err
			}
			receipts = sent
		}
		err := d.db.WaitFor(ctx, receipts...)
		if errors.Is(err, query.ErrInvalid) || errors.Is(err, query.ErrDeadLetter) {
			return backoff.Permanent(err)
		}
		return err
	}, backoff.WithContext(backoff.NewConstantBackOff(driverTick), ctx))
}

func (d *driver) written() []judge.Write {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.writes)
}
