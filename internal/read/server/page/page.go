// Package page is the web page of "projector serve". It is static: the browser reads vessels through the same HTTP API
// as any other client, so the page can show nothing that the API would not.
package page

import (
	"embed"
	"net/http"
)

//go:embed index.html assets
var files embed.FS

// policy lets the page reach only its own server. Trusted Types make the browser refuse any string as HTML, so that a
// vessel's name stays text even if a script here should slip.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Handler serves the page at / and its files under /assets/. They hold no vessel data, so they need no token.
func Handler() http.Handler {
	serve := http.FileServerFS(files)
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", serve)
	mux.Handle("GET /assets/{file}", serve)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		mux.ServeHTTP(w, r)
	})
}
