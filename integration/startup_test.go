package integration_test

import (
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
)

const startLimit = 15 * time.Second

func TestMissingTopicOrKeyspaceIsNamedAndNotCreated(t *testing.T) {
	s := harness.New(t).Create(1)
	event := s.Traffic.Cargo("Belle", model.Public)
	quietRun := []string{"run", "--log-level", "warn"}

	noTopic := *s
	noTopic.Topic = s.NewTopic()
	for _, command := range [][]string{quietRun, {"replay"}, {"verify"}, {"status"}, {"publish", "-"}} {
		noTopic.Feed(harness.JSONLines(event), command...).Exits(2).OneLine().Says(noTopic.Topic.Name, "create-topic").Within(startLimit)
	}
	if noTopic.Topic.Exists() {
		t.Error("a command created the topic")
	}

	noKeyspace := s.Sibling()
	for _, command := range [][]string{
		quietRun, {"replay"}, {"verify"}, {"status"}, {"dead-letters", "list"},
		{"query", "list", "--center", "oslo"}, {"inspect", event.Vessel.String()},
	} {
		noKeyspace.Run(command...).Exits(2).OneLine().Says(noKeyspace.Keyspace, "projector migrate").Within(startLimit)
	}
	if noKeyspace.KeyspaceExists() {
		t.Error("a command created the keyspace")
	}

	s.CQL(`UPDATE %s.keyspace_record SET format = 3 WHERE singleton = true`)
	for _, command := range [][]string{quietRun, {"replay"}, {"verify"}, {"migrate"}, {"query", "list", "--center", "oslo"}} {
		s.Run(command...).Exits(2).OneLine().Says("format 3", "upgrade")
	}
}

func TestUnreachableServers(t *testing.T) {
	s := harness.New(t).Create(1)
	dead := s.FreeAddress()
	noKafka, noCassandra := *s, *s
	noKafka.Brokers, noCassandra.Hosts = []string{dead}, []string{dead}
	waiting := []*harness.Process{noKafka.Project(), noCassandra.Project()}

	file := harness.JSONLines(s.Traffic.Cargo("Belle", model.Public))
	for _, command := range [][]string{{"create-topic"}, {"publish", "-"}, {"replay"}, {"verify"}, {"status"}} {
		noKafka.Feed(file, command...).Exits(2).OneLine().Says("Kafka", dead).Within(startLimit)
	}
	for _, command := range [][]string{{"migrate"}, {"query", "list", "--center", "oslo"}, {"replay"}, {"verify"}, {"dead-letters", "list"}} {
		noCassandra.Run(command...).Exits(2).OneLine().Says("Cassandra", dead).Within(startLimit)
	}

	// A command connects only to what it needs.
	noKafka.OK("query", "list", "--center", "oslo")
	noCassandra.Feed(file, "publish", "-").Exits(0)

	// Only run waits, and says for what.
	for _, projector := range waiting {
		projector.AwaitLog(dead)
		projector.AwaitLog("refused")
		projector.Terminate()
	}
}

func TestSettingsComeFromTheEnvironment(t *testing.T) {
	s := harness.New(t)
	s.Env = []string{"PROJECTOR_PARTITIONS=3"}
	s.OK("create-topic")
	if got := len(s.Topic.Ends()); got != 3 {
		t.Errorf("the topic has %d partitions, want 3", got)
	}
}

func TestCommandsUseTheKeyspacesOwnTopic(t *testing.T) {
	s := harness.New(t).Create(1)
	s.Topic.Send(s.Traffic.Fleet(3)...)
	s.OK("replay")
	built := s.Sibling()
	bare, next := *s, *built
	bare.Topic, next.Topic = nil, nil
	for _, command := range []string{"status", "verify", "replay", "create-topic"} {
		bare.OK(command)
	}
	bare.OK("rebuild", next.Keyspace)
	next.Project().AwaitLog(s.Topic.Name)
	awaitProjector(built)
	bare.OK("switch", next.Keyspace)
}
