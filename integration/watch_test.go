package integration_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/google/uuid"
	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/query"
	"github.com/vesselprojector/vessel-projector/watch"
)

// evictingCache relies on the changes alone: it is never emptied, nor bypassed.
type evictingCache struct {
	mu      sync.Mutex
	vessels map[uuid.UUID]bool
	live    bool
}

func (c *evictingCache) locked(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
}

// fill reads through the cache. It holds the lock, so an eviction comes before or after.
func (c *evictingCache) fill(ctx context.Context, center query.Center, id uuid.UUID) {
	c.locked(func() {
		if !c.vessels[id] {
			_, err := center.Get(ctx, id)
			c.vessels[id] = err == nil
		}
	})
}

func (c *evictingCache) holds(ships []model.Event, want int) func() error {
	return func() error {
		count := 0
		c.locked(func() {
			for _, ship := range ships {
				if c.vessels[ship.Vessel] {
					count++
				}
			}
		})
		if count != want {
			return fmt.Errorf("%d of %d ships are cached", count, len(ships))
		}
		return nil
	}
}

func (c *evictingCache) isLive(want bool) func() error {
	return func() (err error) {
		c.locked(func() {
			if c.live != want {
				err = errors.New("not yet")
			}
		})
		return err
	}
}

func TestAWatchedCacheKeepsNoHiddenShip(t *testing.T) {
	blue := harness.New(t).Create(3)
	var ships []model.Event
	for i := range 30 {
		ships = append(ships, blue.Traffic.Cargo(fmt.Sprint("Ship ", i), model.Public))
	}
	blue.Topic.Send(ships...)
	blueProjector := blue.Project()
	green, _ := blue.Rebuild()
	blue.CatchUp()

	proxy := toxiproxy.NewProxy(toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop()), "cassandra", blue.FreeAddress(), blue.Hosts[0])
	if err := proxy.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(proxy.Stop)
	behind := *blue
	behind.Hosts = []string{proxy.Listen}
	// The cache is filled through another DB, which follows the switch in its own time.
	watched, bergen := behind.Reader(), blue.Reader().Center("bergen")

	cache := &evictingCache{vessels: map[uuid.UUID]bool{}}
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() {
		config := watch.Config{Center: "bergen"}
		config.OnState = func(s watch.State) { cache.locked(func() { cache.live = s.Live }) }
		for change, err := range watch.Changes(ctx, watched, config) {
			if err != nil && ctx.Err() == nil {
				t.Error(err)
			}
			cache.locked(func() { delete(cache.vessels, change.UUID) })
		}
	})
	blue.Eventually("the watch is live", cache.isLive(true))
	running.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			cache.fill(ctx, bergen, ships[i%len(ships)].Vessel)
			_ = fault.Sleep(ctx, time.Millisecond) // the clients' pace
		}
	})
	blue.Eventually("the cache is full", cache.holds(ships, 30))
	hide := func(some []model.Event) {
		for _, ship := range some {
			blue.Topic.Send(blue.Traffic.Hide(ship))
		}
	}

	hide(ships[:10])
	blue.Eventually("the first ten are evicted", cache.holds(ships, 20))

	blueProjector.Terminate() // so that a reader who is slow to follow still sees them
	blue.OK("switch", green.Keyspace)
	hide(ships[10:20])
	blue.Eventually("those hidden after the switch are evicted", cache.holds(ships, 10))
	blue.Eventually("the watch is live", cache.isLive(true))

	proxy.Stop()
	blue.Eventually("the watch reports the outage", cache.isLive(false))
	hide(ships[20:])
	green.CatchUp()
	blue.Eventually("the proxy has its port back", proxy.Start)
	blue.Eventually("the watch is live again", cache.isLive(true))
	for _, ship := range ships {
		cache.fill(ctx, bergen, ship.Vessel)
	}
	if err := cache.holds(ships, 0)(); err != nil {
		t.Error(err)
	}
}

type changeLine struct {
	UUID  uuid.UUID
	Name  *string
	Gone  bool
	Token string
}

