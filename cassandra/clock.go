package cassandra

import "time"

// clockTolerance is how far this machine's clock may be from Cassandra's and
// still be used, which spares stamps the jitter of a measurement.
const clockTolerance = 200 * time.Millisecond

// clockReading ties Cassandra's time to this process's monotonic clock.
type clockReading struct{ local, server time.Time }

// now returns Cassandra's time. Each read of a keyspace's metadata corrects it.
func (c *Cluster) now() time.Time {
	reading := c.clock.Load()
	return reading.server.Add(time.Since(reading.local))
}

// setClock takes the time that Cassandra gave in reply to a request sent then.
func (c *Cluster) setClock(sent, server time.Time) {
	now := time.Now()
	earliest, latest := server.Add(-clockTolerance), server.Add(now.Sub(sent)+clockTolerance)
	if wall := now.Round(0); wall.After(earliest) && wall.Before(latest) {
		server = wall
	}
	c.clock.Store(&clockReading{now, server})
}
