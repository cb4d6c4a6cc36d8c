package integration_test

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/apiclient"
	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/query"
)

// servedSecurely returns the flags for a token and a certificate, and a client of HTTP/2 that has both.
func servedSecurely(t *testing.T, address, center string) ([]string, apiclient.Client) {
	lender := httptest.NewUnstartedServer(nil)
	lender.EnableHTTP2 = true
	lender.StartTLS()
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	client := apiclient.Client{URL: "https://" + address, Token: "0123456789abcdef", HTTP: lender.Client()}
	flags := []string{"serve", "--listen", address}
	for flag, content := range map[string][]byte{
		"tokens":   []byte(center + " " + client.Token),
		"tls-cert": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}),
		"tls-key":  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
	} {
		file := filepath.Join(t.TempDir(), flag)
		if err := os.WriteFile(file, content, 0o600); err != nil {
			t.Fatal(err)
		}
		flags = append(flags, "--"+flag, file)
	}
	return flags, client
}

// A center with a token follows a vessel through an outage, a hide, and the server's stop.
func TestServe(t *testing.T) {
	s := harness.New(t)
	s.Run("serve", "--listen", s.FreeAddress(), "--center", "*").Exits(2).Says("projector migrate")
	s.Create(1).Project()
	linked, links := s.Linked()
	args, client := servedSecurely(t, s.FreeAddress(), "bergen")
	server := linked.Start(args...)
	server.AwaitLog("the fleet is in memory")

	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	publisher, id := openPublisher(t, s), s.Traffic.NewVessel()
	path := "/v1/centers/bergen/vessels/" + id.String() + "?max_age=1s"
	var v query.Vessel
	getAfter := func(data events.Data) error {
		receipts, err := publisher.Publish(ctx,
			events.Event{ID: string(data.Type()), Source: "/test", Subject: id, Time: time.Now(), Data: data})
		for err == nil {
			err = client.Get(ctx, path+"&after="+receipts[0].String(), &v)
			if p, ok := errors.AsType[*apiclient.Problem](err); !ok || p.Status != http.StatusServiceUnavailable {
				break
			}
			err = nil // a slow machine can outlast the server's wait
		}
		return err
	}
	next, stop := iter.Pull2(client.Changes(ctx, "bergen", ""))
	defer stop()
	await := func(matches func(apiclient.Event) bool) error {
		for {
			if e, err, _ := next(); err != nil || matches(e) {
				return err
			}
		}
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	isLive := func(e apiclient.Event) bool { return e.Live }

	must(await(isLive))
	must(getAfter(events.Created{Name: "Belle", Category: "tug", CreationCenter: "oslo", Visibility: events.AllCenters}))
	must(await(func(e apiclient.Event) bool { return e.Vessel == v && v.Name == "Belle" }))

	for _, link := range links {
		link.Cut()
	}
	must(await(func(e apiclient.Event) bool { return e.Name == "state" && !e.Live }))
	s.Eventually("the server answers 503, and names no node", func() error {
		if err := client.Get(ctx, path, &v); apiclient.Code(err) != "unavailable" || strings.Contains(err.Error(), "127.") {
			return fmt.Errorf("got %w", err)
		}
		return nil
	})
	for _, link := range links {
		link.Mend()
	}
	must(await(isLive))

	if err := getAfter(events.VisibilityChanged{Visibility: events.CreationCenterOnly}); apiclient.Code(err) != "not_found" {
		t.Errorf("after a hide, got %+v, %v", v, err)
	}
	must(await(func(e apiclient.Event) bool { return e.Gone && e.UUID == id }))

	server.Terminate()
	if err := await(func(apiclient.Event) bool { return false }); apiclient.Code(err) != "unavailable" {
		t.Error("the stream ended with", err)
	}
	if strings.Contains(server.Log(), client.Token) {
		t.Error("the token is logged")
	}
}
