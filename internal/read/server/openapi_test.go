package server_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/vesselprojector/vessel-projector/api"
)

type parameter struct {
	Ref      string `yaml:"$ref"`
	Name, In string
}

type response struct {
	Ref         string `yaml:"$ref"`
	Description string
	Content     map[string]any
}

type document struct {
	Paths map[string]struct {
		Get struct {
			Parameters []parameter
			Responses  map[string]response
		}
	}
	Components struct {
		Parameters map[string]parameter
		Responses  map[string]response
	}
}

func decode[T any]() (doc T) {
	if err := yaml.Unmarshal([]byte(api.OpenAPI), &doc); err != nil {
		panic(err)
	}
	return doc
}

var (
	openAPI    = decode[document]()
	compilerMu sync.Mutex
	compiler   = strictCompiler()
)

// strictCompiler refuses members that the document does not describe, although clients must allow them.
func strictCompiler() *jsonschema.Compiler {
	doc := decode[map[string]any]()
	for _, schema := range doc["components"].(map[string]any)["schemas"].(map[string]any) {
		schema.(map[string]any)["additionalProperties"] = false
	}
	c := jsonschema.NewCompiler()
	c.AssertFormat()
	if err := c.AddResource("urn:openapi", doc); err != nil {
		panic(err)
	}
	return c
}

func checkSchema(t *testing.T, pointer, text string) {
	t.Helper()
	compilerMu.Lock()
	defer compilerMu.Unlock()
	schema, err := compiler.Compile("urn:openapi#" + pointer)
	if err != nil {
		t.Fatal(err)
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err == nil {
		err = schema.Validate(value)
	}
	if err != nil {
		t.Errorf("%s: %v", text, err)
	}
}

func escape(key string) string { return url.PathEscape(strings.ReplaceAll(key, "/", "~1")) }

// checkAnswer fails the test unless the document allows an answer to the request, which must have been routed.
func checkAnswer(t *testing.T, r *http.Request, w *httptest.ResponseRecorder) {
	t.Helper()
	if got := w.Header().Get("Cache-Control"); got != "no-store" {
		t.Errorf("%s: Cache-Control is %q", r.URL, got)
	}
	described, pointer := response{Ref: "#/components/responses/Problem"}, ""
	if w.Code == http.StatusOK {
		described, pointer = openAPI.Paths[r.Pattern].Get.Responses["200"], "/paths/"+escape(r.Pattern)+"/get/responses/200"
	}
	if described.Ref != "" {
		described, pointer = openAPI.Components.Responses[path.Base(described.Ref)], described.Ref[1:]
	}
	media, _, _ := strings.Cut(w.Header().Get("Content-Type"), ";")
	if described.Content[media] == nil {
		t.Fatalf("%s: the document has no %d of type %q", r.URL, w.Code, media)
	}
	if strings.HasSuffix(media, "json") {
		checkSchema(t, pointer+"/content/"+escape(media)+"/schema", w.Body.String())
	}
	if w.Code != http.StatusOK {
		code := regexp.MustCompile(`"code":"(\w+)"`).FindStringSubmatch(w.Body.String())[1]
		if row := fmt.Sprintf("| %d | `%s` |", w.Code, code); !strings.Contains(described.Description, row) {
			t.Errorf("%s: the document lacks %s", r.URL, row)
		}
	}
}

func TestEachPathTakesTheParametersOfTheDocumentAndNoOthers(t *testing.T) {
	s := newSite(t, anyCenter)
	s.start("127.0.0.1:0")
	s.awaitReadyz(http.StatusOK)
	valid := map[string]string{
		"name": "belle", "category": "cargo", "cursor": "", "limit": "1", "after": s.Publish(event(secret, hide))[0].String(),
		"max_age": "1s", "since": "6h", "until": "1m", "q": "belle", "creation_center": "brest", "port": "FRBES",
		"attribute": "flag=FR", "offset": "0", "from": "", "unrestricted": "true",
	}
	fill := strings.NewReplacer("{center}", "brest", "{id}", belle.String(), "{port}", "FRBES")
	for pattern, item := range openAPI.Paths {
		address, isStream := fill.Replace(pattern), strings.HasSuffix(pattern, "/changes")
		if !isStream {
			s.expect(address, http.StatusOK)
		}
		if !strings.HasPrefix(pattern, "/v1/") {
			continue
		}
		described := map[string]bool{}
		for _, p := range item.Get.Parameters {
			if p.Ref != "" {
				p = openAPI.Components.Parameters[path.Base(p.Ref)]
			}
			described[p.Name] = p.In == "query"
			if _, tried := valid[p.Name]; p.In == "query" && !tried {
				t.Errorf("this test has no value for %s", p.Name)
			}
		}
		for name, value := range valid {
			asked := address + "?" + name + "=" + url.QueryEscape(value)
			switch {
			case !described[name]:
				s.expect(asked, http.StatusBadRequest, name, "not a parameter")
			case !isStream:
				s.expect(asked, http.StatusOK)
			}
		}
	}
}
