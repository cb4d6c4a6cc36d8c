package server

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/vesselprojector/vessel-projector/events"
)

// grant is the centers that a caller may read as.
type grant struct {
	Centers []string `json:"centers"`
	Any     bool     `json:"any"`

	valid  context.Context //nolint:containedctx // it ends the streams of a token that is revoked
	revoke context.CancelCauseFunc
}

const anyCenter = "*"

func openTo(centers []string) (*grant, error) {
	g := &grant{Centers: []string{}, valid: context.Background()}
	for _, name := range centers {
		center, err := events.LookupCenter(name)
		switch {
		case name == anyCenter:
			g.Any = true
		case err != nil:
			return nil, fmt.Errorf("--center: %w", err)
		case !slices.Contains(g.Centers, center):
			g.Centers = append(g.Centers, center)
		}
	}
	return g, nil
}

func (s *Server) authenticate(r *http.Request) (*grant, error) {
	if s.tokens == nil {
		return s.open, nil
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil, errUnauthorized
	}
	return s.tokens.find(strings.TrimSpace(token))
}

// authorize returns the center in the path, as the tables spell it, if the caller may read as that center.
func (s *Server) authorize(r *http.Request) (string, *grant, error) {
	g, err := s.authenticate(r)
	if err != nil {
		return "", nil, err
	}
	center, err := s.db.Center(r.PathValue("center")).Name()
	if err == nil && !g.Any && !slices.Contains(g.Centers, center) {
		err = errForbidden
	}
	return center, g, err
}

func (s *Server) centers(w http.ResponseWriter, r *http.Request) error {
	g, err := s.authenticate(r)
	if err != nil {
		return err
	}
	if err := parse(r).done(); err != nil {
		return err
	}
	return writeJSON(w, g)
}

// isLoopback reports whether a host, with or without a port, is this one. It asks no resolver, because a web page
// can make its own name resolve to 127.0.0.1.
func isLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	if strings.EqualFold(host, "localhost") {
		return true
	}
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback()
}
