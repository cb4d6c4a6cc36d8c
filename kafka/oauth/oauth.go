// Package oauth logs in to Kafka with SASL/OAUTHBEARER. Give what it returns as
// the Login of a publisher's configuration.
package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/vesselprojector/vessel-projector/internal/fault"
)

// Client is an OAuth client that may use the client credentials grant.
type Client struct {
	TokenURL string
	ID       string
	Secret   string `json:"-"`
	Scopes   []string
}

// Format keeps the secret out of logs.
func (c Client) Format(f fmt.State, _ rune) { fmt.Fprintf(f, "{%s %v}", c.ID, c.Scopes) }

// ClientCredentials asks for a token when first needed, and again as each is
// about to expire. The SASL extensions may be nil.
func ClientCredentials(client Client, extensions map[string]string) (sasl.Mechanism, error) {
	endpoint, err := url.Parse(client.TokenURL)
	switch {
	case err != nil || endpoint.Host == "" || endpoint.User != nil || endpoint.Scheme != "https" && endpoint.Scheme != "http":
		return nil, fault.Permanent("the OAuth token URL must be like https://HOST/PATH, with no password in it")
	case client.ID == "" || client.Secret == "":
		return nil, fault.Permanent("OAuth needs the client's id and secret, as its user name and password")
	}
	config := clientcredentials.Config{
		TokenURL: client.TokenURL, ClientID: client.ID, ClientSecret: client.Secret, Scopes: client.Scopes,
	}
	ctx := context.WithValue(context.Background(), oauth2.HTTPClient, &http.Client{Timeout: 5 * time.Second})
	tokens := oauth2.ReuseTokenSource(nil, expiring(func() (*oauth2.Token, error) { return config.Token(ctx) }))
	return oauth.Oauth(func(context.Context) (oauth.Auth, error) {
		token, err := tokens.Token()
		if err != nil {
			return oauth.Auth{}, explain(endpoint.Host, err)
		}
		return oauth.Auth{Token: token.AccessToken, Extensions: extensions}, nil
	}), nil
}

// assumedLifetime is the lifetime of a token whose issuer gives none.
const assumedLifetime = 30 * time.Second

// expiring is a source of tokens that are never kept for ever.
type expiring func() (*oauth2.Token, error)

func (issue expiring) Token() (*oauth2.Token, error) {
	token, err := issue()
	if err == nil && token.Expiry.IsZero() {
		token.Expiry = time.Now().Add(assumedLifetime)
	}
	return token, err
}

// explain leaves out the response's body, which may repeat the secret. It wraps
// nothing, so that a fault in this connection is not taken for the broker's.
func explain(host string, err error) error {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		if failure, ok := errors.AsType[*url.Error](err); ok {
			err = failure.Err
		}
		return fmt.Errorf("no OAuth token from %s: %s", host, err.Error())
	}
	status := refusal.Response.StatusCode
	if status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout {
		return fmt.Errorf("no OAuth token from %s: HTTP status %d", host, status)
	}
	return fault.Permanent("no OAuth token from %s: HTTP status %d, error %q; check the URL, and the client's id, secret and scopes",
		host, status, refusal.ErrorCode)
}

// TokenFile reads the token from a file for every login, so that another
// program can renew it. The SASL extensions may be nil.
func TokenFile(path string, extensions map[string]string) (sasl.Mechanism, error) {
	if _, err := readToken(path); err != nil {
		return nil, fault.Permanent("%w", err)
	}
	return oauth.Oauth(func(context.Context) (oauth.Auth, error) {
		token, err := readToken(path)
		return oauth.Auth{Token: token, Extensions: extensions}, err
	}), nil
}

func readToken(path string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		// The path is left out, because a user may have given the token itself as the path.
		return "", fmt.Errorf("cannot read the OAuth token file: %w", errors.Unwrap(err))
	}
	words := strings.Fields(strings.TrimPrefix(string(content), "\ufeff"))
	if len(words) != 1 {
		return "", errors.New("the OAuth token file must hold one token and nothing else")
	}
	return words[0], nil
}
