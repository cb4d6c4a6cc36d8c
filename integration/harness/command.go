package harness

import "strings"

// RunWithoutTopic runs a command that is given the servers and the keyspace, but no topic.
func (s *Site) RunWithoutTopic(args ...string) Result {
	s.t.Helper()
	args = append(args, "--keyspace", s.Keyspace, "--brokers", strings.Join(s.Brokers, ","), "--cassandra", strings.Join(s.Hosts, ","))
	return s.Exec(s.program, args...).Wait()
}
