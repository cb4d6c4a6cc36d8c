//go:build real && unix

package real_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
)

// The commands are read from the manual, and run as they stand there.
func TestRestoreByTheManual(t *testing.T) {
	backUp, restore := manualCommands(t, "Take a backup"), manualCommands(t, "Restore")
	op := newOperator(t)
	s := op.site
	s.Create(2)
	projector := s.Project()

	secret, gone := s.Traffic.Cargo("Secret", model.Public), s.Traffic.Cargo("Gone from the topic", model.Public)
	s.Topic.Producer().SendRaw(&kgo.Record{Value: []byte("garbage")})
	s.Topic.Send(append(s.Traffic.Fleet(50), secret, gone)...)
	s.CatchUp()
	op.paste(backUp).Exits(0)

	// From here on, only the backup can give a new keyspace the fleet.
	for partition, end := range s.Topic.Ends() {
		s.Topic.Trim(partition, end)
	}
	s.Get("le-havre", secret.Vessel).Exits(0)
	s.Topic.Send(s.Traffic.Hide(secret))
	s.CatchUp()
	s.Get("le-havre", secret.Vessel).Exits(1)
	projector.Terminate()

	op.paste(restore).Exits(0)

	restored := s.Sibling()
	restored.Keyspace = "vessel_2"
	s.Get("le-havre", secret.Vessel).Exits(1).Notes(restored.Keyspace)
	s.Get(secret.Center, secret.Vessel).Exits(0).Notes(restored.Keyspace)
	s.Get("le-havre", gone.Vessel).Exits(0).Notes(restored.Keyspace)
	restored.Check()
	if letters := s.DeadLetters(); len(letters) != 1 {
		t.Errorf("want the backup's one dead letter, got %+v", letters)
	}

	// If the old keyspace is lost, an empty one holds the readers' pointer.
	s.CQL(`DROP KEYSPACE %s`)
	restored.Project()
	s.OK("migrate")
	s.OK("switch", restored.Keyspace)
	s.Get("le-havre", secret.Vessel).Exits(1).Notes(restored.Keyspace)
	s.Get("le-havre", gone.Vessel).Exits(0).Notes(restored.Keyspace)
}

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// manualCommands returns the shell blocks of one section of docs/backup.md.
func manualCommands(t *testing.T, heading string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join("..", "..", "docs", "backup.md"))
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	var commands strings.Builder
	for _, block := range shellBlock.FindAllStringSubmatch(section, -1) {
		commands.WriteString(block[1])
	}
	if commands.Len() == 0 {
		t.Fatalf("docs/backup.md has no commands under %q", heading)
	}
	return commands.String()
}

// paste runs commands in the operator's shell. It stops at the first that fails, and ends any background job.
func (op *operator) paste(commands string) harness.Result {
	const prelude = `set -e; trap 'for job in $(jobs -p); do kill "$job"; done; wait' EXIT` + "\n"
	return op.shell.Exec("bash", "-c", prelude+commands).Wait()
}
