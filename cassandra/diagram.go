package cassandra

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// These read the house style of the embedded CQL, not CQL at large.
var (
	queryComment = regexp.MustCompile(`^-- (Q\d)\. (.*)`)
	tableName    = regexp.MustCompile(`CREATE (TABLE|MATERIALIZED VIEW) IF NOT EXISTS \S+\.(\w+)`)
	indexTarget  = regexp.MustCompile(`INDEX .* ON \S+\.(\w+) \((\w+)\)`)
	viewSource   = regexp.MustCompile(`SELECT (.*)\n\s*FROM \S+\.(\w+)`)
	columnLine   = regexp.MustCompile(`(?m)^  (\w+) (\w+|map<.*>),$`)
	primaryKey   = regexp.MustCompile(`PRIMARY KEY \(\((.*?)\)(?:, (.*?))?\)`)
)

type diagramTable struct {
	name, title string
	columns     []string
	marks       map[string]string
}

// Diagram draws the schema's queries and their tables as a Chebotko diagram,
// in Mermaid. It reads the CQL, so the two cannot disagree.
func (s Schema) Diagram() (string, error) {
	statements, err := s.statements()
	if err != nil {
		return "", err
	}
	var tables []diagramTable
	var edges strings.Builder
	types := map[string]string{}
	for _, cql := range statements {
		query := queryComment.FindStringSubmatch(cql)
		if query == nil {
			continue
		}
		for _, c := range columnLine.FindAllStringSubmatch(cql, -1) {
			types[c[1]] = c[2]
		}
		var target string
		if index := indexTarget.FindStringSubmatch(cql); index != nil {
			target = index[1]
			tables[slices.IndexFunc(tables, func(t diagramTable) bool { return t.name == target })].marks[index[2]] = "IDX"
		} else {
			tables = append(tables, parseTable(cql))
			target = tables[len(tables)-1].name
		}
		fmt.Fprintf(&edges, "  %s([\"%[1]s. %s\"]) --> %s\n", query[1], query[2], target)
		if view := viewSource.FindStringSubmatch(cql); view != nil {
			fmt.Fprintf(&edges, "  %s -. view .-> %s\n", view[2], target)
		}
	}
	var out strings.Builder
	out.WriteString("flowchart TB\n")
	for _, t := range tables {
		fmt.Fprintf(&out, "  %s[\"%s", t.name, t.title)
		for _, c := range t.columns {
			fmt.Fprintf(&out, "<br/>%s %s", c, types[c])
			if mark := t.marks[c]; mark != "" {
				fmt.Fprintf(&out, " <b>%s</b>", mark)
			}
		}
		out.WriteString("\"]\n")
	}
	return out.String() + edges.String(), nil
}

func parseTable(cql string) diagramTable {
	name := tableName.FindStringSubmatch(cql)[2]
	t := diagramTable{name: name, title: "<b>" + name + "</b>", marks: map[string]string{}}
	for _, c := range columnLine.FindAllStringSubmatch(cql, -1) {
		t.columns = append(t.columns, c[1])
	}
	if view := viewSource.FindStringSubmatch(cql); view != nil {
		t.title += " (MV)"
		t.columns = strings.Split(view[1], ", ")
	}
	key := primaryKey.FindStringSubmatch(cql)
	for c := range strings.SplitSeq(key[1], ", ") {
		t.marks[c] = "K"
	}
	for c := range strings.SplitSeq(key[2], ", ") {
		t.marks[c] = "C↑"
		if strings.Contains(cql, "("+c+" DESC") {
			t.marks[c] = "C↓"
		}
	}
	return t
}
