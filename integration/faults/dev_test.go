//go:build faults && unix

package faults_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"testing"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/internal/operate/local"
)

// freePorts returns the first of six in a row.
func freePorts(s *harness.Site) (first int) {
	s.Eventually("six ports in a row are free", func() error {
		_, port, _ := net.SplitHostPort(s.FreeAddress())
		first, _ = strconv.Atoi(port)
		var err error
		for i := range 5 {
			err = errors.Join(err, local.CheckFree(fmt.Sprint("127.0.0.1:", first+1+i)))
			s.FreeAddress() // so that it is not given out again
		}
		return err
	})
	return first
}

// dev has servers of its own, and is given dead addresses to ignore.
func TestDev(t *testing.T) {
	s, dir := new(harness.Servers).Site(t), t.TempDir()
	port := freePorts(s)
	args := []string{"dev", "--dir", dir, "--port", strconv.Itoa(port)}
	user := *s
	user.Brokers, user.Hosts = []string{fmt.Sprint("127.0.0.1:", port)}, []string{fmt.Sprint("127.0.0.1:", port+1)}
	user.Topic, user.Keyspace = &harness.Topic{Name: "vessel-events"}, "vessel"

	dev := s.Start(args...)
	dev.AwaitLog("Ready")
	s.Run("dev", "--dir", dir, "--port", strconv.Itoa(freePorts(s))).Exits(2).Says(dir, "other servers are running", "--dir")
	s.Run("dev", "--dir", t.TempDir(), "--port", strconv.Itoa(port)).Exits(2).Says("not free", "--port")
	belle := s.Traffic.Cargo("Belle", model.Public)
	user.Feed(harness.JSONLines(belle), "publish", "--wait", "-").Exits(0)
	watch := user.Start("watch", "--center", "bergen", "--output", "json", "--limit", "1")
	watch.AwaitLog("Watching.")
	// No projector would write this again, were it lost.
	user.OK("migrate", "--departure-ttl", "7h")
	dev.Signal(os.Interrupt)
	dev.Wait().Exits(0).Says("export PROJECTOR_BROKERS=" + user.Brokers[0] + " PROJECTOR_CASSANDRA=" + user.Hosts[0])
	watch.AwaitLog("Not up to date")

	dev = s.Start(args...)
	dev.AwaitLog("Ready")
	user.Get("bergen", belle.Vessel).Exits(0)
	served, path := fmt.Sprint("127.0.0.1:", port+5), "/v1/centers/bergen/vessels/"+belle.Vessel.String()
	dev.AwaitLog("http://" + served + "/")
	s.AwaitStatus(served, path, http.StatusOK)
	user.Run("query", "departures", "FRLEH", "--center", "bergen", "--since", "8h").Exits(2).Says("7h")

	// The watch has been through an outage of both servers.
	user.Feed(harness.JSONLines(s.Traffic.Hide(belle)), "publish", "--wait", "-").Exits(0)
	watch.Wait().Exits(0).Says(belle.Vessel.String(), `"gone":true`)
	s.AwaitStatus(served, path, http.StatusNotFound)
	dev.Signal(os.Interrupt)
	dev.Wait().Exits(0)
}
