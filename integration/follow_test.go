package integration_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
)

func TestCommandsFollowASwitch(t *testing.T) {
	blue := harness.New(t).Create(1)
	vessel := blue.Traffic.Cargo("Belle", model.Public)
	id := vessel.Vessel.String()
	blue.Topic.Send(vessel)
	blue.OK("replay")
	green, _ := blue.Rebuild()
	blue.OK("switch", green.Keyspace)

	// Only green gets a hide, a dead letter and a stray row.
	blue.Feed(harness.JSONLines(blue.Traffic.Hide(vessel)), "publish", "--wait", "-").Exits(0).Notes(green.Keyspace)
	blue.Topic.Producer().SendRaw(&kgo.Record{Value: []byte("garbage")})
	green.CatchUp()
	green.CQL(`INSERT INTO %s.vessels (scope, uuid, name) VALUES ('_ALL', ?, 'Belle')`, id)

	type answer struct {
		code int
		says string
	}
	for _, c := range []struct {
		command         string
		followed, named answer
	}{
		{"verify", answer{1, "stray"}, answer{0, " 0 wrong"}},
		{"inspect " + id, answer{0, "hidden"}, answer{0, "public"}},
		{"status", answer{0, green.Keyspace}, answer{1, "no projector"}},
		{"dead-letters show 0 2", answer{0, "garbage"}, answer{1, ""}},
		{"dead-letters dismiss 0 2", answer{0, ""}, answer{1, ""}},
		{"query get " + id + " --center le-havre", answer{1, ""}, answer{0, "Belle"}},
	} {
		args := strings.Fields(c.command)
		blue.Run(args...).Exits(c.followed.code).Says(c.followed.says).Notes(green.Keyspace)
		blue.Run(append(args, "--no-follow")...).Exits(c.named.code).Says(c.named.says)
	}
	if followed, named := blue.DeadLetters("--all"), blue.DeadLetters("--all", "--no-follow"); len(followed) != 1 || len(named) != 0 {
		t.Errorf("the dead letters are %+v, and with --no-follow %+v", followed, named)
	}
	blue.OK("verify", "--repair")
	green.OK("verify")

	// A new topic cannot tell of the hide that blue has missed.
	third := blue.Sibling()
	third.Topic = blue.NewTopic()
	third.Create(1)
	third.Run("replay", "--from-keyspace", blue.Keyspace, "--new-topic").Exits(2).Says(green.Keyspace, "--no-follow")
	third.OK("replay", "--from-keyspace", blue.Keyspace, "--new-topic", "--no-follow")
	third.Get("le-havre", vessel.Vessel).Exits(0)
}
