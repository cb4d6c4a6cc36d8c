//go:build faults && unix

package faults_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/judge"
)

// What the witnesses do, for each center.
var (
	readKinds  = []string{"get", "list", "category", "search", "cached", "http get", "http search", "http cached"}
	watchKinds = []string{"watch", "http watch"}
)

// Each phase must confirm this many writes, and judge this many reads of each kind by each center.
const enoughWrites, enoughReads = 400, 5

// trial records the history of a driver, and of a witness for each of two centers.
type trial struct {
	t         *testing.T
	site      *harness.Site // as the witnesses reach it
	program   string
	driver    *driver
	witnesses map[string]*witness
	history   judge.History
}

// witness is a process that reads, and the file in which it notes what it saw.
type witness struct {
	*harness.Process
	file   *os.File
	unread []byte            // the start of a line that is still being written
	tokens map[string]string // of the last change of each kind of watch
}

func sources(kinds ...string) (all []judge.Source) {
	for _, kind := range kinds {
		all = append(all, judge.Source{Kind: kind, Center: ownerCenter}, judge.Source{Kind: kind, Center: otherCenter})
	}
	return all
}

var everySource = sources(slices.Concat(readKinds, watchKinds)...)

func buildWitness(t *testing.T, s *harness.Site) (program string) {
	program = filepath.Join(t.TempDir(), "witness")
	s.Exec("go", "build", "-buildvcs=false", "-tags", "faults", "-o", program, "./witness").Wait().Exits(0)
	return program
}

// newTrial starts the witnesses on an empty keyspace, and then has the driver create its fleet.
func newTrial(t *testing.T, s *harness.Site, program string, d *driver) *trial {
	tr := &trial{t: t, site: s, program: program, driver: d, witnesses: map[string]*witness{}}
	tr.history = judge.History{Owner: ownerCenter, Watches: sources(watchKinds...)}
	tr.startWitness(ownerCenter)
	tr.startWitness(otherCenter)
	for _, w := range tr.witnesses {
		w.AwaitLog("live=true")
		w.AwaitLog("the stream is live")
	}
	d.apply(d.fleet, (*drivenVessel).name)
	return tr
}

// startWitness kills the center's witness, if it has one, and starts another that resumes its watches.
func (tr *trial) startWitness(center string) {
	w := &witness{tokens: map[string]string{}}
	if old := tr.witnesses[center]; old != nil {
		old.Kill()
		tr.collectFrom(old)
		w.tokens = old.tokens
	}
	var err error
	w.file, err = os.Create(filepath.Join(tr.t.TempDir(), "records"))
	must(tr.t, err)
	w.Process = tr.site.Exec(tr.program, "-cassandra", strings.Join(tr.site.Hosts, ","), "-keyspace", tr.site.Keyspace,
		"-center", center, "-fleet", fmt.Sprint(len(tr.driver.fleet)), "-out", w.file.Name(),
		"-from", w.tokens["watch"], "-http-from", w.tokens["http watch"])
	tr.witnesses[center] = w
	tr.t.Cleanup(func() {
		w.file.Close()
		if log := w.Log(); tr.t.Failed() {
			tr.t.Logf("the log of a witness for %s ends:\n%s", center, log[max(0, len(log)-3000):])
		}
	})
}

func (tr *trial) signalWitnesses(signal os.Signal) {
	for _, w := range tr.witnesses {
		w.Signal(signal)
	}
}

// collect brings the history up to date.
func (tr *trial) collect() judge.History {
	for _, w := range tr.witnesses {
		if w.Exited() {
			tr.t.Fatalf("%s exited by itself", w)
		}
		tr.collectFrom(w)
	}
	// These come last, so that they include every write that a witness has seen.
	tr.history.Writes = tr.driver.written()
	return tr.history
}

func (tr *trial) collectFrom(w *witness) {
	more, err := io.ReadAll(w.file)
	must(tr.t, err)
	text := slices.Concat(w.unread, more)
	whole := bytes.LastIndexByte(text, '\n') + 1
	for line := range bytes.Lines(text[:whole]) {
		var r judge.Record
		must(tr.t, json.Unmarshal(line, &r))
		tr.history.Add(r)
		if r.Change != nil {
			w.tokens[r.Change.Kind] = r.Change.Token
		}
	}
	w.unread = text[whole:]
}

// awaitEnough waits for a phase's worth of writes and reads, from now. So a slow
// machine makes the test longer, and no weaker.
func (tr *trial) awaitEnough() {
	from := time.Now()
	tr.site.Eventually("enough is written and read", func() error {
		return tr.collect().Coverage(from, time.Now()).Check(enoughWrites, enoughReads, everySource)
	})
}

// phase runs a fault under traffic, and then lets the watches catch up.
func (tr *trial) phase(name string, fault func()) {
	began := time.Now()
	stop := tr.driver.start()
	fault()
	faulted := time.Since(began)
	tr.awaitEnough()
	stop()
	tr.awaitWatches()
	ended := time.Now()
	tr.history.Phases = append(tr.history.Phases, judge.Phase{Name: name, Began: began, Ended: ended})

	coverage := tr.collect().Coverage(began, ended)
	tr.t.Logf("%s (%.0f s of %.0f): %d writes confirmed; judged %v",
		name, faulted.Seconds(), ended.Sub(began).Seconds(), coverage.Confirmed, coverage.Judged)
	if err := coverage.Check(enoughWrites, enoughReads, everySource); err != nil {
		tr.t.Errorf("%s proves too little: %v", name, err)
	}
}

// awaitWatches waits until the watches have yielded the last state of every vessel but those given.
func (tr *trial) awaitWatches(except ...int) {
	tr.site.Eventually("the watches have missed nothing", func() error {
		for _, v := range tr.collect().Missed(time.Now()) {
			if !slices.Contains(except, v.Vessel) {
				return fmt.Errorf("%s", v)
			}
		}
		return nil
	})
}

// verdict fails the test if the history so far breaks a promise.
func (tr *trial) verdict() {
	found := tr.history.Violations()
	for _, v := range found[:min(20, len(found))] {
		tr.t.Error(v)
	}
	if len(found) > 0 {
		tr.t.Errorf("seed %d: %d violations, in these phases: %v", tr.site.Traffic.Seed, len(found), tr.history.Phases)
	}
}
