package server

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/query"
)

const defaultLimit = 50

// params is a request's query. Reading a parameter takes it out, so those that are left are unknown.
type params struct {
	values url.Values
	err    error // the first fault
}

func parse(r *http.Request) *params {
	values, err := url.ParseQuery(r.URL.RawQuery)
	p := &params{values: values}
	if err != nil {
		p.refuse("the query: %.100s", err)
	}
	return p
}

func (p *params) refuse(format string, args ...any) {
	if p.err == nil {
		p.err = invalid(format, args...)
	}
}

// done returns the first fault, once every known parameter has been read.
func (p *params) done() error {
	for name := range p.values {
		p.refuse("%.40q is not a parameter of this path; see /openapi.yaml", name)
	}
	return p.err
}

func (p *params) all(name string) []string {
	values := p.values[name]
	delete(p.values, name)
	return values
}

func (p *params) lookup(name string) (value string, given bool) {
	values := p.all(name)
	if len(values) == 0 {
		return "", false
	}
	if len(values) > 1 {
		p.refuse("%s: given more than once", name)
	}
	return values[0], true
}

func (p *params) text(name string) string {
	value, _ := p.lookup(name)
	return value
}

func (p *params) number(name string, otherwise int) int {
	value, given := p.lookup(name)
	if !given {
		return otherwise
	}
	n, err := strconv.Atoi(value)
	if err != nil {
		p.refuse("%s: %.40q is not a whole number", name, value)
	}
	return n
}

func (p *params) limit() int {
	n := p.number("limit", defaultLimit)
	if n < 1 || n > query.MaxPageSize {
		p.refuse("limit: %d is not between 1 and %d", n, query.MaxPageSize)
	}
	return n
}

// moment returns a time, and how far back it is if it was given as a duration.
func (p *params) moment(name string) (at time.Time, back time.Duration) {
	value, given := p.lookup(name)
	if !given {
		return time.Time{}, 0
	}
	if back, err := time.ParseDuration(value); err == nil && back > 0 {
		return time.Now().Add(-back), back
	}
	at, err := time.Parse(time.RFC3339, value)
	if err != nil || at.IsZero() {
		p.refuse("%s: %.40q is not a time like 2026-03-01T08:00:00Z, nor a duration like 6h", name, value)
	}
	return at, 0
}

func (p *params) attributes() map[string]string {
	attributes := map[string]string{}
	for _, pair := range p.all("attribute") {
		key, value, found := strings.Cut(pair, "=")
		if _, twice := attributes[key]; !found || twice {
			p.refuse("attribute: %.40q: give each once, as KEY=VALUE", pair)
		}
		attributes[key] = value
	}
	return attributes
}

func (p *params) receipts() (receipts []events.Receipt) {
	for _, value := range p.all("after") {
		receipt, err := events.ParseReceipt(value)
		if err != nil {
			p.refuse("after: %s", err)
		}
		receipts = append(receipts, receipt)
	}
	return receipts
}

// maxMaxAge is a limit because the caller chooses the age, and may be the center that a vessel was just hidden from.
const maxMaxAge = 10 * time.Second

// source returns db, or its fleet in memory if the request allows an age.
func (p *params) source(db *query.DB) *query.DB {
	value, given := p.lookup("max_age")
	if !given {
		return db
	}
	age, err := time.ParseDuration(value)
	if err != nil || age < 0 || age > maxMaxAge {
		p.refuse("max_age: %.40q is not a duration like 1s or 250ms, up to %s", value, maxMaxAge)
	}
	return db.Cached(age)
}
