package twin

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// rebalanceTimeout is how long a group waits for a member to give up its partitions.
const rebalanceTimeout = 10 * time.Second

// group shares out the partitions once all its members are waiting in Next.
type group struct {
	members []*member // in the order of joining
	offsets map[int]int64
}

type member struct {
	log      *Log
	group    *group
	waiting  bool
	assigned topic.Assignment
	revoke   func()
}

// Join implements [topic.Log].
func (l *Log) Join(ctx context.Context, name string) (topic.Member, error) {
	t := l.topic
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := l.locate(ctx); err != nil {
		return nil, err
	}
	if t.groups[name] == nil {
		t.groups[name] = &group{offsets: map[int]int64{}}
	}
	return &member{log: l, group: t.groups[name], revoke: func() {}}, nil
}

// Expel takes this client's members out of their groups, as a pause past the
// session would. The others get their partitions, but their own assignments
// are not revoked until tell is called.
func (l *Log) Expel() (tell func()) {
	var untold []func()
	l.topic.change(func() {
		for _, g := range l.topic.sortedGroups() {
			for _, m := range slices.Clone(g.members) {
				if m.log == l && !m.waiting {
					untold = append(untold, m.revoke)
					g.remove(m)
				}
			}
		}
	})
	return func() {
		for _, revoke := range untold {
			revoke()
		}
	}
}

// Committed returns the offsets that a group's members have mirrored.
func (t *Topic) Committed(group string) map[int]int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	if g := t.groups[group]; g != nil {
		return maps.Clone(g.offsets)
	}
	return nil
}

func (t *Topic) sortedGroups() (groups []*group) {
	for _, name := range slices.Sorted(maps.Keys(t.groups)) {
		groups = append(groups, t.groups[name])
	}
	return groups
}

func (t *Topic) rebalance() {
	for _, g := range t.sortedGroups() {
		g.revoke()
	}
}

func (g *group) revoke() {
	for _, m := range g.members {
		m.revoke()
	}
}

func (g *group) remove(m *member) {
	if i := slices.Index(g.members, m); i >= 0 {
		g.members = slices.Delete(g.members, i, i+1)
		g.revoke()
	}
}

func (m *member) Next(ctx context.Context) (topic.Assignment, error) {
	t, g := m.log.topic, m.group
	t.mu.Lock()
	defer t.mu.Unlock()
	if !slices.Contains(g.members, m) {
		g.members = append(g.members, m)
	}
	m.waiting = true
	g.revoke()
	for deadline := time.Now().Add(rebalanceTimeout); m.waiting; {
		if err := m.log.locate(ctx); err != nil {
			m.waiting = false
			return topic.Assignment{}, err
		}
		busy := func(other *member) bool { return !other.waiting }
		if !time.Now().Before(deadline) {
			g.members = slices.DeleteFunc(g.members, busy)
		}
		if slices.ContainsFunc(g.members, busy) {
			t.await(ctx, deadline)
			continue
		}
		for i, each := range g.members {
			each.assign(i*len(t.partitions)/len(g.members), (i+1)*len(t.partitions)/len(g.members))
		}
		t.notify()
	}
	return m.assigned, nil
}

func (m *member) assign(from, to int) {
	owning, revoke := context.WithCancel(context.Background())
	m.waiting, m.revoke = false, revoke
	m.assigned = topic.Assignment{Revoked: owning.Done(), Commit: func(offsets map[int]int64) {
		m.log.topic.mu.Lock()
		defer m.log.topic.mu.Unlock()
		if owning.Err() == nil && slices.Contains(m.group.members, m) {
			maps.Copy(m.group.offsets, offsets)
		}
	}}
	for partition := from; partition < to; partition++ {
		m.assigned.Partitions = append(m.assigned.Partitions, partition)
	}
}

func (m *member) Close() {
	m.log.topic.change(func() {
		m.revoke()
		m.group.remove(m)
	})
}
