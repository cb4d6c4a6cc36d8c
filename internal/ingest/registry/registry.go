// Package registry turns Avro behind a Confluent schema registry's prefix into
// JSON, so that one decoder reads both.
package registry

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/vesselprojector/vessel-projector/internal/fault"
)

// ErrUnavailable matches the error of a registry that gave no answer about a schema.
var ErrUnavailable = errors.New("the schema registry is unavailable")

// UnreadableError is a fault of a value or its schema, not of the registry.
type UnreadableError struct{ Cause string }

func (e *UnreadableError) Error() string { return e.Cause }

func unreadable(format string, args ...any) error {
	return &UnreadableError{strings.ToValidUTF8(fmt.Sprintf("%.300s", fmt.Sprintf(format, args...)), "?")}
}

// Config says where the registry is, and what to do while it is away.
type Config struct {
	URL                string
	Username, Password string
	TLS                *tls.Config // nil for the system's authorities
	// Patience is how long to wait for a registry that is down; a refused login
	// fails at once. With 0, the client waits without end in both cases.
	Patience time.Duration
	// Waiting, if set, is told each cause of a wait, and nil when that ends.
	Waiting func(cause error)
}

// Client is safe for concurrent use. It connects when it first needs a schema.
type Client struct {
	config Config
	api    *sr.Client
	asking chan struct{} // holds a token while the registry is being asked

	mu      sync.RWMutex
	answers map[uint32]answer
	bytes   int // roughly the memory that the answers take

	served int // an id that the registry has served; guarded by asking
}

// answer is what the registry said of an id.
type answer struct {
	schema *schema
	bytes  int       // the most memory that the schema takes
	err    error     // why there is no schema
	missed time.Time // when the registry was asked, if it did not know the id or forbade it
}

const (
	prefixBytes = 5
	cacheBytes  = 32 << 20
	// registryLag is how long a registry's node may lack a schema that a record already uses.
	registryLag = 5 * time.Second
)

// New checks the configuration. Its errors never hold the URL, which may have a secret in it.
func New(config Config) (*Client, error) {
	address, err := url.Parse(config.URL)
	switch {
	case strings.Contains(config.URL, "@"):
		return nil, errors.New("the URL holds credentials; give the user and the password apart from it")
	case err != nil || address.Host == "" || address.RawQuery != "" || address.Scheme != "http" && address.Scheme != "https":
		return nil, errors.New("not a URL like https://registry:8081")
	case config.TLS != nil && address.Scheme == "http":
		return nil, errors.New("TLS is asked for, but the URL starts with http://")
	case config.Password != "" && config.Username == "":
		return nil, errors.New("there is a password but no user")
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config.TLS, IdleConnTimeout: time.Minute}
	options := []sr.ClientOpt{
		sr.URLs(strings.TrimRight(config.URL, "/")), sr.UserAgent("vessel-projector"),
		sr.HTTPClient(&http.Client{Transport: boundedTransport{transport}, Timeout: 5 * time.Second}),
	}
	if config.Username != "" {
		options = append(options, sr.BasicAuth(config.Username, config.Password))
	}
	if config.Waiting == nil {
		config.Waiting = func(error) {}
	}
	api, err := sr.NewClient(options...)
	return &Client{config: config, api: api, asking: make(chan struct{}, 1), answers: map[uint32]answer{}}, err
}

// Needed reports whether value has a registry's prefix, and no JSON behind it.
func Needed(value []byte) bool {
	if len(value) < prefixBytes || value[0] != 0 || HasLongID(value) {
		return false
	}
	// A short Avro value can happen to be a JSON number.
	text := strings.TrimLeft(string(value[prefixBytes:]), "\ufeff \t\r\n")
	return strings.IndexAny(text, `{["`) != 0 || !json.Valid([]byte(text))
}

// HasLongID reports whether value seems to have an id of 8 bytes in its prefix.
// The first 4 are then zero, and no registry gives the id 0.
func HasLongID(value []byte) bool {
	return len(value) >= prefixBytes+4 && string(value[:prefixBytes]) == "\x00\x00\x00\x00\x00"
}

// JSON converts a value for which a registry is [Needed], from a record with
// that timestamp. The error is an [*UnreadableError], the context's, or a
// permanent [ErrUnavailable]. If the value is damaged, the error comes with the
// JSON of what precedes the damage.
func (c *Client) JSON(ctx context.Context, value []byte, recorded time.Time) ([]byte, error) {
	id := binary.BigEndian.Uint32(value[1:prefixBytes])
	s, err := c.schema(ctx, id, recorded)
	if err != nil {
		return nil, err
	}
	doc, err := s.toJSON(value[prefixBytes:])
	if err != nil {
		return doc, unreadable("cannot be read as Avro of schema %d: %v", id, err)
	}
	return doc, nil
}

// schema believes that an id is unknown only if the registry said so at least
// registryLag after the record. So made-up ids delay the topic by no more than that.
func (c *Client) schema(ctx context.Context, id uint32, recorded time.Time) (*schema, error) {
	due := recorded.Add(registryLag)
	if time.Until(recorded) > registryLag {
		due = time.Now() // the producer's clock is wrong
	}
	for {
		a, err := c.lookUp(ctx, id, due)
		if err != nil {
			return nil, err
		}
		if a.holdsAt(due) {
			return a.schema, a.err
		}
		if err := fault.Sleep(ctx, min(time.Until(due), time.Second)); err != nil {
			return nil, err
		}
	}
}

// holdsAt reports whether the answer is final for a record whose schema was due by t.
func (a answer) holdsAt(t time.Time) bool { return a.missed.IsZero() || !a.missed.Before(t) }

func (c *Client) cached(id uint32, due time.Time) (answer, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	a, found := c.answers[id]
	return a, found && a.holdsAt(due)
}

func (c *Client) lookUp(ctx context.Context, id uint32, due time.Time) (answer, error) {
	if a, found := c.cached(id, due); found {
		return a, nil
	}
	select {
	case c.asking <- struct{}{}:
		defer func() { <-c.asking }()
	case <-ctx.Done():
		return answer{}, context.Cause(ctx)
	}
	if a, found := c.cached(id, due); found {
		return a, nil
	}
	a, err := c.await(ctx, id)
	if err == nil {
		c.remember(id, a)
	}
	return a, err
}

func (c *Client) remember(id uint32, a answer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bytes > cacheBytes {
		clear(c.answers)
		c.bytes = 0
	}
	c.answers[id] = a
	c.bytes += 512 + a.bytes
}
