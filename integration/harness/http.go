package harness

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/operate/local"
)

// Ports are taken in turn, from below those of outgoing connections and of local servers.
const firstPort, portCount = 10000, 9000

var (
	portOffset = rand.Int32N(portCount)
	portsTaken atomic.Int32
)

// FreeAddress returns a loopback address on which nothing listens, and which
// no other test is given.
func (s *Site) FreeAddress() string {
	s.t.Helper()
	var err error
	for range 100 {
		address := fmt.Sprint("127.0.0.1:", firstPort+(portOffset+portsTaken.Add(1))%portCount)
		if err = local.CheckFree(address); err == nil {
			return address
		}
	}
	s.t.Fatal(err)
	return ""
}

// Get asks a projector's --listen address for a path.
func Get(address, path string) (status int, body string, err error) {
	client := http.Client{Timeout: 10 * time.Second}
	response, err := client.Get("http://" + address + path)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}

// AwaitStatus waits until path answers with the status, and returns the body.
func (s *Site) AwaitStatus(address, path string, want int) (body string) {
	s.t.Helper()
	s.Eventually(fmt.Sprint(path, " answers ", want), func() error {
		status, text, err := Get(address, path)
		if body = text; err == nil && status != want {
			err = fmt.Errorf("status %d: %s", status, text)
		}
		return err
	})
	return body
}

// AwaitMetric waits until the sum of the series that start with prefix is accepted.
func (s *Site) AwaitMetric(address, prefix string, accept func(float64) bool) {
	s.t.Helper()
	s.Eventually("metric "+prefix+" has the expected value", func() error {
		_, body, err := Get(address, "/metrics")
		if err != nil {
			return err
		}
		sum, series := 0.0, 0
		for line := range strings.Lines(body) {
			if fields := strings.Fields(line); strings.HasPrefix(line, prefix) {
				value, err := strconv.ParseFloat(fields[len(fields)-1], 64)
				if err != nil {
					return err
				}
				sum, series = sum+value, series+1
			}
		}
		if series == 0 || !accept(sum) {
			return fmt.Errorf("%d series add up to %g", series, sum)
		}
		return nil
	})
}
