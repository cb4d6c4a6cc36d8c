package server

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/vesselprojector/vessel-projector/events"
)

// digest is a token's hash. Digests have one length, so comparing them tells nothing of a token's.
type digest = [sha256.Size]byte

// tokens is a file of tokens. One goroutine may reload it while others use it.
type tokens struct {
	path   string
	grants atomic.Pointer[map[digest]*grant] // the map is nil while the file is bad
}

func (t *tokens) broken() bool { return *t.grants.Load() == nil }

func (t *tokens) find(token string) (*grant, error) {
	grants := *t.grants.Load()
	if grants == nil {
		return nil, errNoTokens
	}
	given := sha256.Sum256([]byte(token))
	var found *grant
	for known, g := range grants {
		if subtle.ConstantTimeCompare(given[:], known[:]) == 1 {
			found = g
		}
	}
	if found == nil {
		return nil, errUnauthorized
	}
	return found, nil
}

// reload revokes the tokens that the file no longer has. A bad file has none, because its edit may have been meant
// to revoke any of them.
func (t *tokens) reload() error {
	grants, err := readTokens(t.path)
	var before map[digest]*grant
	if loaded := t.grants.Load(); loaded != nil {
		before = *loaded
	}
	for key, g := range grants {
		if old := before[key]; old != nil && old.Centers[0] == g.Centers[0] {
			grants[key] = old
		}
	}
	t.grants.Store(&grants)
	cause := errUnauthorized
	if err != nil {
		cause = errNoTokens
	}
	for key, old := range before {
		if grants[key] != old {
			old.revoke(cause)
		}
	}
	return err
}

// tokenLine splits at the last space, because a center's name may hold spaces. A token has the characters that
// RFC 6750 allows.
var tokenLine = regexp.MustCompile(`^(.+?)\s+([\w.~+/-]{16,}=*)$`)

// readTokens quotes nothing of the file in its errors, because any word of a bad line may be a token.
func readTokens(path string) (map[digest]*grant, error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("--tokens: %w", err)
	}
	grants := map[digest]*grant{}
	for i, line := range strings.Split(strings.TrimPrefix(string(file), "\ufeff"), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		words := tokenLine.FindStringSubmatch(line)
		if words == nil || tokenLine.MatchString(words[1]) { // a second token would pass for a part of the center

			return nil, fmt.Errorf(`--tokens: line %d is not CENTER TOKEN, with a token of 16 characters or more, `+
				`such as "openssl rand -hex 32" prints`, i+1)
		}
		center, err := events.LookupCenter(words[1])
		key := sha256.Sum256([]byte(words[2]))
		switch {
		case err != nil || center == anyCenter:
			return nil, fmt.Errorf("--tokens: line %d does not start with the name of one center", i+1)
		case grants[key] != nil:
			return nil, fmt.Errorf("--tokens: line %d repeats a token; each opens one center", i+1)
		}
		g := &grant{Centers: []string{center}}
		g.valid, g.revoke = context.WithCancelCause(context.Background())
		grants[key] = g
	}
	return grants, nil
}
