package registry

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/vesselprojector/vessel-projector/internal/fault"
)

// Limits on a schema, with all that it refers to.
const (
	maxSchemaBytes = 1 << 20
	maxReferences  = 100
)

// await asks until the registry answers, or patience ends.
func (c *Client) await(ctx context.Context, id uint32) (answer, error) {
	defer c.config.Waiting(nil)
	began := time.Now()
	return backoff.RetryNotifyWithData(func() (answer, error) {
		a, err := c.ask(ctx, id)
		if err == nil {
			return a, nil
		}
		patience := c.config.Patience
		if patience > 0 && ctx.Err() == nil && (errors.Is(err, fault.ErrPermanent) || time.Since(began) > patience) {
			err = fault.Errorf(ErrUnavailable, "cannot get schema %d from the registry: %w", id, err)
			return a, backoff.Permanent(fault.Permanent("%w", err))
		}
		return a, err
	}, backoff.WithContext(fault.Backoff(5*time.Second), ctx), func(err error, _ time.Duration) { c.config.Waiting(err) })
}

// ask fails only if the registry said nothing about the schema.
func (c *Client) ask(ctx context.Context, id uint32) (answer, error) {
	asked := time.Now()
	secret := secrets{tags: map[string]bool{}, fields: map[string]bool{}}
	texts, size, err := c.fetch(ctx, id, secret)
	if err == nil {
		c.served = int(id)
		s, err := parse(texts, secret)
		if err != nil {
			return answer{err: unreadable("schema %d is not valid Avro: %v", id, err)}, nil
		}
		return answer{schema: s, bytes: 32 * size}, nil
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		err = errTooLarge
	}
	if _, ok := errors.AsType[*UnreadableError](err); ok {
		return answer{err: unreadable("schema %d %v", id, err)}, nil
	}
	reply, ok := errors.AsType[*sr.ResponseError](err)
	// The client has no error type for a kind of schema or rule that it does not know.
	if !ok && strings.Contains(err.Error(), "unknown schema ") {
		return answer{err: unreadable("schema %d is of a kind that is not read; only Avro and JSON are", id)}, nil
	}
	if !ok {
		return answer{}, fault.Handshake(err, true)
	}
	// Only the registry's own codes count: a bare 404 may be a proxy's, or a wrong path.
	switch reply.ErrorCode {
	case sr.ErrSchemaNotFound.Code, sr.ErrSubjectNotFound.Code, sr.ErrVersionNotFound.Code:
		return answer{missed: asked, err: unreadable("the registry does not have schema %d, or one that it refers to; "+
			"if it is the wrong registry, replay with the right one", id)}, nil
	}
	if reply.ErrorCode/100 == http.StatusUnprocessableEntity {
		return answer{err: unreadable("the registry calls schema %d, or one that it refers to, invalid (code %d)",
			id, reply.ErrorCode)}, nil
	}
	// A registry with ACLs also forbids an id that does not exist, and waiting would not help.
	if reply.StatusCode == http.StatusForbidden && c.loginWorks(ctx) {
		return answer{missed: asked, err: unreadable("the registry answers 403 for schema %d, though the login works; "+
			"either there is no such schema, or grant access to it and replay", id)}, nil
	}
	// The reply's text is left out, as it could repeat the credentials.
	status := fmt.Sprintf("it answered %d %s", reply.StatusCode, http.StatusText(reply.StatusCode))
	if reply.StatusCode == http.StatusUnauthorized || reply.StatusCode == http.StatusForbidden {
		return answer{}, fault.Permanent(
			"%s; check the user, the password, and that the user may read the topic's subjects", status)
	}
	return answer{}, errors.New(status)
}

// loginWorks reports whether the registry grants some other request. An empty list
// of subjects proves nothing, because some registries give that to a user with no grants.
func (c *Client) loginWorks(ctx context.Context) bool {
	if c.served != 0 {
		if _, err := c.api.SchemaByID(ctx, c.served); err == nil {
			return true
		}
	}
	subjects, err := c.api.Subjects(ctx)
	_, tooMany := errors.AsType[*http.MaxBytesError](err)
	return len(subjects) > 0 || tooMany
}

var errTooLarge = unreadable("is beyond the limit of %d MiB and %d references", maxSchemaBytes>>20, maxReferences)

// fetch returns the texts of the schemas that a schema refers to, then its own text,
// and their total size. It adds their encrypted fields to secret.
func (c *Client) fetch(ctx context.Context, id uint32, secret secrets) (texts []string, size int, err error) {
	seen := map[sr.SchemaReference]bool{}
	var add func(sr.Schema) error
	add = func(s sr.Schema) error {
		size += len(s.Schema)
		switch {
		case s.Schema == "":
			return errors.New("its answer holds no schema")
		case s.Type == sr.TypeJSON:
			return unreadable("is for JSON, but what follows the prefix is not JSON")
		case s.Type != sr.TypeAvro:
			return unreadable("is %s; only Avro and JSON are read", s.Type)
		case size > maxSchemaBytes:
			return errTooLarge
		}
		for _, ref := range s.References {
			ref.Name = ""
			if seen[ref] {
				continue
			}
			seen[ref] = true
			if len(seen) > maxReferences {
				return errTooLarge
			}
			if ref.Subject == "" || ref.Subject == "." || ref.Subject == ".." || ref.Version < -1 || ref.Version == 0 {
				return unreadable("has a reference that no registry can be asked for")
			}
			// Old records still need a schema that has been soft-deleted.
			referred, err := c.api.SchemaByVersion(sr.WithParams(ctx, sr.ShowDeleted), ref.Subject, ref.Version)
			if err != nil {
				return err
			}
			if err := add(referred.Schema); err != nil {
				return err
			}
		}
		texts = append(texts, s.Schema)
		return secret.add(s)
	}
	if id > math.MaxInt32 {
		return nil, 0, unreadable("is no id that a registry gives")
	}
	s, err := c.api.SchemaByID(ctx, int(id))
	if err == nil {
		err = add(s)
	}
	return texts, size, err
}

// boundedTransport stops reading a reply that no schema within the limit needs.
type boundedTransport struct{ http.RoundTripper }

func (t boundedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	reply, err := t.RoundTripper.RoundTrip(request)
	if err == nil && reply.StatusCode == http.StatusOK {
		reply.Body = http.MaxBytesReader(nil, reply.Body, 3*maxSchemaBytes) // the reply escapes the quotes in a schema
	}
	return reply, err
}
