package main

import (
	"context"
	"log"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/vesselprojector/vessel-projector/projection"
	"github.com/vesselprojector/vessel-projector/query"
)

const (
	changesPerSecond = 5000
	// turnLength spans several refreshes of the replica.
	turnLength = 4 * maxAge
)

// fiveReads are Q1 to Q5. Q3 asks for five letters from the end of a name.
func fiveReads(ctx context.Context, db *query.DB) []read {
	fragment := func(like vessel) string {
		name := []rune(like.Name)
		return string(name[max(0, len(name)-5):])
	}
	return slices.Insert(readsOf(ctx, db), 2, read{
		label: "Q3, first page",
		library: func(like vessel) ([]query.Vessel, error) {
			page, err := db.Center(like.Center).ByName(fragment(like)).Page(ctx, pageSize, "")
			return page.Vessels, err
		},
		matches: func(like, v vessel) bool {
			return strings.Contains(projection.Fold(v.Name), projection.Fold(fragment(like)))
		},
	})
}

func (f *fleet) departed() []vessel {
	return slices.DeleteFunc(slices.Clone(f.vessels), func(v vessel) bool { return v.Port == "" })
}

// cachedReads times each read from memory, and from the tables of a keyspace that has all five.
func (s site) cachedReads(f *fleet, tables site) {
	log.Print("  reading")
	s.settle()
	direct := tables.Reader()
	sides := [][]read{fiveReads(s.ctx, direct), fiveReads(s.ctx, s.Reader().Cached(maxAge)), fiveReads(s.ctx, direct.Cached(maxAge))}
	departed := f.departed()
	var rows [][]string
	var figures []figure
	for i, r := range sides[0] {
		medians := each(sides, func(reads []read) float64 { return s.timeChecked(reads[i], f, departed) })
		rows = append(rows, append([]string{r.label}, each(medians, milliseconds)...))
		figures = append(figures, figure{r.label + ", tables ÷ cached", medians[0] / medians[1], "×"})
	}
	printHeading("Cached reads", "Median milliseconds among %s vessels, one read at a time, %d a turn after an unmeasured turn. Pages hold %d. "+
		"The last column is for a keyspace with `--indexing tables`, whose Q3 has another order.", count(len(f.vessels)), readsPerRound, pageSize)
	printTable([]string{"Read", "The tables", "Cached", "Cached, on `tables`"}, rows)
	printFigures(figures...)
}

// timeChecked returns the median milliseconds of a read, and checks some of its answers.
func (s site) timeChecked(r read, f *fleet, departed []vessel) float64 {
	var took timings
	var given []answer
	for range 1 + s.rounds {
		var turn []float64
		for i := range readsPerRound {
			like := pick(f.rand, departed)
			began := time.Now()
			page, err := r.library(like)
			turn = append(turn, millisecondsSince(began))
			s.must(err)
			if i%50 == 0 { // checking a short page takes a pass over the fleet
				given = append(given, answer{page, like.Center, func(v vessel) bool { return r.matches(like, v) }})
			}
		}
		took = append(took, turn)
	}
	s.must(f.checkAnswers(given))
	return took[1:].at(0.5)
}

