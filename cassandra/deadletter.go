package cassandra

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/gocql/gocql"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
)

// LetterID is a dead letter's place in the topic.
type LetterID struct {
	Era       int // 0 for the present topic, 1 for the one that it replaced
	Partition int
	Offset    int64
}

// DeadLetter is the verdict on a refused record.
type DeadLetter struct {
	LetterID
	Reason    string
	Subject   uuid.UUID // zero if it could not be read
	Dismissed bool
}

// RefusedRecord is a dead letter with its record.
type RefusedRecord struct {
	DeadLetter
	Key    []byte
	Record events.Record
	Cut    bool // the record was larger than what is kept
}

const (
	letterColumns = `era, partition, offset, reason, subject, dismissed`
	letterKey     = ` WHERE era = ? AND partition = ? AND offset = ?`
	recordColumns = letterColumns + `, recorded_at, key, headers, value, cut`
)

var letterPartition = []string{"era", "partition", "offset"}

func (l *DeadLetter) targets() []any {
	return []any{&l.Era, &l.Partition, &l.Offset, &l.Reason, (*gocql.UUID)(&l.Subject), &l.Dismissed}
}

var scanLetter rowFunc[DeadLetter] = func(iter *gocql.Iter, more ...any) (l DeadLetter, ok bool) {
	ok = iter.Scan(append(l.targets(), more...)...)
	return l, ok
}

var scanRefused rowFunc[RefusedRecord] = func(iter *gocql.Iter, more ...any) (RefusedRecord, bool) {
	// The driver keeps an empty blob apart from null only in a slice that is not nil.
	r := RefusedRecord{Key: []byte{}, Record: events.Record{Value: []byte{}}}
	var headers []byte
	ok := iter.Scan(slices.Concat(r.targets(), []any{&r.Record.Timestamp, &r.Key, &headers, &r.Record.Value, &r.Cut}, more)...)
	r.Cut = json.Unmarshal(headers, &r.Record.Headers) != nil || r.Cut
	return r, ok
}

// StoreDeadLetter stores r, which must then be indexed. It never undoes a dismissal.
func (k *Keyspace) StoreDeadLetter(ctx context.Context, r RefusedRecord) error {
	headers, err := json.Marshal(r.Record.Headers)
	if err != nil {
		return err
	}
	var subject, dismissed any = gocql.UnsetValue, gocql.UnsetValue
	if r.Subject != uuid.Nil {
		subject = gocql.UUID(r.Subject)
	}
	if r.Dismissed {
		dismissed = true
	}
	err = k.exec(ctx, k.bind(`INSERT INTO ks.dead_letters (`+letterColumns+`, recorded_at, key, headers, value, cut) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		r.Era, r.Partition, r.Offset, r.Reason, subject, dismissed, timeOrNull(r.Record.Timestamp), r.Key, headers, r.Record.Value, r.Cut))
	if err != nil {
		return fmt.Errorf("storing a dead letter: %w", err)
	}
	return nil
}

// DeadLetters returns the letters that keep accepts, in the topic's order.
func (k *Keyspace) DeadLetters(ctx context.Context, keep func(DeadLetter) bool) ([]DeadLetter, error) {
	var kept []DeadLetter
	err := k.ScanDeadLetters(ctx, func(page []DeadLetter) error {
		kept = append(kept, slices.DeleteFunc(page, func(l DeadLetter) bool { return !keep(l) })...)
		return nil
	})
	return sortLetters(kept), err
}

// ScanDeadLetters visits every dead letter, a page at a time and in no order.
func (k *Keyspace) ScanDeadLetters(ctx context.Context, visit func([]DeadLetter) error) error {
	return tableScan[DeadLetter]{table: "dead_letters", columns: letterColumns, partition: letterPartition, page: PageRows, read: scanLetter}.run(ctx, k, visit)
}

// DeadLettersAt returns the letters at those places, in the topic's order.
func (k *Keyspace) DeadLettersAt(ctx context.Context, ids []LetterID) ([]DeadLetter, error) {
	offsets := map[LetterID][]int64{}
	for _, id := range ids {
		partition := LetterID{Era: id.Era, Partition: id.Partition}
		offsets[partition] = append(offsets[partition], id.Offset)
	}
	var letters []DeadLetter
	for at, all := range offsets {
		for some := range slices.Chunk(all, 100) {
			s := k.bind(`SELECT `+letterColumns+` FROM ks.dead_letters WHERE era = ? AND partition = ? AND offset IN ?`, at.Era, at.Partition, some)
			found, err := fetch(ctx, k.requester, s, scanLetter.alone)
			if err != nil {
				return nil, err
			}
			letters = append(letters, found...)
		}
	}
	return sortLetters(letters), nil
}

func sortLetters(letters []DeadLetter) []DeadLetter {
	slices.SortFunc(letters, func(a, b DeadLetter) int {
		return cmp.Or(cmp.Compare(b.Era, a.Era), cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Offset, b.Offset))
	})
	return letters
}

// ScanRefused visits every dead letter with its record, in no order.
func (k *Keyspace) ScanRefused(ctx context.Context, visit func(RefusedRecord) error) error {
	const page = 50 // each may be large
	s := tableScan[RefusedRecord]{table: "dead_letters", columns: recordColumns, partition: letterPartition, page: page, read: scanRefused}
	return s.run(ctx, k, func(records []RefusedRecord) error {
		for _, r := range records {
			if err := visit(r); err != nil {
				return err
			}
		}
		return nil
	})
}

// ErrNoLetter means that no record was refused at that place.
var ErrNoLetter = errors.New("no such dead letter")

// Refused returns one dead letter, or [ErrNoLetter].
func (k *Keyspace) Refused(ctx context.Context, id LetterID) (RefusedRecord, error) {
	rows, err := fetch(ctx, k.requester, k.bind(`SELECT `+recordColumns+` FROM ks.dead_letters`+letterKey, id.Era, id.Partition, id.Offset), scanRefused.alone)
	if err != nil || len(rows) == 0 {
		return RefusedRecord{}, cmp.Or(err, ErrNoLetter)
	}
	return rows[0], nil
}

// Dismiss marks a letter as dealt with, or returns [ErrNoLetter].
func (k *Keyspace) Dismiss(ctx context.Context, id LetterID) error {
	if _, err := k.Refused(ctx, id); err != nil {
		return err
	}
	if err := k.exec(ctx, k.bind(`UPDATE ks.dead_letters SET dismissed = true`+letterKey, id.Era, id.Partition, id.Offset)); err != nil {
		return err
	}
	return k.IndexDeadLetters(ctx, []DeadLetter{{LetterID: id, Dismissed: true}})
}

// ClearDeadLetter removes the letter of a record that has since been applied.
func (k *Keyspace) ClearDeadLetter(ctx context.Context, id LetterID) error {
	// In this order, the next attempt still finds the letter.
	if err := k.IndexDeadLetters(ctx, []DeadLetter{{LetterID: id, Dismissed: true}}); err != nil {
		return err
	}
	return k.exec(ctx, k.bind(`DELETE FROM ks.dead_letters`+letterKey, id.Era, id.Partition, id.Offset))
}
