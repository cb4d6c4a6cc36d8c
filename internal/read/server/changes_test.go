package server_test

import (
	"bytes"
	"compress/zlib"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/apiclient"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/read/server"
)

func TestChangesResumeAndNameNoHiddenVessel(t *testing.T) {
	t.Parallel()
	s := newSite(t, anyCenter)
	client, stop := s.start("127.0.0.1:0")
	first := follow(t, client, "oslo", "")
	start := first.must(isLive)
	s.Publish(event(secret, events.Created{Name: "Still secret", Category: "tug", CreationCenter: "brest"}))
	s.Publish(event(belle, events.DepartureRecorded{Port: "NOOSL", DepartedAt: time.Now()}))
	departed := first.must(isChange)
	if departed.Gone || departed.Vessel.LastDeparturePort != "NOOSL" {
		t.Errorf("got %+v", departed)
	}
	first.close()
	s.Publish(event(belle, hide))
	var resumed feed
	for _, from := range []string{start.ID, departed.ID} {
		resumed = follow(t, client, "oslo", from)
		if e := resumed.must(isChange); e.Data != `{"uuid":"`+belle.String()+`","gone":true,"vessel":null}` {
			t.Errorf("got %+v", e)
		}
	}
	resumed.must(isLive)
	s.awaitReadyz(200)

	s.Fail(errors.New("dial 192.0.2.7:9042: refused"))
	if e := resumed.must(func(e apiclient.Event) bool { return e.Name == "state" }); e.Live || strings.Contains(e.Data, "192") {
		t.Errorf("got %+v", e)
	}
	s.awaitReadyz(503)
	s.Fail(nil)
	resumed.must(isLive)
	s.awaitReadyz(200)

	stop()
	resumed.endsWith("unavailable")
}

func TestATokenOfAnotherKeyspaceIsLost(t *testing.T) {
	s := newSite(t, anyCenter)
	var token bytes.Buffer
	z := zlib.NewWriter(&token)
	_, _ = io.WriteString(z, `{"keyspace":"vessel","id":"`+uuid.NewString()+`"}`)
	_ = z.Close()
	r := request(oslo + "/changes?from=superseded")
	r.Header.Set("Last-Event-ID", base64.RawURLEncoding.EncodeToString(token.Bytes()))
	if w := s.do(r); w.Code != http.StatusGone {
		t.Error(w.Code, w.Body)
	}
}

func TestAQuietStreamIsKeptAlive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Second)
		defer cancel()
		body := newSite(t, anyCenter).do(request(oslo + "/changes").WithContext(ctx)).Body.String()
		if strings.Count(body, "\n:\n") != 3 {
			t.Error(body)
		}
	})
}

func TestStreamsAreLimited(t *testing.T) {
	s := newSite(t, server.Config{Centers: []string{"*"}, MaxStreams: 1})
	client, _ := s.start("127.0.0.1:0")
	only := follow(t, client, "oslo", "")
	only.must(isLive)
	s.expect(oslo+"/changes", 429)
	s.expect("/metrics", 200, "projector_http_streams 1")
	only.close()
	s.await("the stream ends", func() bool { return strings.Contains(s.expect("/metrics", 200), "projector_http_streams 0") })
	follow(t, client, "oslo", "").must(isLive)
}

func TestHugeAndSlowRequestsAreRefused(t *testing.T) {
	t.Parallel()
	client, _ := newSite(t, anyCenter).start("127.0.0.1:0")
	for sent, want := range map[string]string{
		"GET /livez?" + strings.Repeat("a", 70_000) + " HTTP/1.1\r\n\r\n": "431",
		"GET /livez HTTP/1.1\r\n": "",
	} {
		conn, err := net.Dial("tcp", strings.TrimPrefix(client.URL, "http://"))
		if err != nil {
			t.Fatal(err)
		}
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		_, _ = io.WriteString(conn, sent)
		if got, err := io.ReadAll(conn); err != nil || !strings.Contains(string(got), want) {
			t.Errorf("%.20s gives %q, %v", sent, got, err)
		}
		conn.Close()
	}
}

func TestAFailureThatNeedsAnOperatorStopsTheStart(t *testing.T) {
	s := newSite(t, anyCenter)
	s.Fail(fault.Permanent("wrong password"))
	listener, err := s.server.Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	if err := s.server.Serve(t.Context(), listener); !errors.Is(err, fault.ErrPermanent) {
		t.Error(err)
	}
}
