package watch

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/query"
)

// The checkpoints are read every busyPace while events wait for them. A backlog
// goes at idlePace, so that a vessel's events merge into one change.
const (
	busyPace = 50 * time.Millisecond
	idlePace = 500 * time.Millisecond
)

// maxWaiting mentions pause a partition's reading, until the projector has passed them.
const maxWaiting = 10_000

// partition is what has been read of one, and not yet reported.
type partition struct {
	read    topic.Position
	waiting []mention

	fed      bool // the feed reads it
	heard    bool // from its leader, since the session began or it last stalled
	behind   bool // the end of the topic
	caughtUp bool // with its checkpoint, at some time since it was first heard
	stalled  error
}

// session is a stretch of watching with no interruption.
type session struct {
	*watcher
	partitions map[int]*partition
	feed       *feed
}

// session reports changes until something fails.
func (w *watcher) session(ctx context.Context) error {
	if err := w.resume(ctx); err != nil {
		return err
	}
	s := &session{watcher: w, partitions: map[int]*partition{}, feed: &feed{stop: func() {}}}
	defer func() { s.feed.stop() }()
	for {
		if err := s.step(ctx); err != nil {
			return err
		}
		if err := s.collect(ctx); err != nil {
			return err
		}
	}
}

// step reports what the tables have come to reflect.
func (s *session) step(ctx context.Context) error {
	k, projected, err := s.look(ctx)
	if err != nil {
		return err
	}
	for id, at := range s.done {
		if projected[id].Next < at.Next {
			return fmt.Errorf("the checkpoint of partition %d has moved back, from offset %d to %d", id, at.Next, projected[id].Next)
		}
	}
	// A partition matters once it has a checkpoint, so added ones are found here.
	for id := range projected {
		if s.partitions[id] == nil {
			s.partitions[id] = &partition{read: s.done[id]}
		}
	}
	if err := s.release(ctx, k, projected); err != nil {
		return err
	}
	s.adjustFeed(ctx)
	s.judgeState(projected)
	return nil
}

// adjustFeed reads every partition that has room, and no other.
func (s *session) adjustFeed(ctx context.Context) {
	from, changed := positions{}, false
	for id, p := range s.partitions {
		hasRoom := len(p.waiting) == 0 || p.fed && len(p.waiting) < maxWaiting
		changed = changed || p.fed != hasRoom
		p.fed = hasRoom
		if p.fed {
			from[id] = p.read
		}
	}
	if changed {
		s.feed.stop()
		s.feed = s.startFeed(ctx, from)
	}
}

func (s *session) judgeState(projected positions) {
	var stalled error
	ready := true
	for id, p := range s.partitions {
		p.caughtUp = p.heard && (p.caughtUp || p.read.Next >= projected[id].Next)
		ready = ready && p.caughtUp
		if p.fed {
			stalled = cmp.Or(stalled, p.stalled)
		}
	}
	switch {
	case stalled != nil:
		s.report(State{Cause: stalled})
	case len(s.partitions) == 0:
		s.report(State{Cause: query.ErrNeverProjected})
	case ready && !s.state.Live:
		s.report(State{Live: true, Token: s.tokens.encode(s.topic, s.done)})
	}
}

// collect takes from the feed until the next step is due.
func (s *session) collect(ctx context.Context) error {
	began := time.Now()
	for {
		left := s.pace() - time.Since(began)
		if left <= 0 {
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case err := <-s.feed.failed:
			return err
		case <-time.After(left):
		case news := <-s.feed.stretches:
			s.partitions[news.Partition].add(news)
		}
	}
}

func (s *session) pace() time.Duration {
	pace := idlePace
	for _, p := range s.partitions {
		switch {
		case p.fed && p.behind:
			return idlePace
		case len(p.waiting) > 0, !p.caughtUp && p.stalled == nil:
			pace = busyPace
		}
	}
	return pace
}

func (p *partition) add(news stretch) {
	p.stalled = news.Stalled
	p.heard = news.Stalled == nil
	p.behind = p.heard && news.Next < news.End
	if p.heard {
		p.read = news.Position
		p.waiting = append(p.waiting, news.mentions...)
	}
}
