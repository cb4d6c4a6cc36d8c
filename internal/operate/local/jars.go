package local

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Jars is a server's Maven artifacts; Maven adds what they depend on.
type Jars struct {
	Name, Version string
	Artifacts     []Artifact
}

// Artifact is a jar's Maven coordinates.
type Artifact struct{ Group, ID, Version string }

// CassandraJars returns the jars of a release of Cassandra.
func CassandraJars(version string) Jars {
	return Jars{"Cassandra", version, []Artifact{{"org.apache.cassandra", "cassandra-all", version}}}
}

// KafkaJars returns the jars of Kafka 4 or later.
func KafkaJars(version string) Jars {
	return Jars{"Kafka", version, []Artifact{
		{"org.apache.kafka", "kafka_2.13", version}, {"org.slf4j", "slf4j-simple", "1.7.36"},
		{"org.apache.kafka", "kafka-tools", version},
	}}
}

const copyDependencies = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies"

// fetch returns the cached directory of the jars. The directory appears by a
// rename, so a directory that exists is complete.
func (j Jars) fetch(ctx context.Context, say func(string)) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("nowhere to keep %s's jars: %w", j.Name, err)
	}
	cache = filepath.Join(cache, "vessel-projector")
	lib := filepath.Join(cache, strings.ToLower(j.Name)+"-"+j.Version)
	if exists(lib) {
		return lib, nil
	}

	mvn, err := exec.LookPath("mvn")
	if err != nil {
		return "", fmt.Errorf("mvn is not installed; install Maven, which fetches %s on the first run", j.Name)
	}
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	work, err := os.MkdirTemp(cache, "fetching-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(work)
	pom := filepath.Join(work, "pom.xml")
	if err := os.WriteFile(pom, j.pom(), 0o644); err != nil {
		return "", err
	}

	say(fmt.Sprintf("fetching %s %s with Maven into %s (first run only)", j.Name, j.Version, cache))
	err = runToEnd(ctx, filepath.Join(work, "log"), mvn,
		"--batch-mode", "--quiet", "--file", pom, copyDependencies, "-DincludeScope=runtime", "-DoutputDirectory=lib")
	if err != nil {
		return "", fmt.Errorf("fetching %s with Maven: %w", j.Name, err)
	}
	// Losing the rename to another process's fetch is as good as winning it.
	if err := os.Rename(filepath.Join(work, "lib"), lib); err != nil && !exists(lib) {
		return "", err
	}
	return lib, nil
}

func (j Jars) pom() []byte {
	pom := []byte(`<project>
<modelVersion>4.0.0</modelVersion>
<groupId>local</groupId><artifactId>servers</artifactId><version>0</version>
<dependencies>
`)
	for _, a := range j.Artifacts {
		pom = fmt.Appendf(pom, "<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></dependency>\n",
			a.Group, a.ID, a.Version)
	}
	return append(pom, "</dependencies>\n</project>\n"...)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
