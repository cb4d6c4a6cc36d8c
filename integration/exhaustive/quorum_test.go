package exhaustive

import (
	"encoding/binary"
	"maps"
	"slices"
	"testing"
)

const replicas, quorum = 3, 2

// id stands for a value in a pool, so that a state of the search is a few bytes.
type id int32

// pool numbers distinct values. The zero value has the number 0.
type pool[T comparable] struct {
	values []T
	ids    map[T]id
}

func newPool[T comparable]() *pool[T] {
	p := &pool[T]{ids: map[T]id{}}
	p.id(*new(T))
	return p
}

func (p *pool[T]) id(value T) id {
	return remember(p.ids, value, func() id {
		p.values = append(p.values, value)
		return id(len(p.values) - 1)
	})
}

func remember[K comparable, V any](known map[K]V, key K, compute func() V) V {
	value, found := known[key]
	if !found {
		value = compute()
		known[key] = value
	}
	return value
}

// mergeable is data under Cassandra's rule that the greater stamp wins. A write is
// such data too. Merging ignores order and repetition, so a request that lands
// late or twice leaves a replica as if it had landed once.
type mergeable[T any] interface {
	comparable
	merge(T) T
}

// answers is the set of all that a read of three replicas could return. The zero
// value is that of replicas which hold nothing.
//
// The search keeps this in place of each replica's contents, which would make it
// far larger. A write that has been sent may be on any replicas or none, so a read
// may or may not have it. Once a quorum has acknowledged it, every later read of a
// quorum has it. TestAnswersAreThoseOfThreeReplicas checks that nothing is left out.
type answers id

// store does the arithmetic of answers.
type store[T mergeable[T]] struct {
	*pool[T]
	sets        [][]id
	numbers     map[string]answers
	merged      map[[2]id]id
	sent, acked map[[2]id]answers
}

func newStore[T mergeable[T]]() *store[T] {
	s := &store[T]{
		pool: newPool[T](), numbers: map[string]answers{},
		merged: map[[2]id]id{}, sent: map[[2]id]answers{}, acked: map[[2]id]answers{},
	}
	s.set([]id{0})
	return s
}

func (s *store[T]) set(members []id) answers {
	slices.Sort(members)
	members = slices.Compact(members)
	var key []byte
	for _, m := range members {
		key = binary.AppendUvarint(key, uint64(m))
	}
	return remember(s.numbers, string(key), func() answers {
		s.sets = append(s.sets, members)
		return answers(len(s.sets) - 1)
	})
}

// send returns the answers once a write is on its way. That holds for a read in progress too.
func (s *store[T]) send(a answers, write id) answers {
	return remember(s.sent, [2]id{id(a), write}, func() answers {
		return s.set(slices.Concat(s.sets[a], s.sets[s.acknowledge(a, write)]))
	})
}

// acknowledge returns the answers to reads that begin after a quorum has the write.
func (s *store[T]) acknowledge(a answers, write id) answers {
	return remember(s.acked, [2]id{id(a), write}, func() answers {
		var members []id
		for _, m := range s.sets[a] {
			members = append(members, remember(s.merged, [2]id{m, write}, func() id {
				return s.id(s.values[m].merge(s.values[write]))
			}))
		}
		return s.set(members)
	})
}

// bits is the plainest mergeable: which writes have landed.
type bits uint8

func (b bits) merge(o bits) bits { return b | o }

// cluster is three real replicas, under two writes and one read.
type cluster struct {
	holds              [replicas]bits
	sent, acknowledged bits
	began              bool
	asked              [replicas]bool
	got                bits

	// What the search would have kept instead.
	next, reading answers
}

// moves returns the cluster after each thing that could happen next.
func (c cluster) moves(s *store[bits]) (all []cluster) {
	move := func(possible bool, change func(*cluster)) {
		if next := c; possible {
			change(&next)
			all = append(all, next)
		}
	}
	for _, write := range []bits{1, 2} {
		move(c.sent&write == 0, func(c *cluster) {
			c.sent, c.next, c.reading = c.sent|write, s.send(c.next, s.id(write)), s.send(c.reading, s.id(write))
		})
		copies := 0
		for r := range replicas {
			move(c.sent&write != 0, func(c *cluster) { c.holds[r] = c.holds[r].merge(write) })
			if c.holds[r]&write != 0 {
				copies++
			}
		}
		move(copies >= quorum, func(c *cluster) {
			c.acknowledged, c.next = c.acknowledged|write, s.acknowledge(c.next, s.id(write))
		})
	}
	move(!c.began, func(c *cluster) { c.began, c.reading = true, c.next })
	for r := range replicas {
		move(c.began && !c.asked[r], func(c *cluster) { c.asked[r], c.got = true, c.got.merge(c.holds[r]) })
	}
	return all
}

// The writes land on each replica at any time, any number of times, and the read
// asks one replica after another. Its results must be exactly the answers.
func TestAnswersAreThoseOfThreeReplicas(t *testing.T) {
	s := newStore[bits]()
	results := map[answers]map[id]bool{}
	seen := map[cluster]bool{}
	var visit func(cluster)
	visit = func(c cluster) {
		if seen[c] {
			return
		}
		seen[c] = true
		if asked := slices.DeleteFunc(slices.Clone(c.asked[:]), func(a bool) bool { return !a }); len(asked) == quorum {
			remember(results, c.reading, func() map[id]bool { return map[id]bool{} })[s.id(c.got)] = true
			return
		}
		for _, next := range c.moves(s) {
			visit(next)
		}
	}
	visit(cluster{})

	// Each write is unsent, on its way or acknowledged.
	if len(results) != 3*3 {
		t.Errorf("the reads had %d sets of answers, want 9", len(results))
	}
	for a, got := range results {
		if got := slices.Sorted(maps.Keys(got)); !slices.Equal(got, s.sets[a]) {
			t.Errorf("replicas return %v where the search expects %v", got, s.sets[a])
		}
	}
}
