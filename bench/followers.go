package main

import (
	"context"
	"log"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gocql/gocql"

	"github.com/vesselprojector/vessel-projector/cassandra"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/query"
	"github.com/vesselprojector/vessel-projector/watch"
)

const (
	manyWatches, watchedChanges = 1000, 159
	idleChanges                 = 25_000
	widePartitions, manyReplays = 200, 300
	// costReaders run at once, so that their cost stands out from Cassandra's own.
	costReaders = 10
	costWindow  = 4 * time.Second
)

// followers measures what it takes to keep readers current.
func (b *bench) followers() {
	var figures []figure
	n := b.scaled(registerVessels)
	b.withNumberedFleet(n, func(s site, f *fleet) {
		projector := s.who.start(s, shapes{})
		project := func(changes int) {
			s.publish(times(changes, f.changeNumbered))
			projector.Await(s.who.finished(s, nil))
		}
		figures = append(figures, s.watchCosts(f)...)
		figures = append(figures, s.readerCosts(project)...)
		figures = append(figures, s.searchesAfterNews(project)...)
		stop(projector)
	})
	figures = append(figures, b.searchAfterManyReplays()...)
	printHeading("Following changes", "Among %s vessels. The watches share one `DB`, which holds no fleet, and get %d renames, one every 20 ms. "+
		"Their memory is heap and stacks. Cassandra's CPU is 0 where its processes are not seen. "+
		"The last figures are for an uncached search in a keyspace with %d partitions and no vessels.",
		count(n), watchedChanges, widePartitions)
	printFigures(figures...)
}

// countedDB is a DB whose requests are counted.
type countedDB struct {
	*query.DB
	requests  atomic.Int64
	scannedAt atomic.Pointer[time.Time] // when it last read a page of a whole table
}

// ObserveQuery implements [gocql.QueryObserver].
func (db *countedDB) ObserveQuery(_ context.Context, q gocql.ObservedQuery) {
	db.requests.Add(1)
	if strings.Contains(q.Statement, "token(") {
		db.scannedAt.Store(&q.End)
	}
}

// countedReader returns a new DB, which lasts as long as t.
func (s site) countedReader(t *scope) *countedDB {
	db := &countedDB{}
	config := gocql.NewCluster(s.Hosts...)
	config.ProtoVersion, config.Timeout, config.DisableInitialHostLookup, config.QueryObserver = 4, time.Minute, true, db
	session, err := config.CreateSession()
	s.must(err)
	t.Cleanup(session.Close)
	db.DB, err = query.New(s.ctx, session, s.Keyspace)
	s.must(err)
	t.Cleanup(db.Close)
	return db
}

// startWatches returns once n watches are live, and counts their changes for as long as t lasts.
func (s site) startWatches(t *scope, db *query.DB, n int) *atomic.Int64 {
	ctx, cancel := context.WithCancel(s.ctx)
	var live, changes atomic.Int64
	var running sync.WaitGroup
	t.Cleanup(func() {
		cancel()
		running.Wait()
	})
	config := watch.Config{Unrestricted: true, OnState: func(state watch.State) {
		if state.Live {
			live.Add(1)
		}
	}}
	for range n {
		running.Go(func() {
			for _, err := range watch.Changes(ctx, db, config) {
				if err == nil {
					changes.Add(1)
				}
			}
		})
	}
	s.awaitCount("live watches", &live, n)
	return &changes
}

func (s site) awaitCount(what string, n *atomic.Int64, want int) {
	ctx, cancel := context.WithTimeout(s.ctx, time.Minute)
	defer cancel()
	s.must(fault.Poll(ctx, what, 10*time.Millisecond, func() (bool, error) { return n.Load() >= int64(want), nil }))
}

func heapAndStacks() float64 {
	heap := liveHeap()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return heap + float64(stats.StackInuse)
}

// watchCosts compares one watch with many.
func (s site) watchCosts(f *fleet) []figure {
	log.Print("  watching")
	var figures []figure
	for _, watches := range []int{1, manyWatches} {
		s.scoped(func(t *scope) {
			db := s.countedReader(t)
			before := heapAndStacks()
			changes := s.startWatches(t, db.DB, watches)
			db.requests.Store(0)
			for i := range watchedChanges {
				s.must(s.kafka.ProduceSync(s.ctx, s.record(f.renameNumbered(i%len(f.vessels)))).FirstErr())
				time.Sleep(20 * time.Millisecond)
			}
			s.awaitCount("changes", changes, watches*watchedChanges)
			figures = append(figures, figure{"Requests, watches: " + count(watches), float64(db.requests.Load()), ""},
				figure{"Memory, watches: " + count(watches), (heapAndStacks() - before) / (1 << 20), "MiB"})
		})
	}
	return figures
}

func (s site) timeSearch(db *query.DB) float64 {
	began := time.Now()
	_, err := db.Unrestricted().Search(s.ctx, query.Search{Text: "maersk", Limit: searchLimit})
	s.must(err)
	return millisecondsSince(began)
}

