package integration_test

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/vesselprojector/vessel-projector/"

// layers are the product's packages, top down, with what each must not link.
var layers = []struct{ packages, forbidden string }{
	{"cmd/projector", ""},
	{"internal/edit", drivers},
	{"internal/lifecycle", drivers},
	{"internal/pipeline", drivers},
	{"internal/verify", drivers},
	{"internal/deadletter", drivers},
	{"internal/ingest", drivers + "|opentelemetry"},
	{"internal/registry internal/tracing", drivers},
	{"internal/csvimport", drivers},
	{"watch query/querytest", notForReaders},
	{"query", notForReaders},
	{"internal/reader", drivers},
	{"internal/replica", drivers},
	{"internal/search", drivers + "|internal/store"},
	{"events/publish", "aws-sdk|oauth2|otel/sdk|otel/exporters|gocql"},
	{"cassandra", "kafka|franz"},
	{"kafka", "gocql|projector/events"},
	{"internal/memory", drivers},
	{"internal/await internal/changelog", drivers},
	{"internal/ingest/salvage", notForReaders},
	{"internal/store", drivers},
	{"internal/topic", drivers},
	{"projection", drivers},
	{"events", drivers},
	{"internal/wire", drivers},
}

const (
	drivers       = "gocql|kafka-go|franz-go/pkg/kgo"
	notForReaders = "kafka|franz|prometheus|opentelemetry|testcontainers|kong|progressbar"
)

func TestImportsRunDownTheLayout(t *testing.T) {
	var above []string
	for _, layer := range layers {
		names := strings.Fields(layer.packages)
		for _, name := range names {
			out, err := exec.Command("go", "list", "-deps", module+name).CombinedOutput()
			if err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			for _, dependency := range strings.Fields(string(out)) {
				own := strings.TrimPrefix(dependency, module)
				if slices.Contains(above, own) || layer.forbidden != "" && regexp.MustCompile(layer.forbidden).MatchString(dependency) {
					t.Errorf("%s links %s", name, dependency)
				}
			}
		}
		above = append(above, names...)
	}
}
