//go:build faults && unix

package faults_test

import (
	"net"
	"os"
	"regexp"
	"testing"

	"github.com/vesselprojector/vessel-projector/integration/harness"
)

// The demo has servers of its own, and is given dead addresses to ignore.
func TestDemo(t *testing.T) {
	for name, interruptAt := range map[string]string{"to its end": "", "interrupted": "Creating the topic"} {
		t.Run(name, func(t *testing.T) {
			s, temporary := new(harness.Servers).Site(t), t.TempDir()
			s.Env = []string{"TMPDIR=" + temporary}
			demo := s.Start("demo")
			if interruptAt != "" {
				demo.AwaitLog(interruptAt)
				demo.Signal(os.Interrupt)
				demo.Wait().Exits(2)
			} else {
				demo.Wait().Exits(0).Says("Q5:", "[_ALL]", "[le-havre]", "not found", "4 vessels", " 0 wrong")
			}
			addresses := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindAllString(demo.Log(), 2)
			if left, err := os.ReadDir(temporary); len(addresses) != 2 || len(left) > 0 || err != nil {
				t.Errorf("servers at %v left %v behind (%v)", addresses, left, err)
			}
			for _, address := range addresses {
				if conn, err := net.Dial("tcp", address); err == nil {
					conn.Close()
					t.Errorf("the server at %s is still there", address)
				}
			}
		})
	}
}
