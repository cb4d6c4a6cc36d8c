package fault_test

import (
	"crypto/tls"
	"errors"
	"net"
	"testing"

	"github.com/vesselprojector/vessel-projector/internal/fault"
)

func TestOnlyAnAlertAboutTheClientIsPermanent(t *testing.T) {
	const badCertificate, internalError, certificateRequired = 42, 80, 116
	for alert, permanent := range map[tls.AlertError]bool{badCertificate: true, internalError: false, certificateRequired: true} {
		err := fault.Handshake(&net.OpError{Op: "remote error", Err: alert}, true)
		if errors.Is(err, fault.ErrPermanent) != permanent {
			t.Errorf("%v: want permanent: %t", err, permanent)
		}
	}
}
