package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
)

type object = map[string]any

// writeBentoConfig returns the path of Bento's settings for a site. They are
// written as JSON, which is also YAML.
func writeBentoConfig(s site, rows shapes) (string, error) {
	output := bentoOutput(s, rows.departed)
	if rows.docked && rows.departed { // only a mixed workload pays for the switch
		output = object{"switch": object{"cases": []object{
			{"check": `this.exists("last_departure_port")`, "output": bentoOutput(s, true)},
			{"output": bentoOutput(s, false)},
		}}}
	}
	config, err := json.Marshal(object{
		"http":    object{"enabled": false},
		"metrics": object{"none": object{}},
		"logger":  object{"level": "WARN"},
		"input": object{"kafka_franz": object{
			"seed_brokers":   strings.Split(s.brokers, ","),
			"topics":         []string{s.topic},
			"consumer_group": s.topic,
			// At the default of 1,024, one slow batch can pause its partition
			// for up to a second.
			"checkpoint_limit": 1 << 20,
			// A waiting fetch holds up the shutdown, and nothing else.
			"fetch_max_wait": "500ms",
		}},
		"output": output,
	})
	if err != nil {
		return "", err
	}
	path := filepath.Join(s.dir, "bento.yaml")
	return path, os.WriteFile(path, config, 0o600)
}

func bentoOutput(s site, departed bool) object {
	statement, fields := blindBatch(s.keyspace, departed)
	return object{"cassandra": object{
		"addresses":     strings.Split(s.cassandra, ","),
		"query":         statement,
		"args_mapping":  "root = [this." + strings.Join(fields, ", this.") + "]",
		"consistency":   "LOCAL_QUORUM",
		"max_in_flight": inFlight,
		// At the default of 600 ms, a long GC pause costs it retries and backoff.
		"timeout": "10s",
	}}
}
