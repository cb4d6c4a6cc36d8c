package cassandra

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/gocql/gocql"

	"github.com/vesselprojector/vessel-projector/projection"
)

// lastRank is the rank of the greatest UUID.
var lastRank = new(big.Int).Sub(new(big.Int).Lsh(big.NewInt(1), 128), big.NewInt(1))

// readPartition reads up to limit rows of Q1, Q4 or Q5, and fewer only at the end.
func readPartition[T any](ctx context.Context, k *Keyspace, sel projection.Selection, columns string,
	after *projection.Position, limit int, scan scanFunc[T],
) ([]T, error) {
	partition := k.shape(sel.Table).partition
	key := appendKey(nil, projection.Rank{}.UUID(), projection.Key{Table: sel.Table, Scope: sel.Scope, Text: sel.Text})[:len(partition)]
	from := k.cql(fmt.Sprintf(`SELECT %s FROM ks.%s WHERE %s`, columns, sel.Table, matching(partition)))
	var rows []T
	read := func(condition string, args ...any) error {
		if len(rows) == limit {
			return nil
		}
		more, err := fetch(ctx, k.requester, bind(from+condition+` LIMIT ?`, slices.Concat(key, args, []any{limit - len(rows)})...), scan)
		rows = append(rows, more...)
		return err
	}

	first := new(big.Int)
	if after != nil {
		rank := projection.RankOf(after.UUID)
		first.SetBytes(rank[:]).Add(first, big.NewInt(1))
	}
	if sel.Table != projection.ByDeparturePort {
		err := halve(first, lastRank, func(low, high *big.Int) error {
			return read(` AND uuid >= ? AND uuid <= ?`, rankedUUID(low), rankedUUID(high))
		})
		return rows, err
	}

	until := sel.Until
	if after != nil && after.At <= until {
		if after.At >= sel.Since {
			if err := read(` AND last_departure_time = ? AND uuid > ?`, after.At, gocql.UUID(after.UUID)); err != nil {
				return nil, err
			}
		}
		until = after.At - 1
	}
	// Negated, as the newest come first.
	err := halve(big.NewInt(-until), big.NewInt(-sel.Since), func(low, high *big.Int) error {
		return read(` AND last_departure_time <= ? AND last_departure_time >= ?`, -low.Int64(), -high.Int64())
	})
	return rows, err
}

// halve reads the range from low to high, both included. Cassandra fails a
// read that passes too many deleted rows, whatever its LIMIT, so a range that
// fails is read as two.
func halve(low, high *big.Int, read func(low, high *big.Int) error) error {
	if low.Cmp(high) > 0 {
		return nil
	}
	err := read(low, high)
	if !errors.Is(err, ErrTombstones) || low.Cmp(high) == 0 {
		return err
	}
	middle := new(big.Int).Add(low, high)
	middle.Rsh(middle, 1)
	if err := halve(low, middle, read); err != nil {
		return err
	}
	return halve(new(big.Int).Add(middle, big.NewInt(1)), high, read)
}

func rankedUUID(n *big.Int) gocql.UUID {
	var rank projection.Rank
	n.FillBytes(rank[:])
	return gocql.UUID(rank.UUID())
}
