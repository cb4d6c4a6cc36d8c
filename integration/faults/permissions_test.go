//go:build faults && unix

package faults_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/integration/testbed"
)

// The manual's table of least permissions is enough for each role, and a
// missing permission is named. So is a guardrail, which binds only such roles.
func TestLeastPermissions(t *testing.T) {
	const password = "for-this-test"
	users := ""
	for _, user := range []string{"admin", "setup", "projector", "publisher"} {
		users += fmt.Sprintf(" user_%s=%q", user, password)
	}
	servers := harness.StartLocal(t, testbed.Options{
		Secure: true, CassandraYAML: "authorizer: CassandraAuthorizer\ncolumn_value_size_fail_threshold: 350B",
		KafkaProperties: "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer\n" +
			"super.users=User:ANONYMOUS;User:admin\n" +
			"listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required" + users + ";",
	})
	c, site := servers.Local.Credentials, servers.Site(t)
	as := func(kafkaUser, cassandraUser, cassandraPassword string) *harness.Site {
		return with(site, settings{
			"--kafka-ca": c.CA, "--kafka-sasl": "plain", "--kafka-user": kafkaUser, "PROJECTOR_KAFKA_PASSWORD": password,
			"--cassandra-ca": c.CA, "--cassandra-user": cassandraUser, "PROJECTOR_CASSANDRA_PASSWORD": cassandraPassword,
		}, nil)
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(site.Brokers...), kgo.DialTLSConfig(clientTLS(t, c)), kgo.SASL(plain.Auth{User: "admin", Pass: password}.AsMechanism()))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	onTopic := func(user string, operations ...kadm.ACLOperation) *kadm.ACLBuilder {
		return kadm.NewACLs().Allow("User:" + user).Topics(site.Topic.Name).ResourcePatternType(kadm.ACLPatternLiteral).Operations(operations...)
	}
	for _, acl := range []*kadm.ACLBuilder{
		onTopic("setup", kadm.OpCreate, kadm.OpDescribe, kadm.OpDescribeConfigs),
		onTopic("publisher", kadm.OpWrite),
		onTopic("projector", kadm.OpRead, kadm.OpDescribeConfigs),
		kadm.NewACLs().Allow("User:projector").Groups("vessel-projector-").ResourcePatternType(kadm.ACLPatternPrefixed).Operations(kadm.OpRead),
	} {
		results, err := kadm.NewClient(client).CreateACLs(t.Context(), acl)
		for _, r := range results {
			err = errors.Join(err, r.Err)
		}
		if err != nil {
			t.Fatal(err)
		}
		// The controller answers before the broker knows.
		site.Eventually("the broker has the ACL", func() error {
			described, err := kadm.NewClient(client).DescribeACLs(t.Context(), acl.AllowHosts())
			if err == nil && slices.ContainsFunc(described, func(r kadm.DescribeACLsResult) bool { return len(r.Described) == 0 }) {
				err = errors.New("it is not listed")
			}
			return err
		})
	}
	createOnColdServers(as("setup", c.CassandraUser, c.CassandraPassword))

	session := superuser(t, servers)
	defer session.Close()
	for _, cql := range []string{
		`CREATE ROLE reader WITH LOGIN = true AND PASSWORD = '` + password + `'`,
		`CREATE ROLE projector WITH LOGIN = true AND PASSWORD = '` + password + `'`,
		`GRANT SELECT ON KEYSPACE ` + site.Keyspace + ` TO reader`,
		`GRANT SELECT ON KEYSPACE ` + site.Keyspace + ` TO projector`,
		`GRANT MODIFY ON KEYSPACE ` + site.Keyspace + ` TO projector`,
	} {
		if err := session.Query(cql).Exec(); err != nil {
			t.Fatal(err)
		}
	}

	projector, publisher := as("projector", "projector", password), as("publisher", "reader", password)
	running := projector.Project()
	event := site.Traffic.Cargo("Least", model.Public)
	publisher.Feed(harness.JSONLines(event), "publish", "--wait", "-").Exits(0)
	publisher.OK("query", "name", "least", "--center", "oslo").Says(event.Name)
	for _, command := range [][]string{{"status"}, {"replay"}, {"verify", "--repair"}, {"switch", site.Keyspace}} {
		projector.OK(command...)
	}

	// Any keyspace may hold readers that a switch has to move.
	other := as("setup", c.CassandraUser, c.CassandraPassword).Sibling()
	other.Migrate()
	projector.Run("switch", site.Keyspace).Exits(2).Says("SELECT", other.Keyspace+".keyspace_record")
	if err := session.Query(`GRANT SELECT ON ` + other.Keyspace + `.keyspace_record TO projector`).Exec(); err != nil {
		t.Fatal(err)
	}
	site.Eventually("the grant has passed Cassandra's cache", func() error {
		if result := projector.Run("switch", site.Keyspace); result.Code != 0 {
			return errors.New(result.String())
		}
		return nil
	})
	running.Terminate()

	projector.Feed(harness.JSONLines(event), "publish", "-").Exits(2).Says("Topic Authorization Failed")
	projector.Run("run", "--group", "another").Exits(2).Says("Group Authorization Failed")
	as("projector", "reader", password).Run("run").Exits(2).Says("MODIFY")

	large := site.Traffic.Cargo(strings.Repeat("𠀀", 100), model.Public)
	publisher.Feed(harness.JSONLines(large), "publish", "-").Exits(0)
	projector.Run("run").Exits(2).Says("column_value_size")
}
