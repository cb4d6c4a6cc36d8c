package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/vesselprojector/vessel-projector/cassandra"
	"github.com/vesselprojector/vessel-projector/internal/write/metrics"
	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
)

// examples formats a command's examples for --help.
func examples(lines ...string) string { return "Example:\n\n  " + strings.Join(lines, "\n  ") }

// duration is a time.Duration that may also be given in days.
type duration time.Duration

func (d *duration) UnmarshalText(text []byte) error {
	s, unit := string(text), time.Duration(1)
	if days, ok := strings.CutSuffix(s, "d"); ok {
		s, unit = days+"h", 24
	}
	parsed, err := time.ParseDuration(s)
	if err != nil || parsed*unit/unit != parsed {
		return fmt.Errorf("%q is not a duration like 90m, 20h or 30d", text)
	}
	*d = duration(parsed * unit)
	return nil
}

// tuneGC tunes the collector, unless the environment has settings of its own.
func tuneGC(percent int, limit int64) {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(percent)
		debug.SetMemoryLimit(limit)
	}
}

// batchFlag is for every command that writes vessels.
type batchFlag struct {
	MaxBatchKiB int `name:"max-batch-kib" help:"Vessels share a logged batch up to this size. By default 5 on a stock server, which warns of larger ones, and 45 while many events are waiting." placeholder:"N"`
}

// writer returns the settings for writing vessels, without the topic. It must precede any other
// use of Cassandra, because it sets the size of the client's batches.
func (f batchFlag) writer(a *app) (config pipeline.Config, err error) {
	if f.MaxBatchKiB < 0 || f.MaxBatchKiB > cassandra.MaxBatchBytes>>10 {
		return config, fmt.Errorf("--max-batch-kib must be from 1 to %d", cassandra.MaxBatchBytes>>10)
	}
	a.maxBatchBytes = f.MaxBatchKiB << 10
	config = pipeline.Config{
		Keyspace: a.Keyspace, Concurrency: (cmp.Or(a.concurrency, 64) + 15) / 16, Log: a.log, Metrics: metrics.New(),
	}
	config.Registry, err = a.registry()
	if err != nil {
		return config, err
	}
	config.Cluster, err = a.cluster()
	return config, err
}

// pipelineFlags are the flags that run and replay share.
type pipelineFlags struct {
	batchFlag
	TrustProducerClocks bool     `help:"Accept a topic whose timestamps the broker does not bound. A reveal from a clock that runs ahead then beats every hide until that time."`
	Concurrency         int      `help:"Requests to Cassandra in flight." default:"64"`
	AcceptGap           []string `help:"Go on at this log start, although records before it are gone unprojected." placeholder:"PARTITION:OFFSET"`
}

// config is like writer, and adds the flags of run and replay.
func (f pipelineFlags) config(a *app) (pipeline.Config, error) {
	a.concurrency = max(0, f.Concurrency)
	config, err := f.writer(a)
	if err != nil {
		return config, err
	}
	if f.Concurrency < 1 || f.Concurrency > 1024 {
		return config, errors.New("--concurrency must be from 1 to 1024")
	}
	config.TrustProducerClocks, config.AcceptGaps = f.TrustProducerClocks, map[int]int64{}
	for _, gap := range f.AcceptGap {
		left, right, _ := strings.Cut(gap, ":")
		partition, err1 := strconv.ParseUint(left, 10, 31)
		offset, err2 := strconv.ParseUint(right, 10, 63)
		if err1 != nil || err2 != nil {
			return config, fmt.Errorf("--accept-gap: %q is not PARTITION:OFFSET", gap)
		}
		config.AcceptGaps[int(partition)] = int64(offset)
	}
	return config, nil
}

type logFlags struct {
	LogFormat string `help:"Logs on standard error (${enum})." enum:"text,json" default:"text" placeholder:"FORMAT"`
	LogLevel  string `help:"The least level that is logged (${enum})." enum:"debug,info,warn,error" default:"info" placeholder:"LEVEL"`
}

func (f logFlags) logger(w io.Writer) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(f.LogLevel)) // the parser admits only slog's names
	options := &slog.HandlerOptions{Level: level}
	if f.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
