package main

import (
	"encoding/json"
	"strings"
)

type object = map[string]any

// writeBentoConfig returns the path of Bento's settings for a site. They are
// written as JSON, which is also YAML.
func writeBentoConfig(s site, rows shapes) string {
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
			"seed_brokers":   s.Brokers,
			"topics":         []string{s.Topic.Name},
			"consumer_group": s.Topic.Name,
			// At the default of 1,024, one slow batch can pause its partition
			// for up to a second.
			"checkpoint_limit": 1 << 20,
			// A waiting fetch holds up the shutdown, and nothing else.
			"fetch_max_wait": "500ms",
		}},
		"output": output,
	})
	s.must(err)
	return s.writeFile("bento.yaml", config)
}

func bentoOutput(s site, departed bool) object {
	statement, fields := blindBatch(s.Keyspace, departed)
	return object{"cassandra": object{
		"addresses":     s.Hosts,
		"query":         statement,
		"args_mapping":  "root = [this." + strings.Join(fields, ", this.") + "]",
		"consistency":   "LOCAL_QUORUM",
		"max_in_flight": inFlight,
		// At the default of 600 ms, a long GC pause costs it retries and backoff.
		"timeout": "10s",
	}}
}
