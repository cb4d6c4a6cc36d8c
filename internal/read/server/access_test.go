package server_test

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vesselprojector/vessel-projector/integration/apiclient"
	"github.com/vesselprojector/vessel-projector/internal/read/server"
	"github.com/vesselprojector/vessel-projector/query/querytest"
)

const osloToken, brestToken = "0123456789abcdef-oslo", "0123456789abcdef-brest"

var routes = []string{"/vessels", "/vessels/imo:9074729", "/departures/FRBES", "/search", "/changes"}

func TestCentersOpenOnlyThoseCentersOnThisHost(t *testing.T) {
	s := newSite(t, server.Config{Centers: []string{"oslo", " le havre"}})
	s.expect("/v1/centers", 200, `{"centers":["oslo","le havre"],"any":false}`)
	s.expect("/v1/centers/le%20havre/vessels", 200)
	for _, route := range routes {
		s.expect(brest+route, 403)
	}
	for host, status := range map[string]int{
		"127.0.0.1:8090": 200, "[::1]:1": 200, "LOCALHOST": 200, "example.com": 421, "localhost.example.com": 421, "": 421,
	} {
		r := request(oslo + "/vessels")
		r.Host = host
		if got := s.do(r).Code; got != status {
			t.Errorf("Host %q gives %d", host, got)
		}
	}
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		if listener, err := s.server.Listen(address); err == nil {
			listener.Close()
			t.Error("it listens on", address)
		}
	}
}

func writeTokens(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path+".new", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(path+".new", path); err != nil {
		t.Fatal(err)
	}
}

func TestTokens(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "tokens")
	writeTokens(t, file, "# centers\r\n\r\noslo "+osloToken+"\r\nbrest\t"+brestToken)
	s := newSite(t, server.Config{Tokens: file})
	client, _ := s.start("127.0.0.1:0")
	as := func(token string) apiclient.Client { return apiclient.Client{URL: client.URL, Token: token} }
	expect := func(token, path, code string) {
		t.Helper()
		if err := as(token).Get(t.Context(), path, new(any)); apiclient.Code(err) != code || code == "" && err != nil {
			t.Errorf("%s with %q: got %v, want %q", path, token, err, code)
		}
	}
	s.expect("/v1/centers", 401)
	s.expect("/livez", 200)
	for _, route := range routes {
		s.expect(brest+route, 401)
		expect(brestToken[1:], brest+route, "unauthorized")
		expect(osloToken, brest+route, "forbidden")
	}
	expect(brestToken, brest+"/vessels/"+secret.String(), "")
	r := request("/v1/centers")
	r.Host = "vessels.example.com"
	r.Header.Set("Authorization", "bearer "+osloToken)
	if body := s.do(r).Body.String(); !strings.HasPrefix(body, `{"centers":["oslo"],"any":false}`) {
		t.Error(body)
	}

	kept, revoked := follow(t, as(osloToken), "oslo", ""), follow(t, as(brestToken), "brest", "")
	kept.must(isLive)
	revoked.must(isLive)
	writeTokens(t, file, "oslo "+osloToken+"\nbergen "+brestToken)
	revoked.endsWith("unauthorized")
	expect(brestToken, brest+"/vessels", "forbidden")
	s.Publish(event(belle, hide))
	kept.must(isChange)

	writeTokens(t, file, "oslo "+osloToken+"\n"+brestToken+" brest")
	kept.endsWith("unavailable")
	expect(osloToken, oslo+"/vessels", "unavailable")
	s.expect("/readyz", 503, "tokens")
	writeTokens(t, file, "oslo "+osloToken)
	s.awaitReadyz(200)
	expect(osloToken, oslo+"/vessels", "")
	if log := s.log.String(); !strings.Contains(log, "line 2") || strings.Contains(log, "0123456789") {
		t.Error("the log should name the bad line, and no token:", log)
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	db, file := querytest.New(t), filepath.Join(t.TempDir(), "tokens")
	for _, text := range []string{
		"oslo " + osloToken + " " + osloToken + "2",
		osloToken, "oslo short", "* " + osloToken, "_ALL " + osloToken, "a " + osloToken + "\nb " + osloToken,
	} {
		writeTokens(t, file, text)
		if _, err := server.New(db, server.Config{Tokens: file}); err == nil || strings.Contains(err.Error(), osloToken) {
			t.Errorf("%q gives %v", text, err)
		}
	}
	writeTokens(t, file, "oslo "+osloToken)
	for _, config := range []server.Config{
		{}, {Centers: []string{"oslo"}, Tokens: file}, {Centers: []string{"_ALL"}}, {Tokens: file + ".missing"},
	} {
		if _, err := server.New(db, config); err == nil {
			t.Errorf("%+v is accepted", config)
		}
	}
}

func TestOnlyADeadSocketIsReplaced(t *testing.T) {
	t.Chdir(t.TempDir()) // a socket's path must be short
	s := newSite(t, anyCenter)
	first, err := s.server.Listen("unix:socket")
	if err != nil {
		t.Fatal(err)
	}
	writeTokens(t, "file", "")
	for _, address := range []string{"unix:socket", "unix:file"} {
		if _, err := s.server.Listen(address); err == nil {
			t.Error("it replaced", address)
		}
	}
	first.(*net.UnixListener).SetUnlinkOnClose(false)
	first.Close()
	s.start("unix:socket")
}
