package query_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/vesselprojector/vessel-projector/query"
)

func TestAPrintedConfigHasNoPassword(t *testing.T) {
	config := query.Config{Username: "app", Password: "hunter2"}
	if text := fmt.Sprintf("%v %+v %#v %s", config, config, config, &config); strings.Contains(text, "hunter2") || !strings.Contains(text, "app") {
		t.Error(text)
	}
}
