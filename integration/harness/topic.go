package harness

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/kafka"
)

// Topic is a Kafka topic, and the valid events that the harness has committed to it.
type Topic struct {
	Name string

	site     *Site
	producer *Producer

	mu      sync.Mutex
	records []model.Record
}

// NewTopic names a topic that does not exist yet.
func (s *Site) NewTopic() *Topic { return &Topic{Name: uniqueName(), site: s} }

// Records returns the committed events with their places.
func (t *Topic) Records() []model.Record {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.records)
}

// Expect adds records that reached the tables by another way than a [Producer].
func (t *Topic) Expect(records ...model.Record) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.records = append(t.records, records...)
}

// Producer returns the topic's plain producer.
func (t *Topic) Producer() *Producer {
	t.site.t.Helper()
	if t.producer == nil {
		t.producer = t.NewProducer()
	}
	return t.producer
}

// Send commits events, unkeyed and each to any partition.
func (t *Topic) Send(events ...model.Event) {
	t.site.t.Helper()
	t.Producer().Send(events...)
}

// Admin returns a client for what an operator does with Kafka's own tools.
func (t *Topic) Admin() *kadm.Client {
	t.site.t.Helper()
	return kadm.NewClient(t.Producer().client)
}

// Client returns a new one of the product's own, which ends with the test.
func (t *Topic) Client() *kafka.Client {
	t.site.t.Helper()
	client, err := kafka.New(kafka.Config{Brokers: t.site.Brokers, Topic: t.Name})
	t.site.must(err)
	t.site.t.Cleanup(client.Close)
	return client
}

// Exists asks the broker.
func (t *Topic) Exists() bool {
	t.site.t.Helper()
	topics, err := t.Admin().ListTopics(t.site.t.Context())
	t.site.must(err)
	return topics.Has(t.Name)
}

// Ends returns each partition's high watermark.
func (t *Topic) Ends() map[int32]int64 {
	t.site.t.Helper()
	ends := map[int32]int64{}
	t.site.Eventually("Kafka lists the topic's ends", func() error {
		clear(ends)
		listed, err := t.Admin().ListEndOffsets(t.site.t.Context(), t.Name)
		listed.Each(func(o kadm.ListedOffset) { ends[o.Partition] = o.Offset })
		return cmp.Or(err, listed.Error())
	})
	return ends
}

// Length returns how many offsets the partitions have used in all.
func (t *Topic) Length() (total int64) {
	t.site.t.Helper()
	for _, end := range t.Ends() {
		total += end
	}
	return total
}

// Create makes the topic with the given settings. The others are Kafka's
// defaults, except that the broker stamps the records.
func (t *Topic) Create(partitions int32, settings map[string]string) {
	t.site.t.Helper()
	configs := map[string]*string{"message.timestamp.type": new("LogAppendTime")}
	for name, value := range settings {
		configs[name] = &value
	}
	_, err := t.Admin().CreateTopic(t.site.t.Context(), partitions, 1, configs, t.Name)
	t.site.must(err)
	t.site.Eventually("the broker serves the topic", func() error {
		if served := len(t.Ends()); served != int(partitions) {
			return fmt.Errorf("%d partitions of %d", served, partitions)
		}
		return nil
	})
}

// Configure changes one of the topic's settings.
func (t *Topic) Configure(name, value string) {
	t.site.t.Helper()
	altered, err := t.Admin().AlterTopicConfigs(t.site.t.Context(), []kadm.AlterConfig{{Name: name, Value: &value}}, t.Name)
	t.site.must(err)
	t.site.must(altered[0].Err)
	t.site.Eventually("the broker has the setting", func() error {
		if got := t.Settings()[name]; got != value {
			return fmt.Errorf("%s is %q", name, got)
		}
		return nil
	})
}

// Settings returns the topic's configuration, defaults included.
func (t *Topic) Settings() map[string]string {
	t.site.t.Helper()
	described, err := t.Admin().DescribeTopicConfigs(t.site.t.Context(), t.Name)
	t.site.must(err)
	t.site.must(described[0].Err)
	settings := map[string]string{}
	for _, c := range described[0].Configs {
		settings[c.Key] = c.MaybeValue()
	}
	return settings
}

// Delete removes the topic. The events sent to it stay in Records.
func (t *Topic) Delete() {
	t.site.t.Helper()
	_, err := t.Admin().DeleteTopic(t.site.t.Context(), t.Name)
	t.site.must(err)
	t.site.Eventually("the topic is gone", func() error {
		t.producer = nil // a client remembers the old topic's id
		if t.Exists() {
			return errors.New("it is still listed")
		}
		return nil
	})
}

// AddPartitions grows the topic, and waits until a running stream has reached
// every partition.
func (t *Topic) AddPartitions(count int) {
	t.site.t.Helper()
	total := len(t.Ends()) + count
	responses, err := t.Admin().CreatePartitions(t.site.t.Context(), count, t.Name)
	t.site.must(cmp.Or(err, responses.Error()))
	t.site.Eventually("the new partitions get traffic", func() error {
		// The controller answers before the broker knows, so one refresh can be too early.
		t.Producer().client.ForceMetadataRefresh()
		used := map[int32]bool{}
		for _, r := range t.Records() {
			used[r.Partition] = true
		}
		if len(used) < total {
			return fmt.Errorf("%d partitions of %d have some", len(used), total)
		}
		return nil
	})
}

// Trim removes a partition's records before offset, as retention would.
func (t *Topic) Trim(partition int32, offset int64) {
	t.site.t.Helper()
	var offsets kadm.Offsets
	offsets.AddOffset(t.Name, partition, offset, -1)
	responses, err := t.Admin().DeleteRecords(t.site.t.Context(), offsets)
	t.site.must(cmp.Or(err, responses.Error()))
}

// Forget drops from Records those that will never be projected.
func (t *Topic) Forget(lost func(model.Record) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.records = slices.DeleteFunc(t.records, lost)
}

// AwaitMembers waits until the group has shared the topic among that many.
func (t *Topic) AwaitMembers(group string, count int) {
	t.site.t.Helper()
	t.site.Eventually("the group has settled", func() error {
		described, err := t.Group(group)
		if err == nil && (len(described.Members) != count || count > 0 && described.State != "Stable") {
			err = fmt.Errorf("it is %s with %d members, not %d", described.State, len(described.Members), count)
		}
		return err
	})
}

// Group describes a consumer group.
func (t *Topic) Group(name string) (kadm.DescribedGroup, error) {
	groups, err := t.Admin().DescribeGroups(t.site.t.Context(), name)
	return groups[name], cmp.Or(err, groups[name].Err)
}
