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

// invalidRequest is what the driver returns for a statement that Cassandra refuses.
type invalidRequest struct{ serverError }

func (invalidRequest) Code() int { return gocql.ErrCodeInvalid }

func TestARefusalSaysWhatIsMissing(t *testing.T) {
	kinds := []error{store.ErrRejected, errNoTable, store.ErrNoKeyspace}
	// Each reply matches that many of the kinds, from the first.
	for reply, matches := range map[error]int{
		serverError("java.lang.NullPointerException"):                                                                0,
		invalidRequest{"Guardrail read_consistency_levels violated: Provided values [LOCAL_QUORUM] are not allowed"}: 1,
		invalidRequest{"EACH_QUORUM ConsistencyLevel is only supported for writes"}:                                  1,
		invalidRequest{"Undefined column name topic in table vessel.keyspace_record"}:                                1,
		invalidRequest{"table keyspace_record does not exist"}:                                                       2,
		invalidRequest{"unconfigured table keyspace_record"}:                                                         2,
		serverError("java.lang.IllegalArgumentException: Unknown CF 5f2a1c60-0000-1000-8000-000000000000"):           2,
		invalidRequest{"keyspace vessel does not exist"}:                                                             3,
		invalidRequest{"Keyspace 'vessel' doesn't exist"}:                                                            3,
	} {
		err := new(Cluster).translate(reply)
		for i, kind := range kinds {
			if errors.Is(err, kind) != (i < matches) {
				t.Errorf("%v: matches %q is %t", err, kind, i >= matches)
			}
		}
	}
}

func TestASchemaChangeThatLostToOthersIsSentAgain(t *testing.T) {
	for reply, want := range map[error]int{
		invalidRequest{"Could not perform commit after 12 attempts. Time remaining: 4194ms"}: 2,
		invalidRequest{"table keyspace_record does not exist"}:                               1,
	} {
		sent := 0
		_ = requester{cluster: Borrow(new(gocql.Session))}.do(t.Context(), func(*gocql.Session) error {
			if sent++; sent == 1 {
				return reply
			}
			return nil
		})
		if sent != want {
			t.Errorf("%v: sent %d times, want %d", reply, sent, want)
		}
	}
}
