package main

import (
	"bytes"
	"context"
	"encoding/csv"
	"os"
	"path/filepath"
)

const registerVessels = 120_000

// step is one measured command of the growth table.
type step struct {
	command string
	events  int
	usage
}

// withRegister lends use a site that holds n vessels of all categories, loaded
// by `import` and `run`, and what those two took.
func (b *bench) withRegister(ctx context.Context, n int, use func(site, *fleet, []step) error) error {
	f := newFleet(b.seed)
	for range n {
		f.create(pick(f.rand, categories))
	}
	file := filepath.Join(b.dir, "vessels.csv")
	if err := writeCSV(file, f.vessels); err != nil {
		return err
	}
	return b.withSite(ctx, func(s site) error {
		imported, err := s.timed(ctx, "import", "vessels", file)
		if err != nil {
			return err
		}
		ran, err := s.runChecked(ctx, f)
		if err != nil {
			return err
		}
		return use(s, f, []step{{"import", n, imported}, {"run", n, ran}})
	})
}

func writeCSV(path string, vessels []vessel) error {
	rows := [][]string{{"id", "name", "category", "creation_center", "visibility"}}
	for _, v := range vessels {
		rows = append(rows, []string{v.ID.String(), v.Name, v.Category, v.Center, v.Visibility})
	}
	var text bytes.Buffer
	if err := csv.NewWriter(&text).WriteAll(rows); err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), 0o600)
}
