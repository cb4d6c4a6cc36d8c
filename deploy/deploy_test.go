// Package deploy_test checks that these files name only what the product has.
package deploy_test

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/vesselprojector/vessel-projector/internal/read/server"
	"github.com/vesselprojector/vessel-projector/internal/write/metrics"
)

// files returns the text of everything here, and of its manual page, by path.
func files(t *testing.T) map[string]string {
	t.Helper()
	texts := map[string]string{}
	add := func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || filepath.Ext(path) == ".go" {
			return err
		}
		text, err := os.ReadFile(path)
		texts[filepath.ToSlash(path)] = string(text)
		return err
	}
	if err := errors.Join(filepath.WalkDir(".", add), filepath.WalkDir("../docs/deploying.md", add)); err != nil {
		t.Fatal(err)
	}
	return texts
}

// labelsByMetric returns every series name that run and serve export.
func labelsByMetric(t *testing.T) map[string][]string {
	t.Helper()
	m := metrics.New()
	if err := m.Identify("v1", "vessel", "vessel-events"); err != nil {
		t.Fatal(err)
	}
	m.Lag.WithLabelValues("0").Set(0)
	m.HeldBack.WithLabelValues("0").Set(0)
	m.Vessels.WithLabelValues().Set(0)
	reads, err := server.New(nil, server.Config{Centers: []string{"oslo"}})
	if err != nil {
		t.Fatal(err)
	}
	page := httptest.NewRecorder()
	for _, handler := range []http.Handler{m.Handler(), reads} {
		handler.ServeHTTP(page, httptest.NewRequest(http.MethodGet, "http://localhost/metrics", nil))
	}
	all, labelName := map[string][]string{}, regexp.MustCompile(`(\w+)="`)
	for _, sample := range regexp.MustCompile(`(?m)^(projector_\w+)(.*)`).FindAllStringSubmatch(page.Body.String(), -1) {
		name, labels := sample[1], []string{"namespace", "job", "keyspace"} // from Prometheus, and from a join
		for _, label := range labelName.FindAllStringSubmatch(sample[2], -1) {
			labels = append(labels, label[1])
		}
		if !strings.HasSuffix(name, "_sum") && !strings.HasSuffix(name, "_count") { // a histogram's buckets stand for it
			all[name] = labels
		}
	}
	return all
}

func TestMetricsExistAndAreOnTheDashboard(t *testing.T) {
	exported, texts := labelsByMetric(t), files(t)
	use := regexp.MustCompile(`(?:by \(([a-z, ]+)\) \(\s*(?:rate\()?)?\b(projector_[a-z_]+)`)
	for path, text := range texts {
		for _, m := range use.FindAllStringSubmatch(text, -1) {
			labels, ok := exported[m[2]]
			if !ok {
				t.Errorf("%s: no metric %s", path, m[2])
			}
			for label := range strings.SplitSeq(m[1], ", ") {
				if label != "" && !slices.Contains(labels, label) {
					t.Errorf("%s: %s has no label %s", path, m[2], label)
				}
			}
		}
	}
	for name := range exported {
		if !strings.Contains(texts["grafana/dashboard.json"], name) {
			t.Errorf("the dashboard does not show %s", name)
		}
	}
}

var (
	inProse      = regexp.MustCompile("[\"`]projector ([^\"`]+)[\"`]|--rm (?:-T )?projector ([^#<\n]+)")
	inDockerfile = regexp.MustCompile(`(?m)^CMD (.*)`)
	variable     = regexp.MustCompile(`PROJECTOR_[A-Z_]+`)
)

// commandLines returns the arguments of each call of the projector in a file.
func commandLines(t *testing.T, path, text string) (lines [][]string) {
	t.Helper()
	for _, m := range inProse.FindAllStringSubmatch(text, -1) {
		lines = append(lines, strings.Fields(m[1]+m[2]))
	}
	if m := inDockerfile.FindStringSubmatch(text); m != nil {
		text = "command: " + m[1]
	} else if filepath.Ext(path) != ".yaml" {
		return lines
	}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return lines
		} else if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		lines = append(lines, arguments(&doc)...)
	}
}

func arguments(node *yaml.Node) (lines [][]string) {
	for i, child := range node.Content {
		var args []string
		if node.Kind == yaml.MappingNode && i%2 == 0 && (child.Value == "args" || child.Value == "command") && node.Content[i+1].Decode(&args) == nil {
			lines = append(lines, args)
		}
		lines = append(lines, arguments(child)...)
	}
	return lines
}

func TestCommandsFlagsAndVariablesExist(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "projector.exe")
	if out, err := exec.Command("go", "build", "-o", binary, "../cmd/projector").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	projector := func(path string, args ...string) string {
		cmd := exec.Command(binary, args...)
		cmd.Env = []string{}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Errorf("%s: projector %s: %v\n%s", path, strings.Join(args, " "), err, out)
		}
		return string(out)
	}
	manual, calls := projector("", "help")+projector("", "help", "connection")+projector("", "help", "run"), 0
	known := variable.FindAllString(manual, -1)
	for _, flag := range regexp.MustCompile(`--([a-z-]+)`).FindAllStringSubmatch(manual, -1) {
		known = append(known, "PROJECTOR_"+strings.ToUpper(strings.ReplaceAll(flag[1], "-", "_")))
	}
	for path, text := range files(t) {
		for _, args := range commandLines(t, path, text) {
			projector(path, append(args, "--help")...) // an unknown command or flag fails even beside --help
			calls++
		}
		for _, name := range variable.FindAllString(text, -1) {
			if !slices.Contains(known, name) {
				t.Errorf("%s: no variable %s", path, name)
			}
		}
	}
	if calls < 10 {
		t.Errorf("found only %d calls of the projector", calls)
	}
}

func TestTheImageGetsEveryPackageThatItCompiles(t *testing.T) {
	const module = "github.com/vesselprojector/vessel-projector/"
	out, err := exec.Command("go", "list", "-deps", "../cmd/projector").Output()
	if err != nil {
		t.Fatal(err)
	}
	ignore, err := os.ReadFile("../.dockerignore")
	if err != nil {
		t.Fatal(err)
	}
	for path := range strings.FieldsSeq(string(out)) {
		inside, ours := strings.CutPrefix(path, module)
		if top, _, _ := strings.Cut(inside, "/"); ours && !slices.Contains(strings.Fields(string(ignore)), "!"+top) {
			t.Errorf(".dockerignore leaves out %s", inside)
		}
	}
}
