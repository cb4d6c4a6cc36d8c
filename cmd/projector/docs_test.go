package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

var update = flag.Bool("update", false, "rewrite the generated parts of the manual")

// checkGenerated compares what stands between a page's named markers with want.
func checkGenerated(t *testing.T, page, name, want string) {
	t.Helper()
	path := "../../docs/" + page
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	part := regexp.MustCompile(`(?s)<!-- generated: ` + name + ` -->\n(.*?)<!-- end -->`).FindSubmatchIndex(text)
	switch {
	case part == nil:
		t.Fatalf("%s has no markers for %s", page, name)
	case *update:
		if err := os.WriteFile(path, []byte(string(text[:part[2]])+want+string(text[part[3]:])), 0o644); err != nil {
			t.Fatal(err)
		}
	case string(text[part[2]:part[3]]) != want:
		t.Errorf("%s is out of date; run: go test ./cmd/projector -update", page)
	}
}

func TestTheFlagReferenceIsCurrent(t *testing.T) {
	root := newParser(new(cli)).Model.Node
	var out strings.Builder
	out.WriteString("## Every command\n")
	writeFlags(&out, root)
	for _, command := range root.Leaves(true) {
		about, example, found := strings.Cut(command.Detail, "Example:\n\n")
		if !found {
			t.Errorf("%s has no example in its --help", command.Path())
		}
		usage := command.Path()
		for _, argument := range command.Positional {
			usage += " " + strings.ToUpper(argument.Name)
		}
		fmt.Fprintf(&out, "\n## %s\n\n%s\n\n```sh\n%s\n```\n", usage, strings.TrimSpace(command.Help+" "+about),
			strings.TrimSpace(strings.ReplaceAll(example, "\n  ", "\n")))
		writeFlags(&out, command)
	}
	checkGenerated(t, "commands.md", "commands", out.String())
}

func writeFlags(out *strings.Builder, command *kong.Node) {
	var rows []string
	for _, argument := range command.Positional {
		rows = append(rows, fmt.Sprintf("| `%s` | | %s |", strings.ToUpper(argument.Name), argument.Help))
	}
	flags := command.Flags
	if command.Parent != nil && command.Parent.Parent != nil {
		flags = slices.Concat(command.Parent.Flags, flags)
	}
	for _, f := range flags {
		if f.Name != "help" {
			rows = append(rows, strings.ReplaceAll(
				fmt.Sprintf("| `%s` | `%s` | %s |", strings.TrimSpace("--"+f.Name+" "+f.PlaceHolder), f.Default, f.Help), "`` ", ""))
		}
	}
	if len(rows) > 0 {
		fmt.Fprintf(out, "\n| | Default | Meaning |\n|---|---|---|\n%s\n", strings.Join(rows, "\n"))
	}
}

func TestTheDiagramsAreCurrent(t *testing.T) {
	for mode, marks := range map[string][]string{
		"memory": {"in the reader's memory\"]) --> vessels_by_uuid", "attributes frozen&lt;map"},
		"tables": {"suffix text <b>C↑</b>", "initial text <b>K</b>", "last_departure_time timestamp <b>C↓</b>", "--> vessels_by_name"},
		"native": {"folded_name text <b>IDX</b>", "vessels_by_category</b> (MV)", "vessels -. view .-> vessels_by_category"},
	} {
		_, diagram, errOut := offline(t, "", "schema", "--diagram", "--indexing", mode)
		for _, mark := range marks {
			if !strings.Contains(diagram, mark) {
				t.Errorf("the %s diagram lacks %q:\n%s%s", mode, mark, diagram, errOut)
			}
		}
		if mode == "memory" {
			checkGenerated(t, "tables.md", mode, "```mermaid\n"+diagram+"```\n")
		}
	}
}

func TestACommandsHelpHasOnlyItsOwnFlags(t *testing.T) {
	for _, command := range []string{"hide --help", "query list --help", "--help"} {
		var help strings.Builder
		_, _ = newParser(new(cli), kong.Writers(&help, &help), kong.Exit(func(int) {})).Parse(strings.Fields(command)) // it lacks arguments
		if lines := strings.Count(help.String(), "\n"); strings.Contains(help.String(), "--brokers") || command != "--help" && lines > 35 {
			t.Errorf("%s has %d lines:\n%s", command, lines, &help)
		}
	}
}

func TestHelpExplainsACommandOrTheConnection(t *testing.T) {
	for args, want := range map[string]string{
		"help": "For operators", "help import vessels": "--id-kind", "help connection": "--cassandra-ca",
	} {
		if code, out, errOut := offline(t, "", strings.Fields(args)...); code != 0 || !strings.Contains(out, want) {
			t.Errorf("%s: exit %d: %s%s", args, code, out, errOut)
		}
	}
	if code, _, errOut := offline(t, "", "help", "hied"); code != 2 || !strings.Contains(errOut, "hied") {
		t.Errorf("an unknown command: exit %d: %s", code, errOut)
	}
}
