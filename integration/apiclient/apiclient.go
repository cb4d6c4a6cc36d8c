// Package apiclient reads from "projector serve", for tests. It shares no code with the server.
package apiclient

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/query"
)

// Client is one caller.
type Client struct {
	URL   string
	Token string
	HTTP  *http.Client // nil for the default
}

// Problem is an error that the server answered with.
type Problem struct {
	Status       int
	Code, Detail string
}

func (p *Problem) Error() string { return fmt.Sprintf("%d %s: %s", p.Status, p.Code, p.Detail) }

// Code returns the code of a [Problem], or "" for any other error.
func Code(err error) string {
	if p, ok := errors.AsType[*Problem](err); ok {
		return p.Code
	}
	return ""
}

// Center returns the start of a center's paths.
func Center(name string) string { return "/v1/centers/" + url.PathEscape(name) }

func (c Client) open(ctx context.Context, path string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.URL+path, nil)
	if err != nil {
		return nil, err
	}
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	if c.HTTP == nil {
		c.HTTP = http.DefaultClient
	}
	response, err := c.HTTP.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	return nil, decodeProblem(response.Body)
}

func decodeProblem(body io.Reader) error {
	var p Problem
	if err := json.NewDecoder(body).Decode(&p); err != nil {
		return err
	}
	return &p
}

// Get decodes the answer to a path and its query.
func (c Client) Get(ctx context.Context, path string, answer any) error {
	body, err := c.open(ctx, path)
	if err != nil {
		return err
	}
	defer body.Close()
	text, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, answer)
}

// List reads every page of a list. The path must have a "?".
func (c Client) List(ctx context.Context, path string, limit int) (all []query.Vessel, _ error) {
	for cursor := ""; ; {
		var page query.Page
		if err := c.Get(ctx, fmt.Sprintf("%s&limit=%d&cursor=%s", path, limit, cursor), &page); err != nil {
			return nil, err
		}
		if n := len(page.Vessels); n > limit || n < limit && page.Next != "" {
			return nil, fmt.Errorf("a page of %d has %d vessels", limit, n)
		}
		all, cursor = append(all, page.Vessels...), page.Next
		if cursor == "" {
			return all, nil
		}
	}
}

// Event is a change or a state.
type Event struct {
	Name, ID, Data string `json:"-"`

	UUID   uuid.UUID
	Gone   bool
	Vessel query.Vessel
	Live   bool
}

// Changes yields a stream's events, and then the error that ends it.
func (c Client) Changes(ctx context.Context, center, from string) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		body, err := c.open(ctx, Center(center)+"/changes?from="+from)
		if err != nil {
			yield(Event{}, err)
			return
		}
		defer body.Close()
		for lines := bufio.NewReader(body); ; {
			event, err := readEvent(lines)
			if !yield(event, err) || err != nil {
				return
			}
		}
	}
}

func readEvent(lines *bufio.Reader) (e Event, _ error) {
	for {
		line, err := lines.ReadString('\n')
		if err != nil {
			return e, err
		}
		switch field, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); {
		case field == "event":
			e.Name = value
		case field == "id":
			e.ID = value
		case field == "data":
			e.Data = value
		case field == "" && e.Name == "problem":
			return e, decodeProblem(strings.NewReader(e.Data))
		case field == "" && e.Name != "":
			err := json.Unmarshal([]byte(e.Data), &e)
			return e, err
		}
	}
}
