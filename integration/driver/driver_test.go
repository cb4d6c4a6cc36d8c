// Package driver_test needs only package query, so that .ci/run can also build it with ScyllaDB's fork of gocql.
package driver_test

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/query"
)

// The server's certificate is for its address, not for "localhost". It is no Cassandra, so Open fails either way.
func TestACertificateIsVerifiedForTheContactPoint(t *testing.T) {
	server := httptest.NewUnstartedServer(nil)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Config.ReadTimeout = time.Second
	server.StartTLS()
	defer server.Close()
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	address, port, _ := net.SplitHostPort(server.Listener.Addr().String())
	for host, wantRefused := range map[string]bool{address: false, "localhost": true} {
		config := query.Config{Hosts: []string{net.JoinHostPort(host, port)}, TLS: &tls.Config{RootCAs: roots}}
		// A name may lead to an address where nothing listens, and only the last failure is kept.
		var refused bool
		var err error
		for attempt := 0; attempt < 30 && !refused && (attempt == 0 || wantRefused); attempt++ {
			_, err = query.Open(t.Context(), config)
			refused = err != nil && strings.Contains(err.Error(), "another host name")
		}
		if refused != wantRefused {
			t.Errorf("%s: got %v", host, err)
		}
	}
}
