//go:build real && unix

package real_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
)

func TestPrometheusFillsTheDashboardAndFiresTheAlerts(t *testing.T) {
	requireProgram(t, "prometheus", "the package prometheus")
	s := harness.Stock(t).Site(t).Create(1)

	// The fleet is there first, because a projector estimates its size at the start, and then seldom.
	var fleet []model.Event
	for range 100 {
		fleet = append(fleet, s.Traffic.Cargo("Belle", model.Restricted))
	}
	s.Topic.Send(fleet...)
	s.OK("replay")

	metrics, api := s.FreeAddress(), s.FreeAddress()
	projector := s.Project("--listen", metrics)
	server := s.Start("serve", "--listen", api, "--center", "oslo")
	p := startPrometheus(t, s, metrics, api)

	// A rate needs work between two scrapes.
	s.Eventually("both targets are scraped", func() error { return p.hasData(`sum(up) == 2`) })
	s.Topic.Send(s.Traffic.Depart(fleet[0], harness.Ports[0], time.Hour))
	s.CatchUp()
	s.AwaitStatus(api, "/v1/centers/oslo/vessels", http.StatusOK)
	p.awaitPanels(readDashboard(t))
	p.awaitFiring()

	// A producer goes wrong in every way that has an alert.
	tooEarly := s.Traffic.After(fleet[0], model.Deleted)
	tooEarly.Time = fleet[0].Time.Add(-time.Minute)
	mistakes := []model.Event{tooEarly}
	for _, created := range fleet[1:31] {
		reveal := s.Traffic.After(created, model.VisibilityChanged)
		reveal.Visibility = model.Public
		mistakes = append(mistakes, reveal)
	}
	for _, created := range fleet[31:] {
		mistakes = append(mistakes, s.Traffic.After(created, model.Deleted))
	}
	s.Topic.Send(mistakes...)
	s.Topic.Producer().SendRaw(&kgo.Record{Value: []byte("garbage")})
	ofKeyspace := func(alert string) string { return alert + " " + s.Keyspace }
	lasting := []string{
		ofKeyspace("ProjectorOverruled"), ofKeyspace("ProjectorMassDeletion"), ofKeyspace("ProjectorMassReveal"),
	}
	p.awaitFiring(append(lasting, ofKeyspace("ProjectorDeadLetters"))...)

	// ProjectorAbsent names only a keyspace that had a projector at the turn of a minute.
	s.Eventually("a minute turns", func() error { return p.hasData(`last_over_time(projector_info[1d:1m])`) })
	projector.Terminate()
	lasting = append(lasting, ofKeyspace("ProjectorAbsent"))
	p.awaitFiring(lasting...)

	server.Terminate()
	p.awaitFiring(append(lasting, "ProjectorServeDown ")...)

	if log := p.process.Log(); strings.Contains(log, "Evaluating rule failed") {
		t.Errorf("a rule could not be evaluated:\n%s", log)
	}
}

type prometheus struct {
	site    *harness.Site
	address string
	process *harness.Process
}

// startPrometheus scrapes a projector and a server. Its rules are those of deploy, with only the waits shortened.
func startPrometheus(t *testing.T, s *harness.Site, projector, server string) prometheus {
	t.Helper()
	rules, err := os.ReadFile("../../deploy/prometheus/alerts.yaml")
	if err != nil {
		t.Fatal(err)
	}
	dir, address := t.TempDir(), s.FreeAddress()
	shortened := regexp.MustCompile(`(?m)^( +for:) \w+$`).ReplaceAllString(string(rules), "$1 2s")
	writeWithMode(t, filepath.Join(dir, "alerts.yaml"), shortened, 0o600)
	config := filepath.Join(dir, "prometheus.yaml")
	writeWithMode(t, config, fmt.Sprintf(`
global: {scrape_interval: 2s, evaluation_interval: 2s}
rule_files: [alerts.yaml]
scrape_configs:
  - {job_name: projector, static_configs: [{targets: [%q]}]}
  - {job_name: serve, static_configs: [{targets: [%q]}]}
`, projector, server), 0o600)

	process := s.Exec("prometheus", "--config.file", config, "--web.listen-address", address,
		"--storage.tsdb.path", filepath.Join(dir, "data"))
	process.Await(func() bool {
		status, _, _ := harness.Get(address, "/-/ready")
		return status == http.StatusOK
	})
	return prometheus{s, address, process}
}

type sample struct {
	Metric map[string]string
	Value  [2]json.RawMessage // the time, and the number as a string
}

// query returns the samples that are numbers.
func (p prometheus) query(expression string) ([]sample, error) {
	status, body, err := harness.Get(p.address, "/api/v1/query?query="+url.QueryEscape(expression))
	if err != nil {
		return nil, err
	}
	if status != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", expression, body)
	}
	var answer struct{ Data struct{ Result []sample } }
	err = json.Unmarshal([]byte(body), &answer)
	return slices.DeleteFunc(answer.Data.Result, func(s sample) bool { return string(s.Value[1]) == `"NaN"` }), err
}

func (p prometheus) hasData(expression string) error {
	samples, err := p.query(expression)
	if err == nil && len(samples) == 0 {
		return fmt.Errorf("no data from %s", expression)
	}
	return err
}

// awaitFiring waits until just these alerts fire. Each is given as its name, a space, and its keyspace.
func (p prometheus) awaitFiring(alerts ...string) {
	want := slices.Sorted(slices.Values(alerts))
	p.site.Eventually(fmt.Sprintf("the alerts that fire are %q", want), func() error {
		samples, err := p.query(`ALERTS{alertstate="firing"}`)
		var got []string
		for _, s := range samples {
			got = append(got, s.Metric["alertname"]+" "+s.Metric["keyspace"])
		}
		slices.Sort(got)
		if err == nil && !slices.Equal(got, want) {
			return fmt.Errorf("they are %q", got)
		}
		return err
	})
}

type dashboard struct {
	Templating struct {
		List []struct{ Name, Type, Query string }
	}
	Panels []struct {
		Title   string
		Targets []struct{ Expr string }
	}
}

func readDashboard(t *testing.T) (d dashboard) {
	t.Helper()
	file, err := os.ReadFile("../../deploy/grafana/dashboard.json")
	if err == nil {
		err = json.Unmarshal(file, &d)
	}
	if err != nil || len(d.Panels) == 0 {
		t.Fatalf("the dashboard has %d panels: %v", len(d.Panels), err)
	}
	return d
}

var labelValues = regexp.MustCompile(`^label_values\((.+), (\w+)\)$`)

// awaitPanels fills in the dashboard's variables as Grafana would, and waits until every query has data.
func (p prometheus) awaitPanels(d dashboard) {
	variables := map[string]string{"__rate_interval": "5m"}
	expand := func(text string) string { return os.Expand(text, func(name string) string { return variables[name] }) }
	for _, variable := range d.Templating.List {
		if variable.Type != "query" {
			continue
		}
		parts := labelValues.FindStringSubmatch(variable.Query)
		p.site.Eventually("$"+variable.Name+" has a value", func() error {
			samples, err := p.query(expand(parts[1]))
			if len(samples) != 1 {
				return errors.Join(err, fmt.Errorf("%s has %d series", variable.Query, len(samples)))
			}
			variables[variable.Name] = samples[0].Metric[parts[2]]
			return nil
		})
	}
	for _, panel := range d.Panels {
		for _, target := range panel.Targets {
			p.site.Eventually(fmt.Sprintf("panel %q has data", panel.Title), func() error {
				return p.hasData(expand(target.Expr))
			})
		}
	}
}
