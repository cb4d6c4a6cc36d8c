package cassandra

import (
	"math"
	"math/big"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/gocql/gocql"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/projection"
)

// slice is a range of a partition's rows. Cassandra fails a read that passes
// too many tombstones, whatever its LIMIT, so a slice that fails is read as two.
type slice interface {
	// where returns conditions to append to a WHERE clause.
	where() (cql string, args []any)
	// split returns smaller slices in clustering order, or none for a single row.
	split() []slice
	// after returns the part that follows a row.
	after(projection.Position) []slice
}

// wholeSlice returns all of a partition, or nil for a table with no clustering.
func wholeSlice(t *table) slice {
	switch {
	case len(t.clustering) == 0:
		return nil
	case t.clustering.has(suffix):
		return suffixSlice{to: pastSuffixes}
	case t.byTime():
		return timeSlice{newest: math.MaxInt64, oldest: math.MinInt64}
	}
	return allIDs("", nil)
}

// idSlice is the rows from one UUID to another, both included, as ranks.
type idSlice struct {
	column      string // the clustering column before uuid, if there is one
	value       any
	first, last *big.Int
}

var one = big.NewInt(1)

func allIDs(column string, value any) idSlice {
	return idSlice{column, value, new(big.Int), new(big.Int).Sub(new(big.Int).Lsh(one, 128), one)}
}

func (s idSlice) where() (string, []any) {
	const ids = ` AND uuid >= ? AND uuid <= ?`
	if s.column == "" {
		return ids, []any{rankedUUID(s.first), rankedUUID(s.last)}
	}
	return ` AND ` + s.column + ` = ?` + ids, []any{s.value, rankedUUID(s.first), rankedUUID(s.last)}
}

func (s idSlice) split() []slice {
	if s.first.Cmp(s.last) == 0 {
		return nil
	}
	low, high := s, s
	low.last = new(big.Int).Rsh(new(big.Int).Add(s.first, s.last), 1)
	high.first = new(big.Int).Add(low.last, one)
	return []slice{low, high}
}

func (s idSlice) after(p projection.Position) []slice {
	rank := projection.RankOf(p.UUID)
	s.first = new(big.Int).Add(new(big.Int).SetBytes(rank[:]), one)
	if s.first.Cmp(s.last) > 0 {
		return nil
	}
	return []slice{s}
}

func rankedUUID(n *big.Int) gocql.UUID {
	var rank projection.Rank
	n.FillBytes(rank[:])
	return gocql.UUID(rank.UUID())
}

// timeSlice is the departures between two times in milliseconds, both included.
type timeSlice struct{ newest, oldest int64 }

func (s timeSlice) where() (string, []any) {
	return ` AND last_departure_time <= ? AND last_departure_time >= ?`, []any{s.newest, s.oldest}
}

func (s timeSlice) split() []slice {
	if s.newest == s.oldest {
		return allIDs("last_departure_time", s.newest).split()
	}
	half := int64(uint64(s.newest-s.oldest) / 2)
	middle := s.oldest + half
	// Most rows are recent, so go back from the present in steps that double.
	now := time.Now().UnixMilli()
	if step := max(now-s.newest, time.Hour.Milliseconds()); s.oldest <= now && now < s.newest {
		middle = now
	} else if 0 < s.newest && s.newest <= now && step < half {
		middle = s.newest - step
	}
	return []slice{timeSlice{s.newest, middle + 1}, timeSlice{middle, s.oldest}}
}

func (s timeSlice) after(p projection.Position) []slice {
	switch {
	case p.At > s.newest:
		return []slice{s}
	case p.At < s.oldest:
		return nil
	}
	rest := allIDs("last_departure_time", p.At).after(p)
	if p.At > s.oldest {
		rest = append(rest, timeSlice{p.At - 1, s.oldest})
	}
	return rest
}

// pastSuffixes sorts after whatever can follow a fragment in a suffix.
var pastSuffixes = strings.Repeat(string(unicode.MaxRune), projection.SuffixLength+1)

// suffixSlice is the name rows from one suffix up to another, which is left out.
type suffixSlice struct {
	from, to string
	afterID  *uuid.UUID // if set, it starts after this row of the first suffix
}

func (s suffixSlice) where() (string, []any) {
	if s.afterID == nil {
		return ` AND suffix >= ? AND suffix < ?`, []any{s.from, s.to}
	}
	return ` AND (suffix, uuid) > (?, ?) AND (suffix) < (?)`, []any{s.from, gocql.UUID(*s.afterID), s.to}
}

func (s suffixSlice) split() []slice {
	next := s.from + "\x00" // the least text after from
	switch {
	case s.afterID != nil:
		return append(allIDs("suffix", s.from).after(projection.Position{UUID: *s.afterID}), suffixSlice{from: next, to: s.to})
	case next >= s.to:
		return allIDs("suffix", s.from).split()
	}
	middle := between([]rune(s.from), []rune(s.to))
	return []slice{suffixSlice{from: s.from, to: middle}, suffixSlice{from: middle, to: s.to}}
}

func (s suffixSlice) after(p projection.Position) []slice {
	return []slice{suffixSlice{from: p.Suffix, to: s.to, afterID: &p.UUID}}
}

// between returns a short text strictly between low and high. Because the text is short,
// repeated splits soon reach a single suffix, which many tombstones may share.
func between(low, high []rune) string {
	for i, lo := range low {
		hi := unicode.MaxRune + 1
		if high != nil {
			hi = high[i]
		}
		if middle, ok := runeBetween(lo, hi); ok {
			return string(low[:i]) + string(middle)
		}
		if lo != hi && len(high) > i+1 {
			return string(high[:i+1])
		}
		if lo != hi {
			high = nil // the text so far is already below high, whatever follows
		}
	}
	return string(low) + "\x00"
}

// runeBetween tries the letters of folded names first.
func runeBetween(lo, hi rune) (rune, bool) {
	for _, r := range []rune{(max(lo, 'a'-1) + min(hi, 'z'+2)) / 2, (lo + hi) / 2, 0xd7ff, 0xe000} {
		if lo < r && r < hi && !utf16.IsSurrogate(r) {
			return r, true
		}
	}
	return 0, false
}
