package main

import (
	"context"
	"log"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/query"
	"github.com/vesselprojector/vessel-projector/watch"
)

// cache keeps vessels for as long as a watch vouches for them.
type cache struct {
	mu      sync.Mutex
	entries map[uuid.UUID]*entry // nil while the watch is not live
}

// entry is put in before its vessel is read. If the vessel changes during that
// read, the entry is evicted, and the older row that the read brings is not kept.
type entry struct {
	vessel query.Vessel
	filled bool
}

// follow evicts what changes, until ctx ends.
func (c *cache) follow(ctx context.Context, db *query.DB, config watch.Config) {
	config.OnState = func(s watch.State) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.entries = nil
		if s.Live {
			c.entries = map[uuid.UUID]*entry{}
		} else {
			log.Print("reading without the cache: ", s.Cause)
		}
	}
	for {
		for change, err := range watch.Changes(ctx, db, config) {
			if err != nil {
				log.Print("the watch ended: ", err)
				break
			}
			c.evict(change.UUID)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(5 * time.Second):
		}
	}
}

func (c *cache) evict(id uuid.UUID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.entries, id)
}

// get returns the vessel that it has, or calls read.
func (c *cache) get(ctx context.Context, id uuid.UUID, read func(context.Context, uuid.UUID) (query.Vessel, error)) (query.Vessel, error) {
	c.mu.Lock()
	if e := c.entries[id]; e != nil && e.filled {
		defer c.mu.Unlock()
		return e.vessel, nil
	}
	mine := new(entry)
	if c.entries != nil {
		c.entries[id] = mine
	}
	c.mu.Unlock()

	vessel, err := read(ctx, id)
	if err != nil {
		c.evict(id)
		return vessel, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	mine.vessel, mine.filled = vessel, true // seen only if it is still in the map
	return vessel, nil
}
