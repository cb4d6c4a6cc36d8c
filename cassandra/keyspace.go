package cassandra

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

// keyspace sends requests to one keyspace.
type keyspace struct {
	requester
	name string
	store.Metadata
	checked store.Replicas // the replicas that it had when it was opened
}

var validName = regexp.MustCompile(`^[a-zA-Z0-9_]{1,48}$`)

// keyspaceName checks a name, and lowers its case as CQL does.
func keyspaceName(name string) (string, error) {
	if !validName.MatchString(name) {
		return "", fault.Permanent("keyspace name %q must be 1 to 48 letters, digits and underscores", name)
	}
	return strings.ToLower(name), nil
}

// cql replaces "ks." in a statement with the keyspace's name.
func (k *keyspace) cql(s string) string { return strings.ReplaceAll(s, " ks.", ` "`+k.name+`".`) }

func (k *keyspace) bind(s string, args ...any) statement { return statement{k.cql(s), args} }

// Open implements [store.Cluster].
func (c *Cluster) Open(ctx context.Context, name string) (*store.Keyspace, error) {
	return requester{cluster: c}.open(ctx, name)
}

// OpenReadable implements [store.Cluster].
func (c *Cluster) OpenReadable(ctx context.Context, name string) (*store.Readable, error) {
	k, err := c.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	return k.Readable(), nil
}

// OpenWriter implements [store.Cluster].
func (c *Cluster) OpenWriter(ctx context.Context, name string, resent func(error)) (*store.Keyspace, error) {
	if _, err := c.connect(ctx); err != nil {
		return nil, err
	}
	return requester{cluster: c, fence: &fence{c.dialer.losses.Load(), resent}}.open(ctx, name)
}

func (r requester) open(ctx context.Context, name string) (_ *store.Keyspace, err error) {
	k := &keyspace{requester: r}
	if k.name, err = keyspaceName(name); err != nil {
		return nil, err
	}
	if err := k.loadAcrossDataCenters(ctx); err != nil {
		return nil, err
	}
	if k.Format == 0 {
		return nil, fault.Errorf(store.ErrNoKeyspace, `keyspace %q is not fully migrated; run "projector migrate"`, k.name)
	}
	return k.opened(), nil
}

func (k *keyspace) opened() *store.Keyspace {
	return &store.Keyspace{
		Info:    store.Info{Name: k.name, Metadata: k.Metadata, Now: k.cluster.now},
		Catalog: k, Journal: journal{k}, Rows: newRows(k), Checkpoints: checkpoints{k},
		DeadLetters: deadLetters{k}, Changes: changeLog{k},
	}
}

// Pointers implements [store.Cluster].
func (c *Cluster) Pointers(ctx context.Context) (map[string]string, error) {
	r, pointers := requester{cluster: c}, map[string]string{}
	var name, table, readers string
	var names []string
	selectTables := statement{cql: `SELECT keyspace_name, table_name FROM system_schema.tables`}
	err := r.each(ctx, selectTables, []any{&name, &table}, func() {
		if table == metadataTable.name {
			names = append(names, name)
		}
	})
	for _, name := range names {
		k := keyspace{requester: r, name: name}
		err := r.each(ctx, k.bind(`SELECT readers_keyspace FROM ks.keyspace_record WHERE singleton = true`), []any{&readers}, func() {
			pointers[name] = cmp.Or(readers, name)
		})
		if _, found := pointers[name]; err == nil && !found {
			// The pointer may be on replicas that did not answer.
			if _, err := k.Reload(ctx); err != nil && !errors.Is(err, store.ErrNoKeyspace) {
				return nil, err
			}
		}
		if err == nil || errors.Is(err, errNoTable) || errors.Is(err, errNoColumn) { // it was just dropped, or is not ours
			continue
		}
		if errors.Is(err, fault.ErrPermanent) {
			return nil, fmt.Errorf("cannot tell where the readers of keyspace %q point "+
				"without SELECT on %[1]s.keyspace_record: %w", name, err)
		}
		// A keyspace that lives only in other data centers has no readers here.
		if replicas, _, unknown := k.Replication(ctx); replicas > 0 || unknown != nil {
			return nil, fmt.Errorf("cannot tell where the readers of keyspace %q point: %w", name, err)
		}
	}
	return pointers, err
}
