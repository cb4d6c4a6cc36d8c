//go:build real && unix

package real_test

import (
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/oauth2/clientcredentials"

	"github.com/vesselprojector/vessel-projector/integration/harness"
)

const (
	keycloakVersion = "26.7.3"
	tokenLifetime   = 15 * time.Second
	clientSecret    = "a-secret-for-tests"
	// A short run is quicker without Java's optimizing compiler.
	keycloakJava = "-Xmx768m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Djava.net.preferIPv4Stack=true"
)

// The tokens of client "projector" are for Kafka, and those of "billing" are for another service.
var keycloakRealm = fmt.Sprintf(`{"realm": "fleet", "enabled": true, "accessTokenLifespan": %.0f, "clients": [%s, %s]}`,
	tokenLifetime.Seconds(), keycloakClient("projector", "kafka"), keycloakClient("billing", "invoices"))

func keycloakClient(id, audience string) string {
	return fmt.Sprintf(`{"clientId": %q, "secret": %q, "serviceAccountsEnabled": true, "standardFlowEnabled": false,
		"protocolMappers": [{"name": "audience", "protocol": "openid-connect", "protocolMapper": "oidc-audience-mapper",
			"config": {"included.custom.audience": %q, "access.token.claim": "true"}}]}`, id, clientSecret, audience)
}

// keycloak is a running identity provider.
type keycloak struct{ issuer, tokenURL, keysURL string }

// startKeycloak runs Keycloak on loopback until the test ends.
func startKeycloak(t *testing.T) *keycloak {
	t.Helper()
	home := installKeycloak(t)
	site := new(harness.Servers).Site(t)
	address := site.FreeAddress()
	host, port, _ := net.SplitHostPort(address)
	// Java is started directly, because it would outlive a killed kc.sh.
	process := site.Exec("java", append(strings.Fields(keycloakJava),
		"-Dkc.home.dir="+home, "-Djboss.server.config.dir="+filepath.Join(home, "conf"),
		"--add-opens=java.base/java.util=ALL-UNNAMED", "--add-opens=java.base/java.util.concurrent=ALL-UNNAMED",
		"--add-opens=java.base/java.security=ALL-UNNAMED", "--add-opens=java.base/java.lang=ALL-UNNAMED",
		"-Djava.util.logging.manager=org.jboss.logmanager.LogManager", "-Duser.language=en",
		"-Djava.util.concurrent.ForkJoinPool.common.threadFactory="+
			"io.quarkus.bootstrap.forkjoin.QuarkusForkJoinWorkerThreadFactory",
		"-cp", filepath.Join(home, "lib", "quarkus-run.jar"), "io.quarkus.bootstrap.runner.QuarkusEntryPoint",
		"start", "--optimized", "--cache=local",
		"--http-enabled=true", "--http-host="+host, "--http-port="+port, "--hostname=http://"+address)...)

	issuer := "http://" + address + "/realms/fleet"
	k := &keycloak{issuer, issuer + "/protocol/openid-connect/token", issuer + "/protocol/openid-connect/certs"}
	process.Await(func() bool {
		status, _, err := harness.Get(address, "/realms/fleet/protocol/openid-connect/certs")
		return err == nil && status == http.StatusOK
	})
	k.token(t, "projector") // the first is slow, and the product waits only five seconds
	return k
}

// token returns a new access token of a client.
func (k *keycloak) token(t *testing.T, client string) string {
	t.Helper()
	config := clientcredentials.Config{TokenURL: k.tokenURL, ClientID: client, ClientSecret: clientSecret}
	token, err := config.Token(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return token.AccessToken
}

// installKeycloak returns the directory of a Keycloak that has the realm. It is kept
// beside the servers' jars, and appears by a rename, so a directory that exists is complete.
func installKeycloak(t *testing.T) string {
	t.Helper()
	requireProgram(t, "mvn", "Maven")
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	cache, err := os.UserCacheDir()
	check(err)
	cache = filepath.Join(cache, "vessel-projector")
	digest := sha256.Sum256([]byte(keycloakRealm))
	home := filepath.Join(cache, fmt.Sprintf("keycloak-%s-%x", keycloakVersion, digest[:4]))
	if _, err := os.Stat(home); err == nil {
		return home
	}

	check(os.MkdirAll(cache, 0o755))
	work, err := os.MkdirTemp(cache, "fetching-")
	check(err)
	defer os.RemoveAll(work)
	check(os.WriteFile(filepath.Join(work, "fleet-realm.json"), []byte(keycloakRealm), 0o600))
	unpacked := filepath.Join(work, "keycloak-"+keycloakVersion)
	script := filepath.Join(unpacked, "bin", "kc.sh")
	for _, command := range [][]string{
		{"mvn", "--batch-mode", "--quiet", "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy",
			"-Dartifact=org.keycloak:keycloak-quarkus-dist:" + keycloakVersion + ":tar.gz", "-DoutputDirectory=" + work},
		{"tar", "-xzf", "keycloak-quarkus-dist-" + keycloakVersion + ".tar.gz"},
		{script, "build", "--db=dev-file"},
		{script, "import", "--optimized", "--file=fleet-realm.json"},
	} {
		cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
		cmd.Dir, cmd.Env = work, append(os.Environ(), "JAVA_OPTS="+keycloakJava)
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, output)
		}
	}
	check(os.Rename(unpacked, home))
	return home
}
