package cassandra

import (
	"errors"
	"testing"

	"github.com/gocql/gocql"

	"github.com/vesselprojector/vessel-projector/internal/store"
)

// serverError is what the driver returns for an exception inside Cassandra.
type serverError string

func (serverError) Code() int         { return gocql.ErrCodeServer }
func (e serverError) Message() string { return string(e) }
func (e serverError) Error() string   { return string(e) }

func TestATableThatIsStillBeingCreatedCountsAsMissing(t *testing.T) {
	for reply, missing := range map[serverError]bool{
		"java.lang.IllegalArgumentException: Unknown CF 5f2a1c60-0000-1000-8000-000000000000": true,
		"java.lang.NullPointerException": false,
	} {
		if err := new(Cluster).translate(reply); errors.Is(err, store.ErrRejected) != missing {
			t.Errorf("%v: counts as missing is %t", err, !missing)
		}
	}
}
