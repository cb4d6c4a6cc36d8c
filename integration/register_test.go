package integration_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/events/publish"
	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/query"
	"github.com/vesselprojector/vessel-projector/register"
)

const registerFile = "id,name,category,visibility\n1,Ada,cargo,all_centers\n2,Bo,tug,all_centers\n3,Cy,cargo,\n"

func importRegister(s *harness.Site, file string, flags ...string) harness.Result {
	args := []string{"import", "vessels", "-", "--id-kind", "imo", "--output", "json"}
	return s.Feed(file, slices.Concat(args, flags)...).Exits(0)
}

func newRegister(t *testing.T) *harness.Site {
	t.Helper()
	s := harness.New(t).Create(3)
	s.Project()
	importRegister(s, registerFile, "--set", "creation_center=oslo", "--wait").Notes("2 all_centers, 1 not given", `center "oslo" is new`, "3 new", "2 cargo, 1 tug")
	return s
}

// checkRegister takes each vessel as its columns from the name to the last departure.
func checkRegister(t *testing.T, s *harness.Site, want ...string) {
	t.Helper()
	var got []string
	for _, line := range strings.Fields(s.OK("query", "list", "--unrestricted", "--output", "csv").Stdout)[1:] {
		got = append(got, strings.TrimRight(strings.Join(strings.Split(line, ",")[1:7], ","), ","))
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAKeeperChangesVesselsAndSeesWhoDid(t *testing.T) {
	s := newRegister(t)
	s.OK("hide", "imo:1", "--source", "kari").Says("Ada", "creation_center_only", "in_effect")
	s.Run("query", "get", "imo:1", "--center", "bergen").Exits(1)
	s.OK("inspect", "IMO: 1").Says("hidden")
	s.Feed("\xff\xfe3\x00\r\x00\n\x00", "reveal", "-", "--id-kind", "imo").Exits(0) // as PowerShell saves it
	s.OK("rename", "imo:1", "Alma").Says("creation_center_only")
	s.OK("rename", "imo:3", "Cora", "--source", "Kari Nordmann")
	s.OK("history", "imo:3").Says("Kari Nordmann")
	s.OK("delete", "imo:2", "imo:2").Says("Bo")

	length := s.Topic.Length()
	importRegister(s, registerFile, "--set", "creation_center=oslo").Says(`"left":3`).Notes(`left: imo:1 "Alma"`, "--allow overwrite", "--allow revive")
	s.OK("delete", "imo:1", "--dry-run").Says("Alma", "oslo", "planned")
	s.Run("hide", "imo:3", "imo:4").Exits(1).Notes("imo:4", "no such vessel", "nothing was published")
	s.Run("rename", "imo:2", "Bea").Exits(1).Notes("it was deleted")
	s.Feed("imo:3\n3\n", "delete", "-").Exits(2).Notes("stdin:2")
	s.Feed("\n", "delete", "-").Exits(2).Notes("no ids")
	s.Run("history", "imo:4").Exits(1)
	if s.Topic.Length() != length {
		t.Error("a refused command published an event")
	}
	s.CatchUp()
	checkRegister(t, s, "Alma,cargo,creation_center_only,oslo", "Cora,cargo,all_centers,oslo")
	s.OK("stats", "--output", "csv").Says("total,,2\ncenter,oslo,2\nvisibility,all_centers,1\nvisibility,creation_center_only,1\ncategory,cargo,2\n")

	type entry struct {
		Type, Source, Receipt, Note string
		Data                        struct{ Name string }
		InEffect                    bool `json:"in_effect"`
	}
	history := harness.Lines[entry](s.OK("history", "imo:1", "--output", "json"))
	if len(history) != 3 || history[0].InEffect || !strings.HasSuffix(history[0].Source, "stdin") || !history[1].InEffect || history[1].Data.Name != "Alma" ||
		!history[2].InEffect || history[2].Type != model.VisibilityChanged || history[2].Source != "kari" {
		t.Fatalf("got %+v", history)
	}
	last, err := events.ParseReceipt(history[1].Receipt)
	if err != nil {
		t.Fatal(err)
	}
	s.Topic.Trim(int32(last.Partition), last.Offset+1)
	s.OK("history", "imo:1").Notes("retention has cut").Says("Alma", "gone from the topic")
}

func TestAChangeSeesWhatIsNotProjectedYet(t *testing.T) {
	s := harness.New(t).Create(3)
	created := s.Traffic.Cargo("Ada", model.Restricted)
	reveal := s.Traffic.After(created, model.VisibilityChanged)
	reveal.Visibility, reveal.Time = model.Public, time.Now().Add(4*time.Minute).Truncate(time.Second)
	s.Topic.Send(created, reveal)
	id := created.Vessel.String()

	s.Run("rename", id, "Bo", "--timeout", "1ms").Exits(2).Notes("were published")
	s.OK("history", id).Says("not projected yet")
	hide := s.Start("hide", id)
	hide.AwaitLog("no projector is running")
	s.Project()
	hide.Wait().Exits(0).Says("Bo", "creation_center_only", "in_effect")
}

func TestAnImportShowsItsDifferenceAndCorrectsDepartures(t *testing.T) {
	s := newRegister(t)
	length := s.Topic.Length()
	importRegister(s, "id,name,category,visibility,creation_center\n"+
		"1,Ada,cargo,all_centers,oslo\n2,Bo,tug,,bergen\n3,Cora,cargo,,oslo\n4,Di,tug,,oslo\n", "--diff").
		Says(`{"action":"refused","id":"imo:2","name":"Bo"`, `{"action":"changed","id":"imo:3"`).Notes("1 new, 1 changed, 1 same, 1 refused", "--allow move")
	if s.Topic.Length() != length {
		t.Error("--diff published an event")
	}

	departures := func(rows string, flags ...string) harness.Result {
		args := []string{"import", "departures", "-", "--id-kind", "imo", "--zone", "UTC", "--wait"}
		return s.Feed("id,port,departed_at\n"+rows, slices.Concat(args, flags)...)
	}
	const wrong, right = "2025-12-01T08:00:00Z", "2025-01-12T08:00:00Z"
	departures(fmt.Sprintf("1,A,%s\n3,A,%[1]s\n1,B,%s\n", wrong, right)).Exits(0).Notes("2 in effect")
	s.OK("stats", "--output", "csv").Says("port,A,2\n")
	departures("1,B,"+right+"\n").Exits(0).Notes("it has a later departure", "--correct")
	departures("1,B,"+right+"\n1,C,2025-01-01\n3,,\n", "--correct").Exits(0).Notes("2 in effect")
	checkRegister(t, s, "Ada,cargo,all_centers,oslo,B,"+right, "Bo,tug,all_centers,oslo", "Cy,cargo,creation_center_only,oslo")
}

func TestADiffNamesEveryVesselThatWouldMove(t *testing.T) {
	s := harness.New(t).Create(1)
	const vessels = 25
	file := "id,name,category\n"
	for i := range vessels {
		file += fmt.Sprintf("%d,Ada,tug\n", i+1)
	}
	importRegister(s, file, "--set", "creation_center=oslo")
	diff := importRegister(s, file, "--set", "creation_center=bergen", "--diff")
	if named := strings.Count(diff.Stdout, "needs --allow move"); named != vessels {
		t.Errorf("it named %d of %d", named, vessels)
	}
}

func TestAMistakenImportPublishesNothing(t *testing.T) {
	s := newRegister(t)
	length := s.Topic.Length()
	mistake := func(file string, flags ...string) harness.Result {
		return s.Feed(file, slices.Concat([]string{"import", "vessels", "-"}, flags)...).Exits(1).Notes("nothing was published")
	}
	allPublic := strings.Replace(registerFile, "Cy,cargo,", "Cy,cargo,all_centers", 1)
	mistake(allPublic, "--id-kind", "imo", "--set", "creation_center=oslo").Notes(`refused: imo:3 "Cy"`, "--allow reveal")
	mistake(registerFile, "--id-kind", "imo", "--set", "creation_center=Oslo").Notes("--allow move", `"Oslo" is new, and is not the center "oslo"`)
	mistake(allPublic, "--id-kind", "hull", "--set", "creation_center=oslo").Notes(`refused: hull:3 "Cy"`, "hidden vessel")
	importRegister(s, registerFile, "--set", "creation_center=oslo", "--wait").Says(`"events":0`, `"same":3`, `"in_effect":3`)
	if s.Topic.Length() != length {
		t.Error("an event was published")
	}
}

func TestWhatIsPrintedCanBeFedBack(t *testing.T) {
	s := newRegister(t)
	s.OK("set", "imo:1", "--attribute", "Flag=-NA", "--attribute", "owner=A, \"B\"", "--category", "Ferry")
	list := func() string {
		lines := strings.Split(s.OK("query", "list", "--unrestricted", "--output", "csv", "--show", "flag").Stdout, "\n")
		slices.Sort(lines[1:])
		return strings.Join(lines, "\n")
	}
	export := list()
	s.Feed(export, "import", "vessels", "-").Exits(0).Notes("0 new, 0 changed, 3 same")

	plan := s.Feed("id,name,category\n2,Bea,tug\n", "import", "vessels", "-", "--id-kind", "imo", "--set", "creation_center=oslo", "--diff", "--output", "csv")
	s.Feed(plan.Exits(0).Stdout, "delete", "-").Exits(0)
	checkRegister(t, s, "Bo,tug,all_centers,oslo")
	s.Feed(export, "import", "vessels", "-", "--allow", "revive", "--wait").Exits(0)
	if got := list(); got != export {
		t.Errorf("after the revival:\n%s\nwant:\n%s", got, export)
	}

	s.Feed(export, "hide", "-").Exits(0)
	s.OK("stats", "--output", "csv").Says("visibility,creation_center_only,3")
}

func TestOnlyAFileThatIsAllowedToUndoesAnImportsRestriction(t *testing.T) {
	s := newRegister(t)
	const restricting = "id,name,category,visibility\n1,Ada,cargo,creation_center_only\n2,,tug,creation_center_only\n"
	importRegister(s, restricting, "--set", "creation_center=oslo", "--skip-bad-rows", "--wait").Says(`"in_effect":2`)
	checkRegister(t, s, "Ada,cargo,creation_center_only,oslo", "Bo,tug,creation_center_only,oslo", "Cy,cargo,creation_center_only,oslo")
	s.OK("hide", "imo:2")
	importRegister(s, registerFile, "--set", "creation_center=oslo", "--allow", "reveal", "--wait").Notes(`left: imo:2 "Bo"`)
	checkRegister(t, s, "Ada,cargo,all_centers,oslo", "Bo,tug,creation_center_only,oslo", "Cy,cargo,creation_center_only,oslo")
}

func TestAServiceChangesVesselsAsTheCommandsDo(t *testing.T) {
	s, ctx := newRegister(t), t.Context()
	db := s.Reader()
	r, err := register.Open(ctx, db, register.Config{Source: "/portal", Kafka: publish.Config{Brokers: s.Brokers}})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	ada, _ := events.VesselID("imo", "1")
	bo, _ := events.VesselID("imo", "2")
	if v, err := r.Hide(ctx, ada); err != nil || v.VisibleTo("bergen") {
		t.Errorf("a hide gave %+v, %v", v, err)
	}
	if v, err := r.Rename(ctx, ada, "Alma"); err != nil || v.Name != "Alma" {
		t.Errorf("a rename gave %+v, %v", v, err)
	}
	s.OK("delete", "imo:2")
	if _, err := r.Set(ctx, bo, register.Fields{Category: "ferry"}); !errors.Is(err, query.ErrNotFound) {
		t.Errorf("setting a deleted vessel gave %v", err)
	}
	checkRegister(t, s, "Alma,cargo,creation_center_only,oslo", "Cy,cargo,creation_center_only,oslo")
	s.OK("history", "imo:1").Says("/portal")
}
