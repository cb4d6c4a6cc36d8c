//go:build faults

// Witness reads a keyspace as a center's service would, until it is killed, and
// writes each answer to a file as a line of [judge.Record].
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/judge"
	"github.com/vesselprojector/vessel-projector/query"
	"github.com/vesselprojector/vessel-projector/watch"
)

var (
	hosts    = flag.String("cassandra", "", "the nodes, with commas between")
	keyspace = flag.String("keyspace", "", "the keyspace to read")
	center   = flag.String("center", "", "the center that asks")
	fleet    = flag.Int("fleet", 0, "how many vessels there are")
	from     = flag.String("from", "", "the token that the watch resumes from")
	httpFrom = flag.String("http-from", "", "the id that the stream of changes resumes from")
	out      = flag.String("out", "", "the file to write")
)

func main() {
	flag.Parse()
	ctx := context.Background()
	file, err := os.Create(*out)
	if err != nil {
		log.Fatal(err)
	}
	w := &witness{file: json.NewEncoder(file)}
	// Cached has a DB to itself, or the other reads would keep its fleet current.
	db, cached := open(ctx), open(ctx)
	client := serve(ctx, db)
	for _, k := range append(kinds(db, cached), httpKinds(client)...) {
		go w.repeat(ctx, k)
	}
	go func() { log.Fatal(w.stream(ctx, client)) }()
	log.Fatal(w.watch(ctx, db))
}

func open(ctx context.Context) *query.DB {
	for {
		db, err := query.Open(ctx, query.Config{Hosts: strings.Split(*hosts, ","), Keyspace: *keyspace})
		if err == nil {
			return db
		}
		log.Print(err)
		time.Sleep(time.Second)
	}
}

type witness struct {
	mu   sync.Mutex
	file *json.Encoder
}

func (w *witness) record(r judge.Record) {
	w.mu.Lock()
	err := w.file.Encode(r)
	w.mu.Unlock()
	if err != nil {
		log.Fatal(err)
	}
}

func (w *witness) repeat(ctx context.Context, k kind) {
	for ; ; time.Sleep(k.pause) {
		r := judge.Read{Source: judge.Source{Kind: k.name, Center: *center}, Began: time.Now()}
		vessels, err := k.read(ctx, &r)
		r.Ended = time.Now()
		if err != nil {
			log.Printf("%s: %v", k.name, err)
			continue
		}
		for _, v := range vessels {
			r.Rows = append(r.Rows, judge.Row{Vessel: judge.Number(v.UUID), State: stateOf(v)})
		}
		w.record(judge.Record{Read: &r})
	}
}

// watch returns only if the watch ends, which none of the faults excuses.
func (w *witness) watch(ctx context.Context, db *query.DB) error {
	config := watch.Config{Center: *center, From: *from}
	config.OnState = func(s watch.State) { log.Printf("live=%t %v", s.Live, s.Cause) }
	for c, err := range watch.Changes(ctx, db, config) {
		if err != nil {
			return err
		}
		w.record(judge.Record{Change: &judge.Change{
			Source: judge.Source{Kind: "watch", Center: *center},
			Row:    judge.Row{Vessel: judge.Number(c.UUID), State: stateOf(c.Vessel)},
			At:     time.Now(), Token: c.Token,
		}})
	}
	return nil
}
