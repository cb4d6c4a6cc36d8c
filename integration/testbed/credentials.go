package testbed

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/operate/local"
)

// ServerName is the one DNS name in the servers' certificate, which also
// lists their loopback address.
const ServerName = "localhost"

// ClientIdentity is the SPIFFE id in the client's certificate.
const ClientIdentity = "spiffe://localhost/client"

// Credentials is what a client of secured servers needs.
type Credentials struct {
	// CA, ClientCert and ClientKey are paths of PEM files.
	CA, ClientCert, ClientKey string
	// The Kafka user may log in with PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512.
	KafkaUser, KafkaPassword string
	// The Cassandra user is the stock superuser.
	CassandraUser, CassandraPassword string

	serverPEM string // key, then certificate: the form both servers read
}

// NewCredentials makes a new authority in dir, and certificates signed by it.
// Start calls it; a test calls it for credentials that no server trusts.
func NewCredentials(dir string) (*Credentials, error) {
	ca, err := issue(nil, &x509.Certificate{
		Subject:               pkix.Name{CommonName: "local authority " + rand.Text()},
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
	})
	if err != nil {
		return nil, err
	}
	server, err := issue(ca, &x509.Certificate{
		Subject:     pkix.Name{CommonName: "server"},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		DNSNames:    []string{ServerName},
		IPAddresses: []net.IP{net.ParseIP(local.Loopback(0))},
	})
	if err != nil {
		return nil, err
	}
	spiffe, err := url.Parse(ClientIdentity)
	if err != nil {
		return nil, err
	}
	client, err := issue(ca, &x509.Certificate{
		URIs:        []*url.URL{spiffe},
		Subject:     pkix.Name{CommonName: "client"},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	if err != nil {
		return nil, err
	}

	c := &Credentials{
		CA:                filepath.Join(dir, "ca.pem"),
		ClientCert:        filepath.Join(dir, "client.pem"),
		ClientKey:         filepath.Join(dir, "client.key"),
		KafkaUser:         "projector",
		KafkaPassword:     rand.Text(),
		CassandraUser:     "cassandra",
		CassandraPassword: "cassandra",
		serverPEM:         filepath.Join(dir, "server.pem"),
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	err = errors.Join(
		os.WriteFile(c.CA, ca.certPEM, 0o600),
		os.WriteFile(c.ClientCert, client.certPEM, 0o600),
		os.WriteFile(c.ClientKey, client.keyPEM, 0o600),
		os.WriteFile(c.serverPEM, slices.Concat(server.keyPEM, server.certPEM), 0o600),
	)
	if err != nil {
		return nil, err
	}
	return c, nil
}

type identity struct {
	cert            *x509.Certificate
	key             *ecdsa.PrivateKey
	certPEM, keyPEM []byte
}

// issue signs cert for a new key. With no issuer, the key signs for itself.
func issue(issuer *identity, cert *x509.Certificate) (*identity, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if issuer == nil {
		issuer = &identity{cert: cert, key: key}
	}
	cert.NotBefore = time.Now().Add(-time.Hour)
	cert.NotAfter = time.Now().AddDate(0, 1, 0)
	certDER, err := x509.CreateCertificate(rand.Reader, cert, issuer.cert, &key.PublicKey, issuer.key)
	if err != nil {
		return nil, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	return &identity{
		cert:    cert,
		key:     key,
		certPEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		keyPEM:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
	}, nil
}
