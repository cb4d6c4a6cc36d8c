// Package api holds the documents that describe the events and the HTTP API.
package api

import _ "embed" // for the document below

// OpenAPI describes what "projector serve" answers.
//
//go:embed openapi.yaml
var OpenAPI string
