package harness

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// watchMemory samples the high-water mark until the process ends. The figure
// that wait(2) gives will not do: on Linux it starts at the parent's own peak.
func (p *Process) watchMemory() {
	defer close(p.done)
	process, err := procfs.NewProc(p.Pid())
	if err != nil {
		<-p.child.Done()
		return
	}
	for pause := time.Millisecond; ; pause = min(pause+time.Millisecond, 25*time.Millisecond) {
		select {
		case <-p.child.Done():
			return
		case <-time.After(pause):
		}
		if status, err := process.NewStatus(); err == nil {
			p.peakKiB = max(p.peakKiB, int(status.VmHWM>>10))
		}
	}
}

// CPU returns what running processes have used so far, or 0 where there is no /proc.
func CPU(pids ...int) (total time.Duration) {
	for _, pid := range pids {
		process, err := procfs.NewProc(pid)
		if err != nil {
			return 0
		}
		stat, _ := process.Stat() // one that has just exited counts for nothing
		total += time.Duration(stat.CPUTime() * float64(time.Second))
	}
	return total
}

// CassandraPids returns the Java processes that listen on the nodes' ports, as
// far as /proc shows them.
func (s *Servers) CassandraPids() (pids []int) {
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return nil
	}
	const listening = 0x0a
	v4, _ := fs.NetTCP()  //nolint:staticcheck // netlink is faster, but this is read once
	v6, _ := fs.NetTCP6() //nolint:staticcheck // likewise
	sockets := map[string]bool{}
	for _, socket := range slices.Concat(v4, v6) {
		onPort := func(host string) bool { return strings.HasSuffix(host, fmt.Sprint(":", socket.LocalPort)) }
		if socket.St == listening && slices.ContainsFunc(s.Hosts, onPort) {
			sockets[fmt.Sprintf("socket:[%d]", socket.Inode)] = true
		}
	}
	processes, _ := fs.AllProcs()
	for _, process := range processes {
		if name, _ := process.Comm(); name != "java" {
			continue
		}
		files, _ := process.FileDescriptorTargets()
		if slices.ContainsFunc(files, func(file string) bool { return sockets[file] }) {
			pids = append(pids, process.PID)
		}
	}
	return pids
}
