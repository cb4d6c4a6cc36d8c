package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
	"github.com/vesselprojector/vessel-projector/internal/write/tracing"
)

type runCmd struct {
	Listen string `help:"Serve /metrics, /livez and /readyz at this address." placeholder:"ADDR"`
	Group  string `help:"The consumer group, which must be this keyspace's alone. By default vessel-projector-KEYSPACE-ID-4." placeholder:"NAME"`
	pipelineFlags
}

func (runCmd) Help() string {
	return "Any number of projectors can share a topic. It waits out outages, and stops on SIGTERM within 10 s.\n\n" +
		examples("projector run --listen :8080")
}

func (c runCmd) Run(ctx context.Context, a *app) error {
	tuneGC(300, 160<<20)
	config, err := c.config(a)
	if err != nil {
		return err
	}
	if config.Topic, err = a.namedTopic(ctx); err != nil {
		return err
	}
	config.Registry, err = a.patientRegistry(config.Metrics.Health)
	if err != nil {
		return err
	}
	tracer, flushSpans := tracing.Start(ctx, version, a.log)
	defer flushSpans()
	config.Tracer = tracer
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	served := make(chan error, 1)
	a.log.Info("starting", "version", version, "keyspace", a.Keyspace, "topic", a.Topic)
	if c.Listen != "" {
		if err := config.Metrics.Identify(version, strings.ToLower(a.Keyspace), a.Topic); err != nil {
			return err
		}
		listener, err := net.Listen("tcp", c.Listen)
		if err != nil {
			return fmt.Errorf("--listen: %w", err)
		}
		server := &http.Server{Handler: config.Metrics.Handler(), ReadHeaderTimeout: 10 * time.Second}
		defer server.Close()
		go func() {
			served <- server.Serve(listener)
			stop()
		}()
		go config.Metrics.WatchSwitch(ctx, config.Cluster, a.Keyspace)
		go config.Metrics.WatchFleet(ctx, config.Cluster, a.Keyspace)
		a.log.Info("serving metrics and probes", "address", listener.Addr().String())
	}
	if err := pipeline.Run(ctx, config, c.Group); err != nil {
		return err
	}
	select {
	case err := <-served:
		return fmt.Errorf("--listen: %w", err)
	default:
		a.log.Info("stopped")
		return nil
	}
}
