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
	{"register", ""},
	{"internal/read/server", "kafka|franz|opentelemetry"},
	{"watch query/querytest", notForReaders},
	{"query", notForReaders},
	{"events/publish", "aws-sdk|oauth2|otel/sdk|otel/exporters|gocql"},
	{"internal/edit", drivers},
	{"internal/edit/csvimport", drivers},
	{"internal/operate/lifecycle", drivers},
	{"internal/operate/verify", drivers},
	{"internal/operate/deadletter internal/operate/local", drivers},
	{"internal/write/pipeline", drivers},
	{"internal/write/metrics internal/write/tracing", drivers},
	{"internal/memory", drivers},
	{"internal/read/reader", drivers},
	{"internal/read/follower", drivers},
	{"internal/read/fleet", drivers},
	{"internal/read/await internal/read/changelog", drivers},
	{"internal/read/search", drivers + "|internal/store"},
	{"internal/ingest", drivers + "|opentelemetry"},
	{"internal/ingest/registry", drivers},
	{"internal/ingest/salvage", notForReaders},
	{"cassandra", "kafka|franz"},
	{"kafka", "gocql|projector/events"},
	{"internal/store", drivers},
	{"internal/topic", drivers},
	{"projection", drivers},
	{"events", drivers},
	{"internal/wire internal/fault internal/progress", drivers},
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
