package kafka

import (
	"context"
	"net"
	"strconv"
	"strings"

	kafkagosasl "github.com/segmentio/kafka-go/sasl"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/vesselprojector/vessel-projector/internal/fault"
)

// mechanism returns the login for both libraries, or nil for none.
func (c Config) mechanism() (sasl.Mechanism, error) {
	name := strings.ToLower(c.Mechanism)
	switch {
	case name == "" && c.Username == "" && c.Password == "":
		return nil, nil
	case name == "" || c.Username == "" || c.Password == "":
		return nil, fault.Permanent("SASL for Kafka needs all of a mechanism, a user name and a password")
	case name == "plain":
		return plain.Auth{User: c.Username, Pass: c.Password}.AsMechanism(), nil
	case name == "scram-sha-256":
		return scram.Auth{User: c.Username, Pass: c.Password}.AsSha256Mechanism(), nil
	case name == "scram-sha-512":
		return scram.Auth{User: c.Username, Pass: c.Password}.AsSha512Mechanism(), nil
	}
	return nil, fault.Permanent("SASL mechanism %q is none of plain, scram-sha-256 and scram-sha-512", c.Mechanism)
}

// login lends a mechanism of franz-go's to kafka-go.
type login struct{ sasl.Mechanism }

func (l login) Start(ctx context.Context) (kafkagosasl.StateMachine, []byte, error) {
	broker := kafkagosasl.MetadataFromContext(ctx)
	session, first, err := l.Authenticate(ctx, net.JoinHostPort(broker.Host, strconv.Itoa(broker.Port)))
	return loginSession{session}, first, err
}

type loginSession struct{ sasl.Session }

func (s loginSession) Next(_ context.Context, challenge []byte) (done bool, response []byte, err error) {
	return s.Challenge(challenge)
}
