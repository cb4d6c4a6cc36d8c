package testbed

import "testing"

func TestConflictingOptions(t *testing.T) {
	for _, opts := range []Options{{Secure: true, Nodes: 2}, {ClientCertificates: true}, {Nodes: -1}, {RemoteNodes: 1}} {
		if s, err := Start(t.Context(), opts); err == nil {
			s.Stop()
			t.Errorf("%+v was accepted", opts)
		}
	}
}
