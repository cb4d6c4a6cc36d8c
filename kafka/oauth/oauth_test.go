package oauth_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/kafka/oauth"
)

func TestARefusalIsPermanentAndAnOutageIsNot(t *testing.T) {
	const secret = "hunter2"
	for status, permanent := range map[int]bool{400: true, 401: true, 404: true, 429: false, 503: false} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "no client has the secret "+secret, status)
		}))
		client := oauth.Client{TokenURL: server.URL, ID: "app", Secret: secret}
		login, err := oauth.ClientCredentials(client, nil)
		if err != nil {
			t.Fatal(err)
		}
		_, _, err = login.Authenticate(t.Context(), "")
		if err == nil || errors.Is(err, fault.ErrPermanent) != permanent {
			t.Errorf("status %d gave %v; want permanent: %t", status, err, permanent)
		}
		if printed := fmt.Sprintf("%v %#v %v", err, client, login); strings.Contains(printed, secret) {
			t.Errorf("the secret is in %s", printed)
		}
		server.Close()
	}
}

func TestTheTokenFileIsReadForEveryLogin(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token")
	if _, err := oauth.TokenFile(path, nil); err == nil || strings.Contains(err.Error(), path) {
		t.Errorf("a missing file gave %v", err)
	}
	write := func(content string) {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("first")
	login, err := oauth.TokenFile(path, map[string]string{"logicalCluster": "c1"})
	if err != nil {
		t.Fatal(err)
	}
	write("\ufeffsecond\r\n")
	_, message, err := login.Authenticate(t.Context(), "")
	if want := "n,,\x01auth=Bearer second\x01logicalCluster=c1\x01\x01"; string(message) != want {
		t.Errorf("got %q (%v), want %q", message, err, want)
	}
}
