// Bare answers every request with the same JSON, as the least that net/http can do: bare ADDRESS BODY.
package main

import (
	"log"
	"net/http"
	"os"
)

func main() {
	body := []byte(os.Args[2])
	log.Fatal(http.ListenAndServe(os.Args[1], http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(body)
	})))
}
