package integration_test

import (
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
)

const (
	timestampType = "message.timestamp.type"
	timestampLead = "message.timestamp.after.max.ms"
)

func wantClocksRefused(r harness.Result) {
	r.Exits(2).Says("create-topic --adopt", "--trust-producer-clocks")
}

func TestUnboundedTimestampsAreRefusedUntilAdopted(t *testing.T) {
	s := harness.New(t)
	s.Topic.Create(2, map[string]string{timestampType: "CreateTime", "retention.ms": "86400000"})
	s.Migrate()
	s.Topic.Send(s.Traffic.Fleet(20)...)
	for _, command := range []string{"replay", "run"} {
		wantClocksRefused(s.Run(command))
	}
	s.Run("create-topic").Exits(2).Says("--adopt")

	s.OK("replay", "--trust-producer-clocks")
	s.Check()
	trusting := s.Project("--trust-producer-clocks")
	s.Topic.Send(s.Traffic.Fleet(5)...)
	s.Converge()
	trusting.Terminate()

	s.OK("create-topic", "--adopt")
	if got := s.Topic.Settings(); got[timestampType] != "LogAppendTime" || got["retention.ms"] != "-1" || len(s.Topic.Ends()) != 2 {
		t.Errorf("the adopted topic has %d partitions and the settings %v", len(s.Topic.Ends()), got)
	}
	projector := s.Start("run")
	s.Topic.Send(s.Traffic.Fleet(5)...)
	s.Converge()

	s.Topic.Configure(timestampType, "CreateTime")
	wantClocksRefused(projector.Wait())
}

func TestTimestampsMayLeadByFiveMinutes(t *testing.T) {
	s := harness.New(t)
	s.Topic.Create(1, map[string]string{timestampType: "CreateTime", timestampLead: "300000"})
	s.Migrate()
	s.Topic.Send(s.Traffic.Fleet(20)...)
	s.OK("create-topic")
	s.OK("replay")
	s.Check()

	s.Topic.Configure(timestampLead, "300001")
	wantClocksRefused(s.Run("replay"))
}

// The wrong clock here is the revealer's.
func TestAnOverruledHideIsLoggedWithBothEvents(t *testing.T) {
	s := harness.New(t).Create(1)
	created := s.Traffic.Cargo("Belle", model.Restricted)
	hide, reveal := s.Traffic.Hide(created), s.Traffic.Hide(created)
	reveal.Visibility, reveal.Time = model.Public, time.Now().UTC().Add(4*time.Minute).Truncate(time.Microsecond)
	s.Topic.Send(created, reveal, hide)
	projector := s.Project()
	projector.AwaitLog(created.Vessel.String())
	projector.Terminate()

	logged := projector.Wait().Notes(hide.Time.Format(time.RFC3339Nano), "offset=2", reveal.Time.Format(time.RFC3339Nano), "offset=1")
	logged.Notes("the winner is dated in the future")
}
