package main

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// pgServer is a PostgreSQL server of the benchmark's own, which holds the fleet's names. It
// is driven by psql, so the project needs no driver for it.
type pgServer struct {
	*scope
	home string // of its data and its socket; it opens no port
}

// trigramSearches are pg_trgm's two ways to find and rank, both by its GIN index.
var trigramSearches = []struct{ label, match, rank string }{
	{"`pg_trgm`, `%`", "name % $1", "similarity($1, name) DESC"},
	{"`pg_trgm`, `<%`", "$1 <% name", "word_similarity($1, name) DESC, length(name)"},
}

func (t *scope) startPostgres(vessels []vessel) *pgServer {
	p := &pgServer{scope: t}
	p.home = strings.TrimSpace(p.run(t.ctx, "", "mktemp", "-d"))
	t.Cleanup(func() { os.RemoveAll(p.home) })
	data, control := filepath.Join(p.home, "data"), filepath.Join(t.postgres, "pg_ctl")
	p.run(t.ctx, "", filepath.Join(t.postgres, "initdb"), "--pgdata", data, "--username", "bench", "--auth", "trust", "--locale", "C.UTF-8", "--no-sync")
	p.run(t.ctx, "", control, "start", "--pgdata", data, "--log", filepath.Join(p.home, "log"),
		"--options", "-c listen_addresses= -c shared_buffers=512MB -c unix_socket_directories="+p.home)
	t.Cleanup(func() {
		p.run(context.WithoutCancel(t.ctx), "", control, "stop", "--pgdata", data, "--mode", "immediate")
	})

	var rows bytes.Buffer
	t.must(csv.NewWriter(&rows).WriteAll(each(vessels, func(v vessel) []string {
		return []string{v.ID.String(), v.Name, v.Category, v.scope()}
	})))
	p.psql(`CREATE EXTENSION pg_trgm;
CREATE TABLE vessels (id uuid PRIMARY KEY, name text, category text, scope text);
COPY vessels FROM STDIN (FORMAT csv);
` + rows.String() + `\.
CREATE INDEX ON vessels USING gin (name gin_trgm_ops);
VACUUM ANALYZE vessels;
CHECKPOINT;`)
	return p
}

// run returns what a program prints. PostgreSQL refuses to run as root.
func (p *pgServer) run(ctx context.Context, input string, command ...string) string {
	if os.Geteuid() == 0 {
		command = slices.Concat([]string{"runuser", "--user", "nobody", "--"}, command)
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir, cmd.Env = os.TempDir(), []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C.UTF-8"}
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		p.Fatalf("%s: %w: %s", strings.Join(command, " "), err, &stderr)
	}
	return string(out)
}

func (p *pgServer) psql(script string) string {
	return p.run(p.ctx, script, filepath.Join(p.postgres, "psql"), "--host", p.home, "--username", "bench", "--dbname", "postgres",
		"--no-psqlrc", "--quiet", "--tuples-only", "--no-align", "--set", "ON_ERROR_STOP=1")
}

func (p *pgServer) version() string { return strings.Fields(p.psql("SHOW server_version;"))[0] }

func (p *pgServer) searchers() []searcher {
	var all []searcher
	for _, s := range trigramSearches {
		statement := fmt.Sprintf("SELECT name, id, category FROM vessels WHERE %s AND scope IN ('_ALL', $2) ORDER BY %s LIMIT %d", s.match, s.rank, searchLimit)
		all = append(all, searcher{s.label, func(questions []question) []reply { return p.ask(statement, questions) }})
	}
	return all
}

// ask prepares the statement once, on one connection. The times are psql's own,
// from sending a statement to having its rows.
func (p *pgServer) ask(statement string, questions []question) []reply {
	var script strings.Builder
	fmt.Fprintf(&script, "PREPARE find (text, text) AS %s;\n\\timing on\n", statement)
	for _, q := range questions {
		fmt.Fprintf(&script, "EXECUTE find ('%s', '%s');\n", strings.ReplaceAll(q.text, "'", "''"), q.center)
	}
	var replies []reply
	var names []string
	for line := range strings.Lines(p.psql(script.String())) {
		if name, _, isRow := strings.Cut(line, "|"); isRow {
			names = append(names, name)
			continue
		}
		took, err := strconv.ParseFloat(strings.Fields(line)[1], 64) // Time: 1.234 ms
		p.must(err)
		replies, names = append(replies, reply{names, took}), nil
	}
	if len(replies) != len(questions) {
		p.Fatalf("psql answered %d of %d searches", len(replies), len(questions))
	}
	return replies
}
