package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAPasswordFileAsEditorsSaveIt(t *testing.T) {
	for _, content := range []string{"p\u00e5", "\ufeffp\u00e5\r\n", "\xff\xfep\x00\xe5\x00\r\x00\n\x00"} {
		path := filepath.Join(t.TempDir(), "password")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, password, err := (security{PasswordFile: path}).load("kafka"); password != "p\u00e5" {
			t.Errorf("%q gave %q, %v", content, password, err)
		}
	}
}