// readsDuringChanges times the cached reads beside an idle projector, and beside a busy one.
func (s site) readsDuringChanges(f *fleet) {
	log.Print("  reading while vessels change")
	db := s.Reader()
	cached := db.Cached(maxAge)
	reads := append(fiveReads(s.ctx, cached), read{label: "`Search`", library: func(like vessel) ([]query.Vessel, error) {
		found, err := cached.Center(like.Center).Search(s.ctx, query.Search{Text: like.Name, Limit: searchLimit})
		return found.Vessels, err
	}})
	departed := f.departed()
	projector := s.who.start(s, shapes{})
	s.readFor(turnLength, reads, departed)

	idle, busy := make([]timings, len(reads)), make([]timings, len(reads))
	var rates []float64
	for range s.rounds {
		for i, turn := range s.readFor(turnLength, reads, departed) {
			idle[i] = append(idle[i], turn)
		}
		records := each(slices.Collect(times(int(turnLength.Seconds()*changesPerSecond), f.changeNumbered)), s.record)
		var publishing sync.WaitGroup
		var failed error
		began := time.Now()
		publishing.Go(func() { failed = s.publishSteadily(records) })
		for i, turn := range s.readFor(turnLength, reads, departed) {
			busy[i] = append(busy[i], turn)
		}
		publishing.Wait()
		s.must(failed)
		projector.Await(s.who.finished(s, nil))
		rates = append(rates, float64(len(records))/time.Since(began).Seconds())
		s.checkReplica(f, db)
	}
	stop(projector)

	var rows [][]string
	var figures []figure
	for i, r := range reads {
		rows = append(rows, append([]string{r.label}, each([]float64{idle[i].at(0.5), busy[i].at(0.5), idle[i].at(0.99), busy[i].at(0.99)}, milliseconds)...))
		figures = append(figures, figure{r.label + ", median idle ÷ changing", idle[i].at(0.5) / busy[i].at(0.5), "×"})
	}
	printHeading("Cached reads while vessels change", "Milliseconds, in turns of %s. %s events a second were published, each for a random vessel: "+
		"departures for cargo, and else renames and changes of visibility. The projector, on the same machine, wrote %s a second.",
		turnLength, count(changesPerSecond), count(median(rates)))
	printTable([]string{"Read", "Median, idle", "Median, changing", "p99, idle", "p99, changing"}, rows)
	printFigures(figures...)
}

// readFor makes the reads in turn, a few thousand a second, and returns the times of each.
func (s site) readFor(length time.Duration, reads []read, departed []vessel) [][]float64 {
	took := make([][]float64, len(reads))
	for began, n := time.Now(), 0; time.Since(began) < length; time.Sleep(10 * time.Millisecond) {
		for i, r := range reads {
			for range 8 {
				n++
				start := time.Now()
				_, err := r.library(departed[n%len(departed)])
				took[i] = append(took[i], millisecondsSince(start))
				s.must(err)
			}
		}
	}
	return took
}

func (f *fleet) changeNumbered(int) change {
	i := f.rand.IntN(len(f.vessels))
	switch v := &f.vessels[i]; {
	case v.Category == projection.Cargo:
		return f.depart(v)
	case v.Visibility == public && f.rand.IntN(5) > 0:
		return f.renameNumbered(i)
	default:
		return f.flipVisibility(v)
	}
}

func (s site) publishSteadily(records []*kgo.Record) error {
	const batchesPerSecond = 50
	due := time.Now()
	for batch := range slices.Chunk(records, changesPerSecond/batchesPerSecond) {
		time.Sleep(time.Until(due))
		due = due.Add(time.Second / batchesPerSecond)
		if err := s.kafka.ProduceSync(s.ctx, batch...).FirstErr(); err != nil {
			return err
		}
	}
	return nil
}

// checkReplica compares every vessel in the reader's memory with the fleet.
func (s site) checkReplica(f *fleet, db *query.DB) {
	found, err := db.Unrestricted().Search(s.ctx, query.Search{})
	s.must(err)
	if found.Total != len(f.vessels) {
		s.Fatalf("the replica has %d vessels, not %d", found.Total, len(f.vessels))
	}
	held := db.Cached(time.Minute).Unrestricted()
	for i, want := range f.vessels {
		v, err := held.Get(s.ctx, want.ID)
		s.must(err)
		got := vessel{v.UUID, v.Name, v.Category, string(v.Visibility), v.CreationCenter, v.LastDeparturePort, v.LastDepartureTime.UTC(), attributes{}}
		if got != want || v.Attributes.Get("imo") != imoNumber(i) {
			s.Fatalf("the replica has %v, not %v", v, want)
		}
	}
}
