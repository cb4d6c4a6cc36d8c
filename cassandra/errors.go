package cassandra

import (
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
	"syscall"

	"github.com/gocql/gocql"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

// errTombstones matches a read that Cassandra gave up on.
var errTombstones = errors.New("too many tombstones")

// These are the kinds of [store.ErrRejected] that say what is missing. A keyspace
// that is missing lacks its tables too, and also matches [store.ErrNoKeyspace].
var (
	errNoTable  = fault.Errorf(store.ErrRejected, "no such table")
	errNoColumn = fault.Errorf(store.ErrRejected, "no such column")
)

// Cassandra uses one code for these errors and for its guardrails, so only the text tells them apart.
var (
	noKeyspace = regexp.MustCompile(`^[Kk]eyspace \S+ does(n't| not) exist`)
	noTable    = regexp.MustCompile(`^([Tt]able \S+ does(n't| not) exist|unconfigured table)`)
	noColumn   = regexp.MustCompile(`^(Undefined column|Unrecognized name)`)
)

// rejection returns the kind of an invalid request.
func rejection(err error) error {
	switch text := err.Error(); {
	case noKeyspace.MatchString(text):
		return errors.Join(store.ErrNoKeyspace, errNoTable)
	case noTable.MatchString(text) || notServedYet(err):
		return errNoTable
	case noColumn.MatchString(text):
		return errNoColumn
	case strings.HasPrefix(text, "Batch too large"):
		return errTooLarge
	}
	return store.ErrRejected
}

func explainHandshake(err error, secure, hasUser bool) error {
	switch code, text := errorCode(err), err.Error(); {
	case code == gocql.ErrCodeCredentials && !undecided(err) && hasUser:
		return fault.Permanent("wrong user name or password: %v", err)
	case code == gocql.ErrCodeCredentials && !undecided(err):
		return fault.Permanent("authentication is required: give a user name and password, "+
			"or a client certificate whose identity has a role (%v)", err)
	case strings.Contains(text, "TLS/SSL") || strings.Contains(text, "unsupported protocol response version"):
		return fault.Permanent("the server and this client disagree on whether to use TLS: %v", err)
	}
	return fault.Handshake(err, secure)
}

// undecided reports whether a refusal only means that system_auth is out of reach.
func undecided(err error) bool { return strings.Contains(err.Error(), "Unable to perform auth") }

func errorCode(err error) int {
	if request, ok := errors.AsType[gocql.RequestError](err); ok {
		return request.Code()
	}
	return -1
}

// timedOut reports whether the same request may well succeed if sent again.
func timedOut(err error) bool {
	switch errorCode(err) {
	case gocql.ErrCodeWriteTimeout, gocql.ErrCodeReadTimeout, gocql.ErrCodeOverloaded:
		return true
	case gocql.ErrCodeInvalid: // Cassandra 6 gives up on a change to the schema if other changes keep coming first
		return strings.HasPrefix(err.Error(), "Could not perform commit")
	}
	return errors.Is(err, gocql.ErrTimeoutNoResponse)
}

// notServedYet reports a new table, which Cassandra lists a moment before it can read it.
func notServedYet(err error) bool {
	return errorCode(err) == gocql.ErrCodeServer && strings.Contains(err.Error(), "Unknown CF")
}

func disconnected(err error) bool {
	var network *net.OpError
	return errors.As(err, &network) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, syscall.ECONNRESET) || errors.Is(err, gocql.ErrConnectionClosed) ||
		errors.Is(err, gocql.ErrNoConnections) || errors.Is(err, gocql.ErrSessionClosed)
}

// translate turns the driver's errors into this package's, in one place.
func (c *Cluster) translate(err error) error {
	switch {
	case disconnected(err):
		return c.lost(err)
	case errorCode(err) == gocql.ErrCodeUnauthorized && !undecided(err):
		return fault.Permanent("Cassandra refused: %v; grant that permission", err)
	case strings.Contains(err.Error(), "READ_TOO_MANY_TOMBSTONES"):
		return fault.Errorf(errTombstones, "from Cassandra: %w; raise its tombstone_failure_threshold", err)
	case errorCode(err) == gocql.ErrCodeInvalid || notServedYet(err):
		return fault.Errorf(rejection(err), "Cassandra refused: %w", err)
	}
	return fmt.Errorf("from Cassandra: %w", err)
}
