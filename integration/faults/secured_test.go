//go:build faults && unix

package faults_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/integration/testbed"
)

// settings is flags and their values. An empty value leaves the flag out.
type settings map[string]string

// with returns a copy of s whose commands have the settings, and then the changes.
func with(s *harness.Site, base, changes settings) *harness.Site {
	all := maps.Clone(base)
	maps.Copy(all, changes)
	changed := *s
	for name, value := range all {
		switch {
		case value == "":
		case strings.HasPrefix(name, "--"):
			changed.Flags = append(changed.Flags, name+"="+value)
		default:
			changed.Env = append(changed.Env, name+"="+value)
		}
	}
	return &changed
}

// createOnColdServers allows for a first handshake that outlasts the dial
// timeout, as Java loads its TLS and password code only then.
func createOnColdServers(s *harness.Site) {
	for _, command := range [][]string{{"create-topic", "--partitions", "2"}, {"migrate"}} {
		s.Eventually("the server answers a handshake in time", func() error {
			result := s.Run(command...)
			if result.Code != 0 && strings.Contains(result.Stderr, "cannot reach") {
				return errors.New(result.String())
			}
			result.Exits(0)
			return nil
		})
	}
}

func clientTLS(t *testing.T, c *testbed.Credentials) *tls.Config {
	pair, err := tls.LoadX509KeyPair(c.ClientCert, c.ClientKey)
	must(t, err)
	authority, err := os.ReadFile(c.CA)
	must(t, err)
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: testbed.ServerName, Certificates: []tls.Certificate{pair}}
	config.RootCAs.AppendCertsFromPEM(authority)
	return config
}

func superuser(t *testing.T, servers *harness.Servers) *gocql.Session {
	c := servers.Local.Credentials
	config := gocql.NewCluster(servers.Hosts...)
	config.Port, config.ProtoVersion = int(netip.MustParseAddrPort(servers.Hosts[0]).Port()), 4
	config.Timeout, config.ConnectTimeout = time.Minute, time.Minute
	config.SslOpts = &gocql.SslOptions{Config: clientTLS(t, c)}
	config.Authenticator = gocql.PasswordAuthenticator{Username: c.CassandraUser, Password: c.CassandraPassword}
	session, err := config.CreateSession()
	must(t, err)
	return session
}

func TestSecuredServers(t *testing.T) {
	servers := harness.StartLocal(t, testbed.Options{Secure: true, ClientCertificates: true})
	c := servers.Local.Credentials
	passwordFile := filepath.Join(t.TempDir(), "password")
	if err := os.WriteFile(passwordFile, []byte(c.CassandraPassword+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	right := settings{
		"--kafka-tls": "true", "--kafka-ca": c.CA, "--kafka-cert": c.ClientCert, "--kafka-key": c.ClientKey,
		"--kafka-sasl": "scram-sha-512", "--kafka-user": c.KafkaUser, "PROJECTOR_KAFKA_PASSWORD": c.KafkaPassword,
		"--cassandra-tls": "true", "--cassandra-ca": c.CA, "--cassandra-cert": c.ClientCert, "--cassandra-key": c.ClientKey,
		"--cassandra-user": c.CassandraUser, "--cassandra-password-file": passwordFile, "--cassandra-dc": "datacenter1",
	}
	site := servers.Site(t)
	s := with(site, right, nil)
	createOnColdServers(s)

	for _, mechanism := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
		s := with(site, right, settings{"--kafka-sasl": mechanism})
		projector := s.Project()
		event := s.Traffic.Cargo("By "+mechanism, model.Public)
		s.Feed(harness.JSONLines(event), "publish", "--wait", "-").Exits(0)
		s.OK("query", "get", event.Vessel.String(), "--center", "oslo").Says(event.Name)
		projector.Terminate()
	}
	s.OK("replay")
	s.OK("verify")
	with(site, right, settings{"--kafka-server-name": testbed.ServerName, "--cassandra-server-name": testbed.ServerName}).OK("verify")

	stranger, err := testbed.NewCredentials(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	const wrongPassword = "not-the-password"
	for _, wrong := range []struct {
		server  string
		changes settings
		says    string
		// A server that just hangs up may be starting, so run waits for it.
		unsure bool
	}{
		{"Kafka", settings{"PROJECTOR_KAFKA_PASSWORD": wrongPassword}, "wrong user name or password", false},
		{"Kafka", settings{"PROJECTOR_KAFKA_PASSWORD": wrongPassword, "--kafka-sasl": "plain"}, "wrong user name or password", false},
		{"Kafka", settings{"--kafka-user": "nobody", "--kafka-sasl": "scram-sha-256"}, "wrong user name or password", false},
		{"Kafka", settings{"--kafka-ca": stranger.CA}, "unknown authority", false},
		{"Kafka", settings{"--kafka-server-name": "other.invalid"}, "another host name", false},
		{"Kafka", settings{"--kafka-cert": "", "--kafka-key": ""}, "client certificate", false},
		{"Kafka", settings{"--kafka-cert": stranger.ClientCert, "--kafka-key": stranger.ClientKey}, "client certificate", false},
		{"Kafka", settings{"--kafka-sasl": "", "--kafka-user": "", "PROJECTOR_KAFKA_PASSWORD": ""}, "credentials", true},
		{"Kafka", settings{"--kafka-tls": "", "--kafka-ca": "", "--kafka-cert": "", "--kafka-key": ""}, "TLS", true},
		{"Cassandra", settings{"--cassandra-password-file": "", "PROJECTOR_CASSANDRA_PASSWORD": wrongPassword}, "wrong user name or password", false},
		{"Cassandra", settings{"--cassandra-user": "", "--cassandra-password-file": ""}, "authentication is required", false},
		{"Cassandra", settings{"--cassandra-ca": stranger.CA}, "unknown authority", false},
		{"Cassandra", settings{"--cassandra-server-name": "other.invalid"}, "another host name", false},
		{"Cassandra", settings{"--cassandra-cert": "", "--cassandra-key": ""}, "client certificate", false},
		{"Cassandra", settings{"--cassandra-cert": stranger.ClientCert, "--cassandra-key": stranger.ClientKey}, "client certificate", false},
		{"Cassandra", settings{"--cassandra-dc": "elsewhere"}, "data center", false},
		{"Cassandra", settings{"--cassandra-tls": "", "--cassandra-ca": "", "--cassandra-cert": "", "--cassandra-key": ""}, "TLS", true},
	} {
		t.Log(wrong.changes)
		s := with(site, right, wrong.changes)
		commands := [][]string{{"query", "list", "--center", "oslo"}}
		if wrong.server == "Kafka" {
			commands = [][]string{{"publish", "-"}}
		}
		if !wrong.unsure {
			commands = append(commands, []string{"run"})
		}
		for _, command := range commands {
			result := s.Feed(harness.JSONLines(s.Traffic.Cargo("Refused", model.Public)), command...)
			result.Exits(2).Says(wrong.server, wrong.says).Within(15 * time.Second)
			if strings.Contains(result.Stderr, wrongPassword) || strings.Contains(result.Stderr, c.KafkaPassword) {
				t.Errorf("a password was printed by %s", result)
			}
		}
	}
}
