package query_test

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/vesselprojector/vessel-projector/query"
)

func TestReadersImportNoKafkaPrometheusContainersOrCLI(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".", "./querytest").CombinedOutput()
	if err != nil || !strings.Contains(string(out), "gocql") {
		t.Fatalf("%v: %s", err, out)
	}
	if found := regexp.MustCompile(`.*(kafka|franz|prometheus|testcontainers|kong|progressbar).*`).FindAllString(string(out), -1); found != nil {
		t.Error(found)
	}
}

func TestAPrintedConfigHasNoPassword(t *testing.T) {
	config := query.Config{Username: "app", Password: "hunter2"}
	if text := fmt.Sprintf("%v %+v %#v %s", config, config, config, &config); strings.Contains(text, "hunter2") || !strings.Contains(text, "app") {
		t.Error(text)
	}
}
