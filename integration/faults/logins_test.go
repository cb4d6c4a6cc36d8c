//go:build faults && unix

package faults_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/events/publish"
	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/integration/testbed"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/kafka/oauth"
	"github.com/vesselprojector/vessel-projector/query"
)

const sessionLifetime = 10 * time.Second

// The broker takes unsigned tokens, as its stock validator does, and ends each session soon.
var oauthProperties = fmt.Sprintf(`sasl.enabled.mechanisms=OAUTHBEARER
listener.name.sasl_ssl.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";
connections.max.reauth.ms=%d
`, sessionLifetime.Milliseconds())

// tokenHeader starts every token.
var tokenHeader = base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`))

func token(expiry time.Time) string {
	return tokenHeader + "." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"sub":"app","exp":%d}`, expiry.Unix())) + "."
}

// Kafka takes tokens and Cassandra certificates, so neither has a password.
func TestLoginsWithoutPasswords(t *testing.T) {
	servers := harness.StartLocal(t, testbed.Options{
		Secure: true, ClientCertificates: true,
		CassandraYAML:   "commitlog_sync: batch\ncommitlog_sync_period: 0ms",    // so that the identity outlasts a kill
		KafkaProperties: oauthProperties + "group.min.session.timeout.ms=15000", // above what a projector first asks for
	})
	c, site := servers.Local.Credentials, servers.Site(t)
	switchToCertificates(t, servers)

	const secret, tokenLifetime = "the-client-secret", 20 * time.Second
	var issued atomic.Int32
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if id, got, _ := r.BasicAuth(); id != "app" || got != secret || r.FormValue("scope") != "kafka" {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprint(w, `{"error":"invalid_client"}`)
			return
		}
		issued.Add(1)
		fmt.Fprintf(w, `{"access_token":%q,"expires_in":%.0f}`, token(time.Now().Add(tokenLifetime)), tokenLifetime.Seconds())
	}))
	defer issuer.Close()
	tokenFile := filepath.Join(t.TempDir(), "token")
	storeToken := func(expiry time.Time) error {
		return errors.Join(os.WriteFile(tokenFile+".new", []byte(token(expiry)+"\n"), 0o600), os.Rename(tokenFile+".new", tokenFile))
	}
	right := settings{
		"--kafka-ca": c.CA, "--kafka-cert": c.ClientCert, "--kafka-key": c.ClientKey, "--kafka-sasl": "oauthbearer",
		"--kafka-oauth-url": issuer.URL, "--kafka-oauth-scope": "kafka", "--kafka-user": "app", "PROJECTOR_KAFKA_PASSWORD": secret,
		"--cassandra-ca": c.CA, "--cassandra-cert": c.ClientCert, "--cassandra-key": c.ClientKey,
	}
	s := with(site, right, nil)
	byFile := with(site, right, settings{
		"--kafka-oauth-token-file": tokenFile, "--kafka-oauth-url": "", "--kafka-oauth-scope": "", "--kafka-user": "", "PROJECTOR_KAFKA_PASSWORD": "",
	})
	createOnColdServers(s)

	must(t, storeToken(time.Now().Add(-time.Hour)))
	for says, result := range map[string]harness.Result{
		"refused the token": byFile.Run("run"),
		"invalid_client":    with(site, right, settings{"PROJECTOR_KAFKA_PASSWORD": secret + "?"}).Run("run"),
	} {
		result.Exits(2).Says(says)
		if strings.Contains(result.Stderr, secret) || strings.Contains(result.Stderr, tokenHeader) {
			t.Errorf("a secret was printed by %s", result)
		}
	}

	login, err := oauth.ClientCredentials(oauth.Client{TokenURL: issuer.URL, ID: "app", Secret: secret, Scopes: []string{"kafka"}}, nil)
	must(t, err)
	publisher, err := publish.Open(t.Context(), publish.Config{Brokers: s.Brokers, Topic: s.Topic.Name, TLS: clientTLS(t, c), Login: login})
	must(t, err)
	defer publisher.Close()
	db, err := query.Open(t.Context(), query.Config{Hosts: s.Hosts, Keyspace: s.Keyspace, TLS: clientTLS(t, c)})
	must(t, err)
	defer db.Close()

	must(t, storeToken(time.Now().Add(tokenLifetime)))
	var sidecar sync.WaitGroup
	t.Cleanup(sidecar.Wait)
	sidecar.Go(func() {
		for fault.Sleep(t.Context(), time.Second) == nil {
			if err := storeToken(time.Now().Add(tokenLifetime)); err != nil {
				t.Error(err)
			}
		}
	})
	projector := byFile.Project()
	projector.AwaitLog("projecting")
	firstExpiry := time.Now().Add(tokenLifetime)
	before := issued.Load()
	s.Eventually("sessions and tokens have expired under traffic", func() error {
		var event events.Event
		must(t, event.UnmarshalJSON([]byte(harness.JSONLines(s.Traffic.Cargo("Renewed", model.Public)))))
		receipts, err := publisher.Publish(t.Context(), event)
		must(t, err)
		s.Eventually("the vessel is projected", func() error {
			_, err := db.Center("oslo").Get(t.Context(), event.Subject)
			return err
		})
		if issued.Load() < before+2 || time.Since(firstExpiry) < sessionLifetime {
			return fmt.Errorf("only at %s", receipts[0])
		}
		return nil
	})
	// franz-go renews a second before the end of any session, so one stall may cost a connection.
	// Without renewal, each of the three sessions would.
	log, lost := projector.Log(), 0
	for line := range strings.Lines(log) {
		if strings.Contains(line, "SASL") || strings.Contains(line, "hung up") {
			lost++
		}
	}
	if strings.Count(log, "projecting") != 1 || lost > 1 {
		t.Errorf("the projector rejoined or lost connections:\n%s", log)
	}
	t.Log(projector.Log())
	s.Feed(harness.JSONLines(s.Traffic.Cargo("Last", model.Public)), "publish", "--wait", "-").Exits(0)
	s.OK("verify")
}

// switchToCertificates gives the client's certificate a role, which takes a
// password, and then restarts the node with no other way in.
func switchToCertificates(t *testing.T, servers *harness.Servers) {
	session := superuser(t, servers)
	must(t, session.Query(fmt.Sprintf(`ADD IDENTITY '%s' TO ROLE '%s'`, testbed.ClientIdentity, servers.Local.Credentials.CassandraUser)).Exec())
	session.Close()
	node := servers.Local.Cassandra[0]
	path := filepath.Join(filepath.Dir(node.LogPath()), "cassandra.yaml")
	yaml, err := os.ReadFile(path)
	must(t, err)
	const mutualTLS = "{class_name: org.apache.cassandra.auth.MutualTlsAuthenticator, " +
		"parameters: {validator_class_name: org.apache.cassandra.auth.SpiffeCertificateValidator}}"
	must(t, os.WriteFile(path, []byte(strings.Replace(string(yaml), "PasswordAuthenticator", mutualTLS, 1)), 0o600))
	restart(t, node)
}
