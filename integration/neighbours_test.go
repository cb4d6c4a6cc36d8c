package integration_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cloudevents/sdk-go/v2/binding/format"
	cloudevents "github.com/cloudevents/sdk-go/v2/event"
	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/otel/propagation"
	otlp "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/events/publish"
	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
)

func traceParent(n int) string { return fmt.Sprintf("00-%032x-%016x-01", n, n) }

// tracedLines gives each of that many events a trace of its own, numbered from 1.
func tracedLines(s *harness.Site, count int) string {
	var lines strings.Builder
	for n := 1; n <= count; n++ {
		line := harness.JSONLines(s.Traffic.Cargo("Belle", model.Public))
		fmt.Fprintf(&lines, `{"traceparent":%q,"attempt":2,%s`, traceParent(n), line[1:])
	}
	return lines.String()
}

func TestTheCloudEventsSDKReadsWhatIsPublished(t *testing.T) {
	s := harness.New(t)
	s.Create(1)
	s.Feed(tracedLines(s, 1), "publish", "-").Exits(0)
	s.Feed("id,name,category,creation_center\n"+uuid.NewString()+",Belle,cargo,oslo\n", "import", "vessels", "-").Exits(0)

	publisher, err := publish.Open(t.Context(), publish.Config{Brokers: s.Brokers, Topic: s.Topic.Name})
	if err != nil {
		t.Fatal(err)
	}
	defer publisher.Close()
	ctx := propagation.TraceContext{}.Extract(t.Context(), propagation.MapCarrier{"traceparent": traceParent(2), "tracestate": "a=b"})
	plain := events.Event{ID: "1", Source: "Le Havre: 100%", Subject: uuid.New(), Time: time.Now(), Data: events.Deleted{}}
	own := plain
	own.Extensions = own.Extensions.With("traceparent", traceParent(3))
	if _, err := publisher.Publish(ctx, plain, own); err != nil {
		t.Fatal(err)
	}

	want := []map[string]any{
		{"traceparent": traceParent(1), "attempt": int32(2)}, nil,
		{"traceparent": traceParent(2), "tracestate": "a=b"}, {"traceparent": traceParent(3)},
	}
	consumer, err := kgo.NewClient(kgo.SeedBrokers(s.Brokers...), kgo.ConsumeTopics(s.Topic.Name))
	if err != nil {
		t.Fatal(err)
	}
	defer consumer.Close()
	var got []map[string]any
	for len(got) < len(want) {
		fetches := consumer.PollFetches(t.Context())
		if err := fetches.Err(); err != nil {
			t.Fatal(err)
		}
		fetches.EachRecord(func(r *kgo.Record) { got = append(got, readWithSDK(t, r).Extensions()) })
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// readWithSDK follows the Kafka binding: only its content type makes a record structured.
func readWithSDK(t *testing.T, r *kgo.Record) (e cloudevents.Event) {
	t.Helper()
	i := slices.IndexFunc(r.Headers, func(h kgo.RecordHeader) bool { return h.Key == "content-type" })
	if i < 0 {
		t.Fatalf("offset %d has no content type", r.Offset)
	}
	if err := format.Unmarshal(string(r.Headers[i].Value), r.Value, &e); err != nil {
		t.Fatal(err)
	}
	if err := e.Validate(); err != nil || e.Subject() != string(r.Key) {
		t.Fatalf("%s: %v", r.Value, err)
	}
	return e
}

// collector keeps each span as its name and the traces that it links to.
type collector struct {
	otlp.UnimplementedTraceServiceServer
	mu    sync.Mutex
	spans [][]string
}

func (c *collector) Export(_ context.Context, request *otlp.ExportTraceServiceRequest) (*otlp.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, resource := range request.ResourceSpans {
		for _, span := range resource.ScopeSpans[0].Spans {
			kept := []string{span.Name}
			for _, link := range span.Links {
				kept = append(kept, fmt.Sprintf("00-%x-%x-01", link.TraceId, link.SpanId))
			}
			c.spans = append(c.spans, kept)
		}
	}
	return &otlp.ExportTraceServiceResponse{}, nil
}

func (c *collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request otlp.ExportTraceServiceRequest
	body, err := io.ReadAll(r.Body)
	if err == nil {
		err = proto.Unmarshal(body, &request)
	}
	if err == nil {
		_, err = c.Export(r.Context(), &request)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
}

func (c *collector) serve(t *testing.T, protocol string) (url string) {
	if protocol != "grpc" {
		server := httptest.NewServer(c)
		t.Cleanup(server.Close)
		return server.URL
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer()
	otlp.RegisterTraceServiceServer(server, c)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return "http://" + listener.Addr().String()
}

func TestARoundIsASpanLinkedToItsEventsTraces(t *testing.T) {
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		t.Run(protocol, func(t *testing.T) {
			s, c := harness.New(t).Create(1), new(collector)
			s.Feed(tracedLines(s, 200), "publish", "-").Exits(0)
			s.Env = append(s.Env, "OTEL_EXPORTER_OTLP_ENDPOINT="+c.serve(t, protocol), "OTEL_BSP_SCHEDULE_DELAY=50")
			s.Env = append(s.Env, "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol)
			s.Project()
			want := []string{"process " + s.Topic.Name}
			for n := 1; n <= 128; n++ {
				want = append(want, traceParent(n))
			}
			s.Eventually("the one round is exported", func() error {
				c.mu.Lock()
				defer c.mu.Unlock()
				if diff := cmp.Diff([][]string{want}, c.spans); diff != "" {
					return fmt.Errorf("spans: %s", diff)
				}
				return nil
			})
		})
	}
}
