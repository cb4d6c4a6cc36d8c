package integration_test

import (
	"encoding/csv"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
)

func TestQueryCommands(t *testing.T) {
	s := harness.New(t).Create(1)
	essen, secret := s.Traffic.Cargo("Maersk Essen", model.Public), s.Traffic.Cargo("Maersk Secret", model.Public)
	s.Topic.Send(essen, secret, s.Traffic.Hide(secret), s.Traffic.Depart(essen, "FRLEH", time.Second))
	s.Feed(`{"specversion":"1.0","id":"1","source":"/test","type":"vessel.created","subject":"`+essen.Vessel.String()+`","time":"`+time.Now().Format(time.RFC3339Nano)+
		`","data":{"name":"Maersk Essen","category":"cargo","creation_center":"oslo","visibility":"all_centers",`+
		`"attributes":{"imo":"9456783","flag":"=DK","note":"a;@b,\"c\""}}}`, "publish", "-").Exits(0)
	for range 60 {
		s.Topic.Send(s.Traffic.Cargo("Tug", model.Public))
	}
	s.OK("replay")

	type vessel struct {
		Name       string
		Attributes map[string]string
	}
	query := func(args string) harness.Result { return s.OK(strings.Fields("query " + args)...) }
	tomorrow := time.Now().UTC().AddDate(0, 0, 1).Format(time.DateOnly)
	for args, want := range map[string]int{
		"search essen mearsk --center brest": 1, "search maersk --center brest": 1, "search maersk --unrestricted": 2,
		"search --center brest --attribute imo=9456783 --port frleh --category cargo --creation-center oslo": 1,
		"search --center brest": 50, "search --center brest --limit 100": 61, "search --center brest --offset 59": 2,
		"search --center brest --offset 99": 0, "name maersk --unrestricted": 2, "name maersk --center brest": 1,
		"category cargo --unrestricted": 62, "departures FRLEH --center brest --since " + tomorrow: 0,
		"departures FRLEH --unrestricted --until " + time.Now().UTC().Format(time.DateOnly): 1,
	} {
		if got := harness.Lines[vessel](query(args + " --output json")); len(got) != want {
			t.Errorf("query %s: %d vessels, want %d", args, len(got), want)
		}
	}
	query("search --center brest").Notes("50 of the 61", "warning: no projector")
	s.OK("stats").Notes("warning: no projector")
	if got := harness.Object[struct{ Total int }](query("search --unrestricted --count --output json")); got.Total != 62 {
		t.Errorf("the count is %d", got.Total)
	}
	s.Run("query", "search", "--center", "brest", "--max-vessels", "10").Exits(2).Says("--max-vessels", "--indexing tables")
	s.Run("query", "list", "--center", "brest", "--show", "name").Exits(2).Says("--show")

	const one = "search 9456783 --center brest"
	query(one).Says("IMO", "9456783")
	if got := harness.Object[vessel](query(one + " --output json")); got.Attributes["flag"] != "=DK" {
		t.Errorf("JSON has %+v", got)
	}
	rows, err := csv.NewReader(strings.NewReader(query(one + " --output csv --show FLAG --show =x").Stdout)).ReadAll()
	if err != nil || !slices.Equal(rows[0][7:], []string{"attributes", "flag", "'=x"}) ||
		!slices.Equal(rows[1][7:], []string{`{"flag":"=DK","imo":"9456783","note":"a;'@b,\"c\""}`, "'=DK", ""}) {
		t.Errorf("CSV has %q, %v", rows, err)
	}

	export := s.OK("query", "list", "--unrestricted", "--output", "csv").Stdout
	other := s.Sibling()
	other.Topic = s.NewTopic()
	other.Create(1).Project()
	other.Feed(export, "import", "vessels", "--wait", "-").Exits(0)
	get := []string{"query", "get", essen.Vessel.String(), "--center", "brest", "--output", "json"}
	if got, want := harness.Object[vessel](other.OK(get...)), harness.Object[vessel](s.OK(get...)); !maps.Equal(got.Attributes, want.Attributes) {
		t.Errorf("an export was imported as %+v, not %+v", got, want)
	}

	s.Project()
	s.Feed(query(one+" --output csv").Stdout, "hide", "-").Exits(0)
	s.Run(get...).Exits(1)
	s.Eventually("the warning ends", func() error {
		if warning := query("list --center oslo --limit 1").Stderr; warning != "" {
			return errors.New(warning)
		}
		return nil
	})
}
