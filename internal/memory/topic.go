package memory

import (
	"context"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// Log returns the site's topic, for package register to read.
func (s *Site) Log() topic.Source { return log{s} }

type log struct{ *Site }

func (log) Name() string { return TopicName }

func (log) Check(context.Context, map[int]topic.Position) error { return nil }

func (s log) Bounds(context.Context) ([]topic.Bounds, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return []topic.Bounds{{End: int64(len(s.records)), High: int64(len(s.records))}}, nil
}

func (s log) OffsetsAt(_ context.Context, t time.Time) ([]int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.records {
		if r.Timestamp.UnixMilli() >= t.UnixMilli() {
			return []int64{r.Offset}, nil
		}
	}
	return []int64{topic.NoOffset}, nil
}

func (s log) Read(_ context.Context, from map[int]topic.Position) (topic.Reader, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	rest := fetched{Position: topic.Position{Next: int64(len(s.records))}}
	for _, r := range s.records[from[0].Next:] {
		rest.Records = append(rest.Records, r.Record)
	}
	return rest, nil
}

// fetched is a reader with one fetch, which reaches the end of any scan.
type fetched topic.Fetch

func (f fetched) Poll(context.Context) ([]topic.Fetch, error) {
	return []topic.Fetch{topic.Fetch(f)}, nil
}
func (fetched) Drop(int) {}
func (fetched) Close()   {}
