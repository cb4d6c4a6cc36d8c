package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/vesselprojector/vessel-projector/kafka"
	"github.com/vesselprojector/vessel-projector/kafka/mskiam"
	"github.com/vesselprojector/vessel-projector/kafka/oauth"
)

// security has no password flag, because any user of the machine can read a command line.
type security struct {
	TLS          bool   `name:"tls" help:"Use TLS, trusting the system's authorities. The next four flags imply it."`
	CA           string `name:"ca" help:"Trust the authorities in this PEM file instead." placeholder:"FILE"`
	Cert         string `help:"Client certificate, as PEM." placeholder:"FILE"`
	Key          string `help:"Its private key, as PEM, if that is in another file." placeholder:"FILE"`
	ServerName   string `help:"Expect this name in the servers' certificates, in place of their addresses." placeholder:"NAME"`
	User         string `help:"User name." placeholder:"NAME"`
	PasswordFile string `help:"A file that holds the password. Or set ${secret}." placeholder:"FILE"`
}

// load reads the files and the environment. The argument is the prefix of the flags, such as "kafka".
func (s security) load(server string) (config *tls.Config, password string, err error) {
	variable := "PROJECTOR_" + strings.ToUpper(strings.ReplaceAll(server, "-", "_")) + "_PASSWORD"
	password = os.Getenv(variable)
	if s.PasswordFile != "" {
		if password != "" {
			return nil, "", fmt.Errorf("both %s and --%s-password-file are set; keep one", variable, server)
		}
		content, err := os.ReadFile(s.PasswordFile)
		if err != nil {
			// The path is left out, because the user may have given the password by mistake.
			return nil, "", fmt.Errorf("--%s-password-file: %w", server, withoutPath(err))
		}
		content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
		if err != nil {
			return nil, "", fmt.Errorf("--%s-password-file: %w", server, err)
		}
		password = strings.TrimRight(string(content), "\r\n")
	}
	if !s.TLS && s.CA+s.Cert+s.Key+s.ServerName == "" {
		return nil, password, nil
	}
	config = &tls.Config{ServerName: s.ServerName}
	if s.CA != "" {
		pem, err := os.ReadFile(s.CA)
		if err != nil {
			return nil, "", fmt.Errorf("--%s-ca: %w", server, err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, "", fmt.Errorf("--%s-ca: %s holds no PEM certificate", server, s.CA)
		}
	}
	if s.Cert+s.Key != "" {
		pair, err := tls.LoadX509KeyPair(s.Cert, cmp.Or(s.Key, s.Cert))
		if err != nil {
			return nil, "", fmt.Errorf("--%s-cert and --%[1]s-key: %w", server, withoutPath(err))
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, password, nil
}

func withoutPath(err error) error {
	if path, ok := errors.AsType[*os.PathError](err); ok {
		return path.Err
	}
	return err
}

// kafkaLogin is the flags that choose a SASL mechanism.
type kafkaLogin struct {
	SASL       string            `name:"sasl" help:"plain, scram-sha-256, scram-sha-512, oauthbearer or aws-msk-iam." placeholder:"MECHANISM"`
	TokenURL   string            `name:"oauth-url" help:"Get tokens here, with the user and password as the client's id and secret." placeholder:"URL"`
	Scopes     []string          `name:"oauth-scope" help:"Scopes to ask for there." placeholder:"SCOPE"`
	TokenFile  string            `name:"oauth-token-file" help:"Or read the token from this file, for every login." placeholder:"FILE"`
	Extensions map[string]string `name:"oauth-extension" help:"SASL extensions to send with the token." placeholder:"KEY=VALUE" mapsep:","`
}

func (l kafkaLogin) mechanism(user, password string) (sasl.Mechanism, error) {
	name := strings.ReplaceAll(strings.ToLower(l.SASL), "_", "-")
	switch {
	case name == "oauthbearer":
		return l.oauth(user, password)
	case l.TokenURL+l.TokenFile != "" || len(l.Scopes)+len(l.Extensions) > 0:
		return nil, errors.New("the --kafka-oauth flags need --kafka-sasl oauthbearer")
	case name == "aws-msk-iam" && user+password != "":
		return nil, errors.New("--kafka-sasl aws-msk-iam takes no user or password; it finds credentials as the AWS tools do")
	case name == "aws-msk-iam":
		return mskiam.Default(context.Background())
	case name != "" && name != "plain" && !strings.HasPrefix(name, "scram-"):
		return nil, fmt.Errorf("--kafka-sasl: %q is none of plain, scram-sha-256, scram-sha-512, oauthbearer and aws-msk-iam",
			l.SASL)
	}
	return kafka.PasswordLogin(name, user, password)
}

func (l kafkaLogin) oauth(id, secret string) (sasl.Mechanism, error) {
	switch {
	case (l.TokenURL == "") == (l.TokenFile == ""):
		return nil, errors.New("--kafka-sasl oauthbearer needs either --kafka-oauth-url or --kafka-oauth-token-file")
	case l.TokenURL != "":
		return oauth.ClientCredentials(oauth.Client{TokenURL: l.TokenURL, ID: id, Secret: secret, Scopes: l.Scopes}, l.Extensions)
	case id+secret != "" || len(l.Scopes) > 0:
		return nil, errors.New("--kafka-oauth-token-file takes no user, password or scope")
	}
	return oauth.TokenFile(l.TokenFile, l.Extensions)
}
