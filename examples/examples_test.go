package examples_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheManualQuotesTheProducersAsTheyAre(t *testing.T) {
	read := func(name string) string {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	page := read("../docs/publishing.md")
	for language, file := range map[string]string{
		"go": "go/main.go", "python": "python/producer.py", "java": "java/src/main/java/Producer.java",
	} {
		quoted := regexp.MustCompile("(?s)```" + language + "\r?\n(.+?)```").FindStringSubmatch(page)
		if quoted == nil || !strings.Contains(read(file), quoted[1]) {
			t.Errorf("docs/publishing.md does not quote %s as it is", file)
		}
	}
}
