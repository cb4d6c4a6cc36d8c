//go:build real && unix

package real_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/events/publish"
	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/integration/testbed"
	"github.com/vesselprojector/vessel-projector/kafka/oauth"
)

// The broker checks each token's signature, issuer and audience, and ends a session when its token expires.
const signedTokenProperties = `sasl.enabled.mechanisms=OAUTHBEARER
listener.name.sasl_ssl.oauthbearer.sasl.jaas.config=%[1]s.OAuthBearerLoginModule required;
listener.name.sasl_ssl.oauthbearer.sasl.server.callback.handler.class=%[1]s.OAuthBearerValidatorCallbackHandler
sasl.oauthbearer.jwks.endpoint.url=%s
sasl.oauthbearer.expected.issuer=%s
sasl.oauthbearer.expected.audience=kafka
sasl.oauthbearer.clock.skew.seconds=0
connections.max.reauth.ms=3600000
`

func TestKeycloakTokens(t *testing.T) {
	provider := startKeycloak(t)
	t.Setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -Dorg.apache.kafka.sasl.oauthbearer.allowed.urls="+provider.keysURL)
	servers := harness.StartLocal(t, testbed.Options{Secure: true, KafkaProperties: fmt.Sprintf(signedTokenProperties,
		"org.apache.kafka.common.security.oauthbearer", provider.keysURL, provider.issuer)})
	c, site := servers.Local.Credentials, servers.Site(t)
	site.Flags = []string{"--kafka-ca", c.CA, "--kafka-sasl", "oauthbearer", "--cassandra-ca", c.CA, "--cassandra-user", c.CassandraUser}
	site.Env = []string{"PROJECTOR_CASSANDRA_PASSWORD=" + c.CassandraPassword}

	s := asOAuthClient(site, provider, "projector", clientSecret)
	for _, command := range [][]string{{"create-topic", "--partitions", "2"}, {"migrate"}} {
		// Java loads its TLS and login code at the first handshake, which may outlast the dial timeout.
		s.Eventually("the server answers a handshake in time", func() error {
			result := s.Run(command...)
			if result.Code != 0 && strings.Contains(result.Stderr, "cannot reach") {
				return errors.New(result.String())
			}
			result.Exits(0)
			return nil
		})
	}
	projector := s.Project()
	projector.AwaitLog("projecting")
	until := time.Now().Add(3 * tokenLifetime)
	publisher := openOAuthPublisher(t, s, provider, c.CA)
	cargo := func() string { return harness.JSONLines(s.Traffic.Cargo("Renewed", model.Public)) }

	refused := func(client *harness.Site, says ...string) {
		t.Helper()
		for _, result := range []harness.Result{client.Run("run"), client.Feed(cargo(), "publish", "-")} {
			result.Exits(2).Notes(says...)
			// Every signed token starts with "eyJ".
			if strings.Contains(result.Stderr, clientSecret) || strings.Contains(result.Stderr, "eyJ") {
				t.Errorf("a secret was printed by %s", result)
			}
		}
	}
	first := withTokenFile(t, site, provider.token(t, "projector"))
	first.Feed(cargo(), "publish", "-").Exits(0)
	refused(asOAuthClient(site, provider, "projector", clientSecret+"?"), "no OAuth token", "secret")
	refused(asOAuthClient(site, provider, "billing", clientSecret), "refused the token", "audience")
	good, other := strings.Split(provider.token(t, "projector"), "."), strings.Split(provider.token(t, "billing"), ".")
	refused(withTokenFile(t, site, good[0]+"."+good[1]+"."+other[2]), "refused the token") // a wrong signature

	// The projector and the publisher outlive their tokens, and each command gets its own.
	for last := false; !last; {
		last = time.Now().After(until)
		var event events.Event
		if err := event.UnmarshalJSON([]byte(cargo())); err != nil {
			t.Fatal(err)
		}
		if _, err := publisher.Publish(t.Context(), event); err != nil {
			t.Fatal(err)
		}
		s.Feed(cargo(), "publish", "--wait", "-").Exits(0)
		s.Eventually("the publisher's vessel is projected", func() error {
			if result := s.Get("oslo", event.Subject); result.Code != 0 {
				return errors.New(result.String())
			}
			return nil
		})
	}
	refused(first, "refused the token", "expiry")

	// franz-go renews a second before a session ends, so one stall may cost a connection. Without renewal, each session would.
	log := projector.Log()
	if strings.Count(log, "projecting") != 1 || strings.Count(log, "SASL")+strings.Count(log, "hung up") > 1 {
		t.Errorf("the projector rejoined or lost connections:\n%s", log)
	}
	s.OK("verify")
}

func asOAuthClient(s *harness.Site, provider *keycloak, id, secret string) *harness.Site {
	client := *s
	client.Flags = slices.Concat(s.Flags, []string{"--kafka-oauth-url", provider.tokenURL, "--kafka-user", id})
	client.Env = slices.Concat(s.Env, []string{"PROJECTOR_KAFKA_PASSWORD=" + secret})
	return &client
}

func withTokenFile(t *testing.T, s *harness.Site, token string) *harness.Site {
	t.Helper()
	path := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(path, []byte(token), 0o600); err != nil {
		t.Fatal(err)
	}
	client := *s
	client.Flags = slices.Concat(s.Flags, []string{"--kafka-oauth-token-file", path})
	return &client
}

func openOAuthPublisher(t *testing.T, s *harness.Site, provider *keycloak, caFile string) *publish.Publisher {
	t.Helper()
	authority, err := os.ReadFile(caFile)
	if err != nil {
		t.Fatal(err)
	}
	trust := &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AppendCertsFromPEM(authority)
	login, err := oauth.ClientCredentials(oauth.Client{TokenURL: provider.tokenURL, ID: "projector", Secret: clientSecret}, nil)
	if err != nil {
		t.Fatal(err)
	}
	publisher, err := publish.Open(t.Context(), publish.Config{Brokers: s.Brokers, Topic: s.Topic.Name, TLS: trust, Login: login})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(publisher.Close)
	return publisher
}
