package server_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/apiclient"
	"github.com/vesselprojector/vessel-projector/query"
)

const oslo, brest = "/v1/centers/oslo", "/v1/centers/brest"

func TestSearchesAnswerAsInGo(t *testing.T) {
	s := newSite(t, anyCenter)
	client, _ := s.start("127.0.0.1:0")
	for parameters, search := range map[string]query.Search{
		"": {}, "q=etiole+belle": {Text: "etiole belle"}, "q=secret": {Text: "secret"}, "category=tug": {Category: "tug"},
		"creation_center=oslo": {CreationCenter: "oslo"}, "port=frbes": {Port: "FRBES"}, "offset=1": {Offset: 1},
		"limit=1": {Limit: 1}, "attribute=flag=FR&attribute=imo=1": {Attributes: map[string]string{"flag": "FR", "imo": "1"}},
		"attribute=flag=FR": {Attributes: map[string]string{"flag": "FR"}},
	} {
		for _, center := range []string{"oslo", "brest"} {
			var got query.Found
			want, err := s.DB.Center(center).Search(t.Context(), search)
			err = errors.Join(err, client.Get(t.Context(), apiclient.Center(center)+"/search?"+parameters, &got))
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("%s asks %q: %v\n%s", center, parameters, err, diff)
			}
		}
	}
}

func TestWindowsOfDepartures(t *testing.T) {
	s := newSite(t, anyCenter)
	ago := func(d time.Duration) string { return time.Now().Add(-d).UTC().Format(time.RFC3339) }
	for window, holds := range map[string]bool{
		"since=2h": true, "since=30m": false, "until=30m": true, "until=2h": false, "since=80000s": true,
		"since=" + ago(2*time.Hour): true, "since=" + ago(time.Minute): false, "until=" + ago(2*time.Hour): false,
	} {
		if body := s.expect(oslo+"/departures/frbes?"+window, 200); strings.Contains(body, "Belle") != holds {
			t.Errorf("%s gives %s", window, body)
		}
	}
}

func TestAHiddenVesselIsAnsweredAsAnUnknownOne(t *testing.T) {
	s := newSite(t, anyCenter)
	s.expect(oslo+"/vessels/imo:9074729", 200, belle.String())
	s.expect(brest+"/vessels/"+secret.String(), 200, "Secret")
	hidden := s.do(request(oslo + "/vessels/" + secret.String()))
	unknown := s.do(request(oslo + "/vessels/" + uuid.NewString()))
	if hidden.Code != 404 || hidden.Body.String() != unknown.Body.String() || !cmp.Equal(hidden.Header(), unknown.Header()) {
		t.Errorf("hidden: %+v; unknown: %+v", hidden, unknown)
	}
}

func TestAfterWaitsForAHide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, anyCenter)
		path := oslo + "/vessels/imo:9074729?max_age=10s"
		s.expect(path, 200)
		s.Pause()
		after := "&after=" + s.Publish(event(belle, hide))[0].String()
		s.expect(path+after, 503, "not_projected")
		time.AfterFunc(time.Second, s.Resume)
		s.expect(path+after, 404, "not_found")

		s.Refuse("the name of Secret is too long")
		body := s.expect(path+after+"&after="+s.Publish(event(secret, events.Deleted{}))[0].String(), 422, "refused")
		if strings.Contains(body, "Secret") {
			t.Error("a refusal quotes the event:", body)
		}
	})
}

func TestAnOutageGivesNoOldRowAndNoAddress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, anyCenter)
		s.expect(oslo+"/search", 200)
		s.Fail(errors.New("dial 192.0.2.7:9042: refused"))
		time.Sleep(2 * time.Second)
		for _, path := range []string{"/vessels?", "/vessels/imo:9074729?", "/departures/FRBES?", "/search?"} {
			for _, age := range []string{"", "max_age=1s"} {
				if body := s.expect(oslo+path+age, 503, "unavailable"); strings.Contains(body, "192.0.2.7") {
					t.Error(body)
				}
			}
		}
		if log := s.log.String(); strings.Count(log, "192.0.2.7") != 1 {
			t.Error("the cause should be logged once:", log)
		}
		s.expect("/metrics", 200, `projector_http_requests_total{code="503",route="search"} 2`,
			`projector_http_request_seconds_count{route="search"} 3`, "projector_http_ready 0", "projector_http_streams 0")
	})
}

func TestTooManyWaitsAreRefusedAndHoldUpNoOtherRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, anyCenter)
		s.Pause()
		path := oslo + "/vessels?limit=100&after=" + s.Publish(event(belle, hide))[0].String()
		for range 1000 {
			go s.expect(path, 200)
		}
		synctest.Wait()
		s.expect(path, 429, "busy")
		s.expect(oslo+"/vessels?limit=10000", 200)
		s.Resume()
		time.Sleep(time.Minute)
		s.expect(path, 200)
	})
}

// slowCaller takes a minute to accept an answer.
type slowCaller struct{ *httptest.ResponseRecorder }

func (c slowCaller) Write(body []byte) (int, error) {
	time.Sleep(time.Minute)
	return c.ResponseRecorder.Write(body)
}

func TestTooManyLargeReadsAreRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, path := newSite(t, anyCenter), oslo+"/vessels?limit=10000"
		for range 20 {
			go s.server.ServeHTTP(slowCaller{httptest.NewRecorder()}, request(path))
		}
		synctest.Wait()
		s.expect(path, 429, "busy")
		time.Sleep(2 * time.Minute)
		s.expect(path, 200)
	})
}

func TestBadRequestsNameTheirFault(t *testing.T) {
	s := newSite(t, anyCenter)
	for path, fault := range map[string]string{
		"/vessels?limit=0": "limit", "/search?limit=0": "limit", "/vessels?limit=10001": "limit", "/vessels?limit=x": "limit",
		"/vessels?limit=1&limit=2": "more than once", "/vessels?name=": "name", "/vessels?name=a&category=b": "not both",
		"/vessels?cursor=x": "cursor", "/vessels?name=%zz": "query", "/vessels?name=a;b": "query", "/vessels/12": "id:",
		"/vessels?after=": "after", "/vessels?after=other/0/0": "receipt", "/vessels?max_age=1": "max_age",
		"/vessels?max_age=11s": "up to 10s",
		"/vessels?max_age=-1s": "max_age", "/departures/X?since=today": "since", "/departures/X?since=99h": "TTL",
		"/search?offset=-1": "offset", "/search?attribute=flag": "KEY=VALUE", "/search?attribute=a=1&attribute=a=2": "once",
		"/search?q=" + strings.Repeat("a", 101): "text", "/search?q=%ff": "text", "/changes?from=x": "token",
	} {
		s.expect(oslo+path, 400, fault)
	}
	s.expect("/v1/centers/_ALL/vessels", 400, "center")
	s.expect(oslo+"/vessel/"+belle.String(), 404, "no_route")
	if w := s.do(httptest.NewRequest(http.MethodDelete, "http://localhost"+oslo+"/vessels", nil)); w.Code != 405 {
		t.Error("DELETE gives", w.Code)
	}
}
