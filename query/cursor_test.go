package query

import (
	"errors"
	"testing"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/projection"
)

func TestACursorServesOnlyItsOwnReadAndMode(t *testing.T) {
	tables, native := projection.Layout{Indexing: projection.Tables}, projection.Layout{Indexing: projection.Native}
	search := List{table: projection.ByName, text: "ada"}
	want := cursor{after: projection.Position{Suffix: "ada 海燕海燕", UUID: uuid.New()}}
	text := search.encodeCursor(want)
	if got, err := search.decodeCursor(text, tables); err != nil || got != want {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := search.decodeCursor(text, native); !errors.Is(err, ErrInvalid) {
		t.Errorf("in the other mode: %v", err)
	}
	if _, err := (List{table: projection.ByName, text: "zoe"}).decodeCursor(text, tables); !errors.Is(err, ErrInvalid) {
		t.Errorf("for another fragment: %v", err)
	}
}

func FuzzCursor(f *testing.F) {
	lists := []List{{table: projection.Vessels}, {table: projection.ByName, text: "ada"}, {table: projection.ByDeparturePort, text: "NOOSL"}}
	f.Add(lists[0].encodeCursor(cursor{}))
	f.Add(lists[1].encodeCursor(cursor{after: projection.Position{Suffix: "adam"}}))
	f.Add(lists[2].encodeCursor(cursor{projection.Position{At: 5}, 1, projection.EndOfTime}))
	f.Fuzz(func(t *testing.T, text string) {
		for _, l := range lists {
			c, err := l.decodeCursor(text, projection.Layout{Indexing: projection.Tables})
			if errors.Is(err, ErrInvalid) {
				continue
			}
			if again, _ := l.decodeCursor(l.encodeCursor(c), projection.Layout{Indexing: projection.Tables}); err != nil || again != c {
				t.Fatalf("%+v came back as %+v, %v", c, again, err)
			}
		}
	})
}
