// Package fault tells passing failures from failures that need an operator,
// for Kafka and Cassandra alike.
package fault

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v4"
)

// ErrPermanent matches an error that needs an operator.
var ErrPermanent = errors.New("waiting will not mend this")

// Permanent returns an error that matches [ErrPermanent].
func Permanent(format string, args ...any) error { return Errorf(ErrPermanent, format, args...) }

// Errorf returns an error that matches kind, without kind's text in its message.
func Errorf(kind error, format string, args ...any) error {
	return kindError{fmt.Errorf(format, args...), kind}
}

type kindError struct {
	error
	kind error
}

func (e kindError) Unwrap() []error { return []error{e.error, e.kind} }

// Handshake names the cause of a failure to connect, if it lies in TLS.
func Handshake(err error, secure bool) error {
	var (
		authority x509.UnknownAuthorityError
		name      x509.HostnameError
		invalid   *tls.CertificateVerificationError
		plain     tls.RecordHeaderError
	)
	switch {
	case errors.As(err, &authority):
		return Permanent("the server's certificate is signed by an unknown authority; give its CA file")
	case errors.As(err, &name):
		return Permanent("the server's certificate is for another host name (%v); give the server name to expect", name)
	case errors.As(err, &invalid):
		return Permanent("the server's certificate is not valid: %v", invalid.Err)
	case errors.As(err, &plain):
		return Permanent("the server does not speak TLS on this port")
	case strings.Contains(err.Error(), "tls: internal error"), strings.Contains(err.Error(), "tls: user canceled"):
		return err // from a proxy that is overloaded, or a server that is shutting down
	case strings.Contains(err.Error(), "remote error: tls:"):
		return Permanent("the server refused the TLS handshake (%v); check the client certificate", err)
	case !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, syscall.ECONNRESET):
		return err
	case secure:
		return fmt.Errorf("the server hung up (%w); if it is up, check that this port speaks TLS, and what credentials it needs", err)
	}
	return fmt.Errorf("the server hung up (%w); if it is up, it may need TLS or a password", err)
}

// Backoff returns waits that grow from 50 ms to most, and never give up.
func Backoff(most time.Duration) backoff.BackOff {
	return backoff.NewExponentialBackOff(backoff.WithInitialInterval(50*time.Millisecond),
		backoff.WithMultiplier(2), backoff.WithMaxInterval(most), backoff.WithMaxElapsedTime(0))
}

// Poll calls check until it reports true or fails, and pauses between calls. If ctx
// ends first, the error says what was being waited for.
func Poll(ctx context.Context, what string, pause time.Duration, check func() (bool, error)) error {
	for {
		if done, err := check(); done || err != nil {
			return err
		}
		if err := Sleep(ctx, pause); err != nil {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
	}
}

// Sleep waits for d, or returns the reason that ctx ended first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
