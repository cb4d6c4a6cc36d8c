package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/vesselprojector/vessel-projector/query"
	"github.com/vesselprojector/vessel-projector/watch"
)

// problem is an error that a caller may see, in the form of RFC 9457.
type problem struct {
	Status int    `json:"status"`
	Title  string `json:"title"`
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

func newProblem(status int, code, detail string) *problem {
	return &problem{status, http.StatusText(status), code, detail}
}

func (p *problem) Error() string { return p.Detail }

func invalid(format string, args ...any) *problem {
	return newProblem(http.StatusBadRequest, "invalid", fmt.Sprintf(format, args...))
}

func unavailable(detail string) *problem {
	return newProblem(http.StatusServiceUnavailable, "unavailable", detail)
}

var (
	errUnauthorized = newProblem(http.StatusUnauthorized, "unauthorized",
		`give a valid token, as "Authorization: Bearer TOKEN"`)
	errForbidden = newProblem(http.StatusForbidden, "forbidden",
		"you may not read as this center; /v1/centers lists those that you may")
	errNotFound = newProblem(http.StatusNotFound, "not_found", "vessel not found")
	errNoRoute  = newProblem(http.StatusNotFound, "no_route", "no such path; see /openapi.yaml")
	errReadOnly = newProblem(http.StatusMethodNotAllowed, "read_only", "this server only reads; use GET")
	errLost     = newProblem(http.StatusGone, "lost",
		"the changes since that id are no longer known; drop what you have kept, and start again with no id")
	errWrongHost = newProblem(http.StatusMisdirectedRequest, "wrong_host",
		"this server has no tokens, so it answers only as localhost or a loopback address")
	// Anyone can guess a receipt, and the reason for a refusal may quote a hidden vessel.
	errRefused = newProblem(http.StatusUnprocessableEntity, "refused",
		`the projector refused the event; "projector dead-letters" says why`)
	errBusy     = newProblem(http.StatusTooManyRequests, "busy", "too many reads or streams at once; try again")
	errTooLarge = newProblem(http.StatusInternalServerError, "too_large", query.ErrTooLarge.Error())
	errNotYet   = newProblem(http.StatusServiceUnavailable, "not_projected",
		"the tables are not known to reflect the event yet; try again")

	errUnreadable = unavailable("the tables cannot be read now; try again")
	errNotLoaded  = unavailable("the fleet is not in memory, or not current")
	errNoTokens   = unavailable("the server cannot read its tokens")
	errStopping   = unavailable("the server is stopping; try again")
)

// explain returns what a caller may know of an error. Other errors may name servers, so they go only to the log.
func (s *Server) explain(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	switch {
	case errors.Is(err, query.ErrNotFound):
		return errNotFound
	case errors.Is(err, query.ErrInvalid):
		return invalid("%s", err)
	case errors.Is(err, query.ErrDeadLetter):
		return errRefused
	case errors.Is(err, watch.ErrLost):
		return errLost
	case errors.Is(err, query.ErrTooLarge):
		return errTooLarge
	}
	s.failures.Do(func() { s.log.Warn("reads are failing", "error", err) })
	return errUnreadable
}

func (p *problem) write(w http.ResponseWriter) {
	switch p.Status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusMethodNotAllowed:
		w.Header().Set("Allow", "GET, HEAD")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // it fails only if the caller has left
}
