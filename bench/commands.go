package main

import (
	"bytes"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// The scripts hold a command a line, run in order, with the {names} of
// [site.runScripts]. A line that starts with "copy:" is for a second keyspace.
// "run" is timed to the end of the topic; "run &" stays up until "stop", and neither is timed.
const (
	// loadScript must leave the fleet in the tables.
	loadScript = `schema
create-topic
migrate --indexing {indexing}
import vessels {vessels.csv} --dry-run
import vessels {vessels.csv}
import departures {departures.csv}
publish {events.jsonl} --dry-run
publish {events.jsonl}
run
run &`

	useScript = `publish {events.jsonl} --wait
watch --unrestricted --from {token} --limit {vessels} --output json
query list --center {center}
query get {id} --center {center}
query name star --center {center}
query category cargo --center {center}
query departures {port} --center {center}
query search star --center {center}
query list --unrestricted
query list --unrestricted --output spreadsheet
import vessels {vessels.csv} --diff
status
stats
stats --twins
inspect {id}
history {id}
history --output json
set {id} --attribute imo=9074729
hide {id}
reveal {id}
rename {id} RENAMED
delete {id} --source wrong
history --source wrong --since {now}
undo --source wrong --since {now} --allow reveal
dead-letters list
dead-letters show 0 {dead-letter}
dead-letters export
dead-letters dismiss 0 {dead-letter}
dead-letters dismiss 0 {dead-letter} --purge
migrate --replication {replicas}
verify
verify --repair
copy: migrate --indexing {indexing}
copy: replay
copy: run &
switch {copy}
rebuild {spare}
stop
retire {first}`
)

// sheet is a table of times, whose rows come in the order first filled.
type sheet struct {
	rows  []string
	cells map[[2]string]string
}

func (t *sheet) set(row, column, cell string) {
	if !slices.Contains(t.rows, row) {
		t.rows = append(t.rows, row)
	}
	t.cells[[2]string{row, column}] = cell
}

// commands times every command, and every call of the public packages, at two sizes.
func (b *bench) commands() {
	large := b.scaled(registerVessels)
	table := sheet{cells: map[[2]string]string{}}
	var columns []string
	for _, n := range []int{max(large/100, 20), max(large, 21)} {
		for _, who := range b.products {
			column := who.label + ", " + count(n) + " vessels"
			log.Print("  ", column)
			columns = append(columns, column)
			b.scoped(func(t *scope) {
				t.newSite(who).runScripts(n, func(row, cell string) { table.set(row, column, cell) })
			})
		}
	}
	printHeading("Commands", "Half of the vessels have departed, and there is a dead letter for each hundred. "+
		"A command runs once, and a `query` for each turn; its cell has its time, its CPU and its peak RSS. A call's is the mean of a tenth of a second of them. "+
		"`watch` reports every vessel. `demo` and `dev` are left out, as they start servers.")
	printTable(slices.Concat([]string{"Command or call"}, columns), each(table.rows, func(row string) []string {
		return slices.Concat([]string{row}, each(columns, func(column string) string { return table.cells[[2]string{row, column}] }))
	}))
}

func (s site) runScripts(n int, report func(row, cell string)) {
	f := newFleet(s.seed)
	created := slices.Collect(f.register(n))
	departed := slices.Collect(f.departures(n))
	lines := each(created, func(c change) []byte { return s.record(c).Value })
	second, spare := s.newSite(s.who), s.newSite(s.who)
	second.Topic = s.Topic
	like := departed[0].after
	names := []string{
		"{vessels.csv}", s.writeCSV("vessels.csv", slices.Values(created)),
		"{departures.csv}", s.writeCSV("departures.csv", slices.Values(departed)),
		"{events.jsonl}", s.writeFile("events.jsonl", bytes.Join(lines, []byte("\n"))),
		"{id}", like.ID.String(), "{center}", like.Center, "{port}", like.Port,
		"{copy}", second.Keyspace, "{spare}", spare.Keyspace, "{first}", s.Keyspace, "{indexing}", s.Layout.Indexing(),
		"{replicas}", fmt.Sprint(min(3, len(s.Hosts))),
	}
	stop := map[bool]func(){}
	runScript := func(script string) {
		for line := range strings.SplitSeq(script, "\n") {
			on := s
			command, onCopy := strings.CutPrefix(line, "copy: ")
			if onCopy {
				on = second
			}
			switch command {
			case "run &":
				p := on.who.start(on, shapes{})
				p.Await(on.who.finished(on, nil))
				stop[onCopy] = func() { p.Terminate() }
			case "stop":
				stop[onCopy]()
			default:
				report("`"+line+"`", on.timeCommand(each(strings.Fields(command), strings.NewReplacer(names...).Replace)))
			}
		}
	}

	runScript(loadScript)
	s.check(f)
	token, err := s.watchUntilLive(s.Reader(), "")
	s.must(err)
	names = append(names, "{token}", token, "{vessels}", fmt.Sprint(n))
	if s.who == s.products[0] {
		s.timeCalls(created, lines, like, report)
	}
	names = append(names, "{dead-letter}", fmt.Sprint(s.Topic.Ends()[0]))
	const noSubject = `{"specversion":"1.0","id":"1","source":"/bench","type":"vessel.created"}`
	s.Topic.Producer().SendRaw(each(make([]int, max(n/100, 1)), func(int) *kgo.Record { return &kgo.Record{Value: []byte(noSubject)} })...)
	s.CatchUp()
	names = append(names, "{now}", time.Now().Format(time.RFC3339))
	runScript(useScript)
}

func (s site) timeCommand(args []string) string {
	// The baseline may be older than a command or flag.
	if s.Run(slices.Concat(args, []string{"--help"})...).Code != 0 {
		return "not in this binary"
	}
	var turns series
	switch args[0] {
	case "run":
		turns = series{s.catchUp(0, shapes{}, nil)}
	case "query":
		for range s.rounds {
			turns = append(turns, s.timed(0, args...))
		}
	default:
		turns = series{s.timed(0, args...)}
	}
	cpu := turns.median(func(u usage) float64 { return u.cpu.Seconds() })
	return fmt.Sprintf("%s; %s; %s", duration(turns.median(seconds)), duration(cpu), mebibytes(turns.peak()))
}
