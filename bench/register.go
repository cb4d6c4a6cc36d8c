package main

import (
	"bytes"
	"encoding/csv"
	"iter"
	"os"
	"path/filepath"
	"time"
)

const registerVessels = 120_000

// withRegister lends use a site that holds n vessels of all categories, loaded
// by `import` and `run`, and what those two took.
func (b *bench) withRegister(n int, use func(site, *fleet, []step)) {
	f := newFleet(b.seed)
	file := b.writeCSV("vessels.csv", f.register(n))
	b.withSite(b.products[0], false, func(s site) {
		load := []step{{"import", s.timed(n, "import", "vessels", file)}, {"run", s.catchUp(n, shapes{}, nil)}}
		s.check(f)
		use(s, f, load)
	})
}

// writeCSV returns the path of a file with the columns of both kinds of import.
func (b *bench) writeCSV(name string, changes iter.Seq[change]) string {
	rows := [][]string{{"id", "name", "category", "creation_center", "visibility", "port", "departed_at"}}
	for c := range changes {
		v, departedAt := c.after, ""
		if v.Port != "" {
			departedAt = v.DepartedAt.Format(time.RFC3339Nano)
		}
		rows = append(rows, []string{v.ID.String(), v.Name, v.Category, v.Center, v.Visibility, v.Port, departedAt})
	}
	var text bytes.Buffer
	b.must(csv.NewWriter(&text).WriteAll(rows))
	return b.writeFile(name, text.Bytes())
}

// writeFile returns the path of a file that lasts for the run.
func (b *bench) writeFile(name string, content []byte) string {
	path := filepath.Join(b.dir, name)
	b.must(os.WriteFile(path, content, 0o600))
	return path
}
