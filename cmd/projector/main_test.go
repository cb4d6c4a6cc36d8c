package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "PROJECTOR_") {
			os.Unsetenv(name)
		}
	}
	os.Exit(m.Run())
}

// offline runs a command line that needs no server.
func offline(t *testing.T, stdin string, args ...string) (code int, stdout, stderr string) {
	var out, errOut strings.Builder
	code = execute(t.Context(), args, strings.NewReader(stdin), &out, &errOut)
	return code, out.String(), errOut.String()
}

const line = `{"specversion":"1.0","id":"81","source":"/test","type":"vessel.created","subject":"0b5e7c1e-8f4a-4f0e-9d57-3c1f6f0a2b11",` +
	`"time":"2026-03-01T08:00:00Z","data":{"name":"Bømlo","category":"cargo","creation_center":"oslo","visibility":"all_centers"}}` + "\n"

func TestPublishReadsFilesAsTheyAreSaved(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(line)
	latin, _ := charmap.Windows1252.NewEncoder().String(line)
	for name, c := range map[string][]string{
		"clean": {line}, "no last newline": {strings.TrimSpace(line)}, "UTF-16": {utf16}, "a named encoding": {latin, "--encoding", "windows-1252"},
		"a mark, CRLF and blank lines": {"\ufeff\r\n  " + strings.TrimSpace(line) + " \r\n\r\n"},
	} {
		if code, out, errOut := offline(t, c[0], append([]string{"publish", "-", "--dry-run"}, c[1:]...)...); code != 0 || out != line {
			t.Errorf("%s: exit %d\n%s%s", name, code, out, errOut)
		}
	}
	for want, input := range map[string]string{
		"stdin:1: not UTF-8; name the file's encoding, such as --encoding": latin,
		"stdin:3: name: missing":         line + "\n" + strings.Replace(line, "Bømlo", " ", 1),
		"stdin:2: type: not a vessel":    line + `{"type":"berth.booked"}`,
		"stdin:1: time: 2999":            strings.Replace(line, "2026", "2999", 1),
		"stdin:2: value: larger than":    line + strings.Repeat("[", 1<<20),
		"gave up after 20 bad lines":     strings.Repeat("x\n", 1000),
		"each line must be one whole ev": "{\n}",
	} {
		if code, out, errOut := offline(t, input, "publish", "--dry-run", "-"); code != 2 || out != "" || !strings.Contains(errOut, want) {
			t.Errorf("want %q: exit %d\n%s%s", want, code, out, errOut)
		}
	}
}

func TestPublishSendsUnknownKeysOnAndWarnsOnce(t *testing.T) {
	misspelt := strings.Replace(line, "visibility", "visibilty", 1)
	code, out, errOut := offline(t, misspelt+misspelt, "publish", "-", "--dry-run")
	if code != 0 || strings.Count(out, "visibilty") != 2 || strings.Count(errOut, `"visibilty"`) != 1 {
		t.Errorf("exit %d\n%s%s", code, out, errOut)
	}
}

func TestImportWarnsOfExpiredDepartures(t *testing.T) {
	code, out, errOut := offline(t, "id,port,departed_at\n1,X,2020-01-01T00:00:00Z\n2,,\n", "import", "departures", "-", "--id-kind", "imo", "--dry-run", "--skip-bad-rows")
	if code != 0 || strings.Count(out, "\n") != 1 || !strings.Contains(errOut, "1 departures have already expired") || !strings.Contains(errOut, "stdin:3: ") {
		t.Errorf("exit %d\n%s%s", code, out, errOut)
	}
}

func TestMistakesInFlagsAreNamedInOneLine(t *testing.T) {
	for args, want := range map[string]string{
		"frobnicate":                          "frobnicate",
		"query list":                          "--center",
		"query departures X --since tomorrow": "--since",
		"query departures X --center a --unrestricted": "contradict",
		"replay --new-topic":                           "--from-keyspace",
		"run --accept-gap 3":                           "PARTITION:OFFSET",
		"run --max-batch-kib 50":                       "--max-batch-kib",
		"schema --departure-ttl 400d":                  "a year",
		"schema --indexing sai":                        "--indexing",
		`schema --keyspace a";DROP`:                    "keyspace name",
		"import vessels - --set name=a --set name=b":   "once",
		"status --kafka-user app":                      "SASL",
	} {
		if code, _, errOut := offline(t, "", strings.Fields(args)...); code != 2 || strings.Count(errOut, "\n") != 1 || !strings.Contains(errOut, want) {
			t.Errorf("%s: exit %d: %s", args, code, errOut)
		}
	}
}

func TestVersion(t *testing.T) {
	var out strings.Builder
	_, _ = newParser(new(cli), kong.Writers(&out, &out), kong.Exit(func(int) {})).Parse([]string{"--version"})
	changelog, err := os.ReadFile("../../CHANGELOG.md")
	if err != nil {
		t.Fatal(err)
	}
	latest := regexp.MustCompile(`(?m)^## (.*)$`).FindSubmatch(changelog)[1]
	if want := fmt.Sprintf("projector %s\n", latest); out.String() != want {
		t.Errorf("got %q, and the changelog begins with %q", out.String(), latest)
	}
}

func TestAPasswordInTheWrongPlaceIsNotPrinted(t *testing.T) {
	t.Setenv("PROJECTOR_KAFKA_PASSWORD_FILE", "hunter2")
	if code, _, errOut := offline(t, "", "create-topic"); code != 2 || strings.Contains(errOut, "hunter2") || !strings.Contains(errOut, "--kafka-password-file") {
		t.Errorf("exit %d: %s", code, errOut)
	}
}
