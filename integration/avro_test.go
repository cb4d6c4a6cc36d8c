package integration_test

import (
	"encoding/base64"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
)

// sendAvroHide publishes it as a whole envelope, to a topic of one partition.
func sendAvroHide(s *harness.Site, registry *harness.Registry, hide model.Event) {
	write := registry.RegisterAPI(os.DirFS("../api/avro"))["event"]
	s.Topic.Expect(model.Record{Event: hide, Offset: s.Topic.Length()})
	s.Topic.Producer().SendRaw(&kgo.Record{Value: write(map[string]any{
		"id": hide.ID, "source": "/tests", "type": hide.Type, "subject": hide.Vessel.String(), "time": hide.Time,
		"data": map[string]any{"vessel.VisibilityChanged": map[string]any{"visibility": hide.Visibility}},
	})})
}

func TestAvroWithoutARegistryWaitsForAReplayWithOne(t *testing.T) {
	s, registry := harness.New(t).Create(1), harness.NewRegistry(t)
	flag := "--schema-registry=" + registry.URL()
	created := s.Traffic.Cargo("Belle", model.Public)
	s.Topic.Send(created)
	sendAvroHide(s, registry, s.Traffic.Hide(created))
	s.Project()
	s.CatchUp()
	s.OK("dead-letters", "list").Says("registry")
	s.OK("verify").Says("1 records", "--schema-registry")
	s.OK("replay").Says("1 records", "--schema-registry")
	s.Run("verify", flag).Exits(1)

	registry.Status.Store(http.StatusForbidden)
	s.Run("replay", flag).Exits(2).Says("--schema-registry", "403")
	s.Run("verify", flag).Exits(2).Says("--schema-registry", "403")
	registry.Status.Store(0)
	s.OK("replay", flag)
	s.Check()
	if letters := s.DeadLetters(); len(letters) != 0 {
		t.Errorf("left %v", letters)
	}
	s.OK("verify", flag)
	s.Run("verify").Exits(2).Says("not finished", "--schema-registry")
	s.Run("verify", "--schema-registry", harness.NewRegistry(t).URL()).Exits(2).Says("not finished")
}

func TestRunWaitsForTheRegistry(t *testing.T) {
	const password = "s3cret"
	s := harness.New(t).Create(1)
	registry := harness.NewRegistry(t, srfake.WithAuth("Basic "+base64.StdEncoding.EncodeToString([]byte("me:"+password))))
	inURL := s.Run("run", "--schema-registry", strings.Replace(registry.URL(), "//", "//me:"+password+"@", 1)).Exits(2).Says("credentials")

	registry.Status.Store(http.StatusServiceUnavailable)
	created := s.Traffic.Cargo("Belle", model.Public)
	s.Topic.Send(created)
	sendAvroHide(s, registry, s.Traffic.Hide(created))
	s.Env = append(s.Env, "PROJECTOR_SCHEMA_REGISTRY_PASSWORD="+password)
	address := s.FreeAddress()
	projector := s.Project("--listen", address, "--schema-registry", registry.URL(), "--schema-registry-user", "me")
	projector.AwaitLog("waiting for the schema registry")
	if body := s.AwaitStatus(address, "/readyz", http.StatusServiceUnavailable); !strings.Contains(body, "schema registry: it answered 503") {
		t.Errorf("/readyz says %q", body)
	}

	registry.Status.Store(0)
	s.Converge()
	s.AwaitStatus(address, "/readyz", http.StatusOK)
	if letters := s.DeadLetters(); len(letters) != 0 {
		t.Errorf("made %v", letters)
	}
	_, printed, _ := strings.Cut(inURL.String(), "projector: ")
	if strings.Contains(printed+projector.Log(), password) {
		t.Error("the password was printed")
	}
}
