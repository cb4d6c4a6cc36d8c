package main

import (
	"fmt"
	"time"

	"golang.org/x/time/rate"

	"github.com/vesselprojector/vessel-projector/internal/ingest/registry"
	"github.com/vesselprojector/vessel-projector/internal/write/metrics"
)

// registry returns nil if no schema registry was given. The client waits only briefly for a registry that is down.
func (a *app) registry() (*registry.Client, error) {
	return a.newRegistry(registry.Config{Patience: 15 * time.Second})
}

// patientRegistry is for run. The client waits out an outage, and reports it in the log and the probes.
func (a *app) patientRegistry(health *metrics.Health) (*registry.Client, error) {
	const activity = "asking the schema registry"
	warnings := &rate.Sometimes{Interval: 5 * time.Second}
	return a.newRegistry(registry.Config{Waiting: func(cause error) {
		if cause == nil {
			health.Moving(activity)
			return
		}
		health.Waiting(activity, cause)
		warnings.Do(func() { a.log.Warn("waiting for the schema registry", "cause", cause) })
	}})
}

func (a *app) newRegistry(config registry.Config) (_ *registry.Client, err error) {
	if a.SchemaRegistry == "" {
		return nil, nil
	}
	config.URL, config.Username = a.SchemaRegistry, a.RegistrySecurity.User
	config.TLS, config.Password, err = a.RegistrySecurity.load("schema-registry")
	if err != nil {
		return nil, err
	}
	client, err := registry.New(config)
	if err != nil {
		return nil, fmt.Errorf("--schema-registry: %w", err)
	}
	return client, nil
}

// noteNeedSchema warns that the tables may lack events, hides among them.
func (a *app) noteNeedSchema(count int) {
	if count > 0 {
		a.say(`%d records behind a schema registry's prefix could not be read, and are dead letters. `+
			`If they are Avro, "projector replay --schema-registry URL" with their registry applies them.`, count)
	}
}
