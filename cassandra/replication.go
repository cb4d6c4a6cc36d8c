package cassandra

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/progress"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// The replication at which a keyspace was last whole is in the comment of table
// keyspace_record. Every node has the schema, whereas a row would be read from
// a quorum that may be empty.
const wholePrefix = "Set by projector migrate. Last whole at replication "

func wholeComment(r store.Replicas) string {
	text, _ := json.Marshal(r) // a map of numbers cannot fail
	return " WITH comment = " + quote(wholePrefix+string(text))
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// replicationOf returns the options as a CQL map. The replicas replace any option with the same key.
func replicationOf(options map[string]string, replicas store.Replicas) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(options)) {
		if replicas[key] == 0 {
			pairs = append(pairs, quote(key)+": "+quote(options[key]))
		}
	}
	for _, dataCenter := range slices.Sorted(maps.Keys(replicas)) {
		pairs = append(pairs, quote(dataCenter)+": "+strconv.Itoa(replicas[dataCenter]))
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

func (k *keyspace) loadReplication(ctx context.Context) (r store.Replication, err error) {
	if r.Now, err = k.replicas(ctx); err != nil {
		return r, err
	}
	var comment string
	const selectComment = `SELECT comment FROM system_schema.tables WHERE keyspace_name = ? AND table_name = ?`
	err = k.get(ctx, k.bind(selectComment, k.name, metadataTable.name), &comment)
	if text, ok := strings.CutPrefix(comment, wholePrefix); ok && json.Unmarshal([]byte(text), &r.Whole) != nil {
		r.Whole = store.Replicas{} // damaged, so nothing is known to be whole
	}
	return r, err
}

// checkReplication checks the writers' data center, or the local data center if the writers' is not known.
func (k *keyspace) checkReplication(ctx context.Context, r store.Replication, writers string) (err error) {
	if r.Whole == nil || r.IsWhole() {
		return nil
	}
	if writers == "" {
		if writers, err = k.local(ctx, "data_center"); err != nil {
			return err
		}
	}
	return r.Check(k.name, writers)
}

// recheckReplication is for a writer that has just read nothing, as it would from empty replicas. Any change ends
// the attempt, because the replicas may have been filled only after they answered. The next attempt checks the change.
func (k *keyspace) recheckReplication(ctx context.Context) error {
	now, err := k.replicas(ctx)
	if err != nil || maps.Equal(now, k.checked) {
		return err
	}
	return fmt.Errorf("the replication of keyspace %q has changed", k.name)
}

// replicator implements [store.Replicator].
type replicator struct{ migration }

// OpenReplicator implements [store.Migrator].
func (c *Cluster) OpenReplicator(_ context.Context, name string, report progress.Func) (store.Replicator, error) {
	m, err := c.newMigration(name, report)
	return replicator{m}, err
}

func (r replicator) Load(ctx context.Context) (store.Replication, error) {
	return r.loadReplication(ctx)
}

func (r replicator) Alter(ctx context.Context, replicas store.Replicas) error {
	options, err := r.replicationOptions(ctx)
	if err != nil {
		return err
	}
	return r.define(ctx, fmt.Sprintf(`ALTER KEYSPACE %q WITH replication = %s`, r.name, replicationOf(options, replicas)))
}

func (k *keyspace) RecordWhole(ctx context.Context, replicas store.Replicas) error {
	return k.define(ctx, `ALTER TABLE ks.`+metadataTable.name+wholeComment(replicas))
}

// writesLand is longer than a node waits for the replicas of a write.
const writesLand = 5 * time.Second

// Fill reads every table at ALL. Cassandra answers such a read only once it has
// repaired the replicas that differ.
func (r replicator) Fill(ctx context.Context) (err error) {
	k := &keyspace{requester: r.requester, name: r.name}
	k.everyReplica = true
	if k.Metadata, err = k.Reload(ctx); err != nil && !errors.Is(err, store.ErrUnfilled) {
		return err
	}
	if err := k.checkAmongWriters(ctx); err != nil {
		return err
	}
	// A write that began under the previous replication may miss a new replica, so wait until such writes have landed.
	nodes, err := k.countNodes(ctx)
	if err != nil {
		return err
	}
	if err := k.awaitAgreement(ctx, nodes); err != nil {
		return err
	}
	if err := fault.Sleep(ctx, writesLand); err != nil {
		return err
	}
	present, err := k.schema(ctx)
	if err != nil {
		return err
	}
	for _, t := range allTables(k.Indexing) {
		if present[t.name] == nil || t.indexed != nil {
			continue
		}
		if err := k.readAll(ctx, t, r.progress); err != nil {
			return err
		}
	}
	return nil
}

// readAll selects every column, as Cassandra repairs only those that are selected.
func (k *keyspace) readAll(ctx context.Context, t *table, report progress.Func) error {
	if i := slices.Index(vesselTables[k.Indexing], t); i >= 0 {
		return drain(newRows(k).Scan(ctx, projection.Table(i)), t, report)
	}
	all := slices.Concat(t.columns(), t.static).in(k.WriteFormat)
	s := tableScan[struct{}]{table: t, selected: all.String(), pageRows: 100} // a dead letter may be large
	s.reader = func() ([]any, func() struct{}) {
		return make([]any, len(all)), func() struct{} { return struct{}{} } // the driver skips a nil target
	}
	return drain(s.pages(ctx, k), t, report)
}

func drain[T any](pages iter.Seq2[[]T, error], t *table, report progress.Func) error {
	var done int64
	for page, err := range pages {
		if err != nil {
			return err
		}
		done += int64(len(page))
		report.Report("filling "+t.name, done, 0)
	}
	return nil
}
