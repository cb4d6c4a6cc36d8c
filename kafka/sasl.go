package kafka

import (
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/vesselprojector/vessel-projector/internal/fault"
)

// PasswordLogin returns the mechanism "plain", "scram-sha-256" or
// "scram-sha-512", or nil if all three arguments are empty.
func PasswordLogin(mechanism, user, password string) (sasl.Mechanism, error) {
	name := strings.ToLower(mechanism)
	switch {
	case name == "" && user == "" && password == "":
		return nil, nil
	case name == "" || user == "" || password == "":
		return nil, fault.Permanent("SASL for Kafka needs all of a mechanism, a user name and a password")
	case name == "plain":
		return plain.Auth{User: user, Pass: password}.AsMechanism(), nil
	case name == "scram-sha-256":
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism(), nil
	case name == "scram-sha-512":
		return scram.Auth{User: user, Pass: password}.AsSha512Mechanism(), nil
	}
	return nil, fault.Permanent("SASL mechanism %q is none of those with a password: plain, scram-sha-256 and scram-sha-512", mechanism)
}

// loginRefused explains the broker's SASL_AUTHENTICATION_FAILED.
func (c *Client) loginRefused() error {
	var cause string
	switch c.config.Login.Name() {
	case "OAUTHBEARER":
		cause = "the broker refused the token; check its expiry, audience and scope"
	case "AWS_MSK_IAM":
		cause = "the broker refused the AWS credentials; check them, and that they allow kafka-cluster:Connect"
	default:
		return fault.Permanent("SASL authentication failed: wrong user name or password")
	}
	if c.seen.Load() { // these credentials are renewed, and earlier ones were good
		return fmt.Errorf("SASL authentication failed: %s", cause)
	}
	return fault.Permanent("SASL authentication failed: %s", cause)
}
