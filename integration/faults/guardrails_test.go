//go:build faults && unix

package faults_test

import (
	"testing"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/integration/testbed"
)

// Cassandra's guardrails bind only a role that is no superuser, so these servers are secured.
func TestAGuardrailRefusesAnUpgradeBeforeItStopsAnyone(t *testing.T) {
	const password = "for-this-test"
	servers := harness.StartLocal(t, testbed.Options{Secure: true, CassandraYAML: "drop_truncate_table_enabled: false"})
	c, site := servers.Local.Credentials, servers.Site(t)
	site.LimitToReleases()
	as := func(user, password string) *harness.Site {
		return with(site, settings{
			"--kafka-ca": c.CA, "--kafka-sasl": "plain", "--kafka-user": c.KafkaUser, "PROJECTOR_KAFKA_PASSWORD": c.KafkaPassword,
			"--cassandra-ca": c.CA, "--cassandra-user": user, "PROJECTOR_CASSANDRA_PASSWORD": password,
		}, nil)
	}
	admin := as(c.CassandraUser, c.CassandraPassword)
	createOnColdServers(admin.Release(1))
	session := superuser(t, servers)
	defer session.Close()
	must(t, session.Query(`CREATE ROLE operator WITH LOGIN = true AND PASSWORD = '`+password+`'`).Exec())

	projector := admin.Release(1).Project()
	as("operator", password).Run("migrate").Exits(2).Says("Guardrail", "stopped no projector")
	admin.Feed(harness.JSONLines(site.Traffic.Cargo("Belle", model.Public)), "publish", "--wait", "-").Exits(0)
	projector.Terminate()
	admin.OK("migrate").Says("upgraded")
}
