package main

import (
	"fmt"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/query"
)

// answer is a first page, kept to be checked once the clock has stopped.
type answer struct {
	page    []query.Vessel
	center  string
	matches func(vessel) bool
}

// checkAnswers makes sure that no read was fast by being wrong or short.
func (f *fleet) checkAnswers(answers []answer) error {
	byID := make(map[uuid.UUID]vessel, len(f.vessels))
	for _, v := range f.vessels {
		byID[v.ID] = v
	}
	for _, a := range answers {
		belongs := func(v vessel) bool { return a.matches(v) && v.visibleTo(a.center) }
		seen := map[uuid.UUID]bool{}
		for _, v := range a.page {
			got := vessel{v.UUID, v.Name, v.Category, string(v.Visibility), v.CreationCenter, v.LastDeparturePort, v.LastDepartureTime.UTC(), attributes{}}
			if got != byID[got.ID] || !belongs(got) || seen[got.ID] {
				return fmt.Errorf("%s was wrongly given %v", a.center, got)
			}
			seen[got.ID] = true
		}
		if len(a.page) == pageSize {
			continue
		}
		for _, v := range f.vessels {
			if belongs(v) && !seen[v.ID] {
				return fmt.Errorf("%s was given a page of %d that lacks %v", a.center, len(a.page), v)
			}
		}
	}
	return nil
}