// readerCosts measures what each reader adds to Cassandra's work.
func (s site) readerCosts(project func(changes int)) []figure {
	const changes = 2000
	log.Print("  what a reader costs")
	var figures []figure
	// cost runs something beside new readers, and returns the requests of one reader, and Cassandra's CPU in all.
	cost := func(start func(*scope, *query.DB), during func([]*countedDB)) (requests float64, u usage) {
		s.scoped(func(t *scope) {
			readers := make([]*countedDB, costReaders)
			for i := range readers {
				readers[i] = s.countedReader(t)
				start(t, readers[i].DB)
			}
			s.settle()
			for _, db := range readers {
				db.requests.Store(0)
			}
			clock := s.startClock()
			during(readers)
			u = clock()
			for _, db := range readers {
				requests += float64(db.requests.Load()) / costReaders
			}
		})
		return requests, u
	}
	nothing, idle := func(*scope, *query.DB) {}, func([]*countedDB) { time.Sleep(costWindow) }
	_, alone := cost(nothing, idle)
	idleCost := func(with string, start func(*scope, *query.DB)) {
		requests, u := cost(start, idle)
		cpu := (u.cassandra - alone.cassandra) / costReaders
		figures = append(figures, figure{"Requests of an idle `DB` with " + with, requests / u.wall.Seconds(), "a second"},
			figure{"Cassandra's CPU for that `DB`", 1000 * cpu.Seconds() / u.wall.Seconds(), "ms a second"})
	}
	idleCost("the fleet", func(_ *scope, db *query.DB) { s.timeSearch(db) })
	idleCost("watches", func(t *scope, db *query.DB) { s.startWatches(t, db, 1) })

	// The readers resume after the changes, because the projector's writes would drown their cost.
	token, _ := s.catchUpWatch(s.Reader(), "")
	project(changes)
	var yielded int
	requests, u := cost(nothing, func(readers []*countedDB) {
		for _, db := range readers {
			_, n := s.catchUpWatch(db.DB, token)
			yielded += n
		}
	})
	return append(figures, figure{"Requests of a `DB` for 1,000 changed vessels", 1000 * requests * costReaders / float64(yielded), ""},
		figure{"Cassandra's CPU for each `DB` and changed vessel", 1e6 * u.cassandra.Seconds() / float64(yielded), "µs"})
}

// catchUpWatch returns the token at which a watch became live, and how many vessels it had yielded.
func (s site) catchUpWatch(db *query.DB, from string) (token string, changes int) {
	ctx, cancel := context.WithTimeout(s.ctx, time.Minute)
	defer cancel()
	config := watch.Config{Unrestricted: true, From: from, OnState: func(state watch.State) {
		if state.Live {
			token = state.Token
			cancel()
		}
	}}
	for _, err := range watch.Changes(ctx, db, config) {
		if err == nil {
			changes++
		} else if token == "" {
			s.must(err)
		}
	}
	return token, changes
}

// searchesAfterNews times cached searches after many changes, and after a replay.
func (s site) searchesAfterNews(project func(changes int)) []figure {
	log.Print("  searching after changes, and after a replay")
	db := s.countedReader(s.scope)
	cached := db.Cached(maxAge)
	s.timeSearch(cached)
	project(s.scaled(idleChanges))
	time.Sleep(3 * time.Second)
	afterChanges := s.timeSearch(cached)

	db.scannedAt.Store(nil)
	s.OK("replay")
	// The reader checks its fleet at a moment of its own choice, which the longest search must include.
	var longest float64
	ctx, cancel := context.WithTimeout(s.ctx, 2*time.Minute)
	defer cancel()
	s.must(fault.Poll(ctx, "the reader's check of its fleet", 10*time.Millisecond, func() (bool, error) {
		longest = max(longest, s.timeSearch(cached))
		at := db.scannedAt.Load()
		return at != nil && time.Since(*at) > 2*time.Second, nil
	}))
	return []figure{
		{"A cached search, 3 s after " + count(s.scaled(idleChanges)) + " changes that the reader idled through", afterChanges, "ms"},
		{"The longest cached search after a replay that changed nothing", longest, "ms"},
	}
}

// searchAfterManyReplays stores what replays leave beside the checkpoints, because so many replays would take too long.
func (b *bench) searchAfterManyReplays() (figures []figure) {
	const searches = 500
	log.Print("  searching after many replays")
	b.scoped(func(t *scope) {
		s := t.newSite(b.products[0])
		s.Create(widePartitions)
		s.OK("replay")
		db := s.Reader()
		cost := func() usage {
			var u usage
			for range 2 { // the first turn warms up
				clock := s.startClock(os.Getpid())
				for range searches {
					s.timeSearch(db)
				}
				u = clock()
			}
			return u
		}
		before := cost()

		cluster, err := cassandra.New(cassandra.Config{Hosts: s.Hosts})
		s.must(err)
		defer cluster.Close()
		k, err := cluster.Open(s.ctx, s.Keyspace)
		s.must(err)
		for i := range manyReplays {
			done := store.Rewrite{At: k.Now(), Done: true, Routine: true}
			s.must(k.Changes.SetRewrite(s.ctx, k.Topic, store.Series(-1-i), done))
		}
		db = s.Reader()
		after := cost()
		label := ", after " + count(manyReplays) + " replays ÷ after none"
		figures = []figure{
			{"A search's time" + label, after.wall.Seconds() / before.wall.Seconds(), "×"},
			{"A search's CPU in the reader and Cassandra" + label,
				(after.cpu + after.cassandra).Seconds() / (before.cpu + before.cassandra).Seconds(), "×"},
		}
	})
	return figures
}
