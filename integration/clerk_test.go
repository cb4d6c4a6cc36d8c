package integration_test

import (
	"strings"
	"testing"

	"github.com/vesselprojector/vessel-projector/integration/harness"
)

func TestAClerkIsToldOfTwinsTyposAndTheWayBack(t *testing.T) {
	s := harness.New(t).Create(1)
	s.Project()
	flags := []string{"--set", "creation_center=oslo", "--set", "visibility=all_centers", "--set", "category=tug", "--wait"}
	importRegister(s, "id,name,Call,MMSI\n1,Ada,LA1,002570001\n2,Bo,,\n",
		append(flags, "--attribute", "callsign=Call", "--attribute", "mmsi=MMSI")...)
	s.Feed("id,name\nla 1,Ada I\n", append([]string{"import", "vessels", "-", "--id-kind", "callsign"}, flags...)...).
		Exits(0).Notes("callsign:LA1 has the same callsign as", `"Ada"`)
	s.OK("set", "imo:2", "--attribute", "mmsi=002570001").Notes("imo:2 has the same mmsi as")
	if twins := harness.Lines[struct{ Kind string }](s.OK("stats", "--twins", "--output", "json")); len(twins) != 4 {
		t.Errorf("the twins are %+v", twins)
	}

	s.OK("rename", "imo:1", "Étoile")
	export := s.OK("query", "list", "--unrestricted", "--show", "mmsi", "--show", "former_names", "--output", "spreadsheet")
	export.Says("\ufeffuuid,", "Étoile", `"=""002570001""",Ada`)
	s.Feed(export.Stdout, "import", "vessels", "-").Exits(0).Notes("0 new, 0 changed, 3 same")

	if said := s.OK("query", "list", "--center", "oslo").Stderr; strings.Contains(said, "hint") {
		t.Errorf("a center with public vessels gets %q", said)
	}
	s.OK("hide", "imo:1").Notes(`"Ada I" of oslo, which goes on showing`, `"Bo"`)
	s.Run("query", "get", "imo:1", "--center", "Oslo").Exits(1).Notes(`"Oslo" has no vessel of its own`)
	s.Start("watch", "--center", "olso").AwaitLog("has no vessel of its own")

	s.Feed(s.OK("stats", "--twins", "--output", "spreadsheet").Stdout, "delete", "-").Exits(0)
	s.Run("hide", "imo:2").Exits(1).Notes("projector undo --source", "--allow revive")
}
