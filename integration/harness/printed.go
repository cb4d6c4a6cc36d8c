package harness

import (
	"fmt"
	"strings"
)

// Printed fails unless the process has written that text to its standard output.
func (p *Process) Printed(text string) error {
	if !strings.Contains(p.stdout.String(), text) {
		return fmt.Errorf("%q has not been printed by %s", text, p)
	}
	return nil
}
