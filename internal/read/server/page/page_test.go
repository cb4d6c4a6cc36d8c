package page_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/vesselprojector/vessel-projector/internal/read/server/page"
)

func get(target string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	page.Handler().ServeHTTP(w, httptest.NewRequest(http.MethodGet, target, nil))
	return w
}

// With nosniff, a browser refuses a script or a style that has the wrong type.
func TestEveryFileIsServedWithItsTypeAndThePolicy(t *testing.T) {
	types := map[string]string{"": "text/html", ".js": "javascript", ".css": "text/css", ".svg": "image/svg+xml"}
	assets, err := os.ReadDir("assets")
	if err != nil {
		t.Fatal(err)
	}
	targets := []string{"/"}
	for _, asset := range assets {
		targets = append(targets, "/assets/"+asset.Name())
	}
	for _, target := range targets {
		w := get(target)
		want, known := types[path.Ext(target)]
		if w.Code != http.StatusOK || !known || !strings.Contains(w.Header().Get("Content-Type"), want) {
			t.Errorf("%s: status %d, type %q", target, w.Code, w.Header().Get("Content-Type"))
		}
		policy := w.Header().Get("Content-Security-Policy")
		if !strings.HasPrefix(policy, "default-src 'none'") || w.Header().Get("Cache-Control") != "no-store" {
			t.Errorf("%s: headers %v", target, w.Header())
		}
	}
}

func TestNothingElseIsServed(t *testing.T) {
	for _, target := range []string{"/assets/", "/assets/missing.js", "/page.go"} {
		if w := get(target); w.Code != http.StatusNotFound {
			t.Errorf("%s: status %d", target, w.Code)
		}
	}
}