func TestWatchCommand(t *testing.T) {
	s, registry := harness.New(t).Create(1), harness.NewRegistry(t)
	flag := "--schema-registry=" + registry.URL()
	s.Project(flag)
	s.Run("watch").Exits(2).Says("--center")
	s.Run("watch", "--unrestricted", "--from", "nonsense").Exits(2).Says("token")

	first := s.Start("watch", "--center", "bergen", "--output", "json", "--limit", "1")
	first.AwaitLog("Watching.")
	belle := s.Traffic.Cargo("Belle", model.Public)
	s.Topic.Send(belle)
	created := harness.Object[changeLine](first.Wait().Exits(0))
	if created.UUID != belle.Vessel || created.Gone || *created.Name != "Belle" {
		t.Errorf("got %+v", created)
	}

	sendAvroHide(s, registry, s.Traffic.Hide(belle))
	resume := []string{"watch", "--from", created.Token, "--limit", "1"}
	s.OK(append(resume, "--unrestricted")...).Says("Belle", "creation_center_only")
	hidden := harness.Object[changeLine](s.OK(append(resume, "--center", "bergen", "--output", "json")...))
	if hidden.UUID != belle.Vessel || !hidden.Gone || hidden.Name != nil {
		t.Errorf("got %+v", hidden)
	}

	// An interrupted watch leaves a token, which reaches a partition that is added later.
	idle := s.Start("watch", "--center", "bergen")
	idle.AwaitLog("Watching.")
	idle.Terminate()
	token := strings.TrimSpace(idle.Log()[strings.LastIndex(idle.Log(), " "):])
	if _, err := s.Topic.Admin().CreatePartitions(t.Context(), 1, s.Topic.Name); err != nil {
		t.Fatal(err)
	}
	s.Eventually("the broker knows the new partition", func() error {
		bounds, err := s.Topic.Client().Bounds(t.Context())
		if len(bounds) < 2 {
			return cmp.Or(err, errors.New("it has one"))
		}
		return nil
	})
	moved := s.Traffic.Cargo("Moved", model.Public)
	s.Topic.NewProducer().SendRaw(&kgo.Record{Partition: 1, Value: []byte(harness.JSONLines(moved))})
	s.OK("watch", "--center", "bergen", "--from", token, "--limit", "1").Says("Moved")

	s.CQL(`TRUNCATE %s.change_log`)
	s.Run(append(resume, "--center", "bergen")...).Exits(2).Says("changes were lost", "drop what you have cached", "--from")
}

// The statements in the manual, with the rules that it gives, show a center no hidden ship.
func TestTheManualsCQL(t *testing.T) {
	page, err := os.ReadFile("../docs/reading.md")
	if err != nil {
		t.Fatal(err)
	}
	statements := regexp.MustCompile(`(?s)\nSELECT .*?;`).FindAllString(string(page), -1)
	if len(statements) != 3 {
		t.Fatalf("the manual has %q", statements)
	}
	blue := harness.New(t).Create(1)
	public, hidden := blue.Traffic.Cargo("Public", model.Public), blue.Traffic.Cargo("Hidden", model.Public)
	blue.Topic.Send(public, hidden, blue.Traffic.Depart(public, "FRLEH", time.Hour), blue.Traffic.Depart(hidden, "FRLEH", 2*time.Hour))
	blue.OK("replay")

	run := func(statement, keyspace string, args ...any) []map[string]any {
		rows, err := blue.Session().Query(strings.ReplaceAll(statement, "FROM vessel.", "FROM "+keyspace+"."), args...).Iter().SliceMap()
		if err != nil {
			t.Fatal(err)
		}
		return rows
	}
	read := func(center string) (names []any) {
		keyspace := cmp.Or(run(statements[0], blue.Keyspace)[0]["readers_keyspace"].(string), blue.Keyspace)
		q2, q5 := run(statements[1], keyspace, hidden.Vessel.String()), run(statements[2], keyspace, "FRLEH", time.Now().Add(-20*time.Hour))
		for _, row := range slices.Concat(q2, q5) {
			if row["visibility"] == "all_centers" || row["creation_center"] == center {
				names = append(names, row["name"])
			}
		}
		return names
	}
	expect := func(center string, want ...any) {
		t.Helper()
		if got := read(center); !slices.Equal(got, want) {
			t.Errorf("%s read %v, want %v", center, got, want)
		}
	}
	expect("bergen", "Hidden", "Public", "Hidden")

	blue.Topic.Send(blue.Traffic.Hide(hidden)) // which blue never gets
	green, _ := blue.Rebuild()
	blue.OK("switch", green.Keyspace)
	expect("bergen", "Public")
	expect("oslo", "Hidden", "Public", "Hidden")
}
