package publish_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/events/publish"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAnEventIsSentOnAsItIs(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.SeedTopics(1, "vessel-events"))
	must(t, err)
	defer cluster.Close()
	if _, err := publish.Open(t.Context(), publish.Config{Brokers: cluster.ListenAddrs(), Topic: "other"}); !errors.Is(err, publish.ErrNoTopic) {
		t.Errorf("a missing topic gave %v", err)
	}
	publisher, err := publish.Open(t.Context(), publish.Config{Brokers: cluster.ListenAddrs()})
	must(t, err)
	defer publisher.Close()

	var event events.Event
	must(t, event.UnmarshalJSON([]byte(`{"specversion":"1.0","id":"81","source":"/centers/oslo","type":"vessel.created","tenant":"north",
		"subject":"0b5e7c1e-8f4a-4f0e-9d57-3c1f6f0a2b11","time":"2026-03-01T08:00:00Z",
		"data":{"name":"Belle","category":"cargo","creation_center":"oslo","attributes":{"imo":"9074729"},"owner":{"id":7}}}`)))
	receipts, err := publisher.Publish(t.Context(), event)
	must(t, err)

	consumer, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.ConsumeTopics("vessel-events"))
	must(t, err)
	defer consumer.Close()
	fetches := consumer.PollFetches(t.Context())
	must(t, fetches.Err())
	record := fetches.Records()[0]
	for _, part := range []string{`"tenant":"north"`, `"attributes":{"imo":"9074729"}`, `"owner":{"id":7}`} {
		if !bytes.Contains(record.Value, []byte(part)) {
			t.Errorf("%s lacks %s", record.Value, part)
		}
	}
	if want := (events.Receipt{Topic: "vessel-events", Recorded: record.Timestamp.UnixMilli()}); receipts[0] != want {
		t.Errorf("got %#v, want %#v", receipts[0], want)
	}
}
