package verify

import (
	"context"
	"slices"
	"time"

	"github.com/vesselprojector/vessel-projector/projection"
)

// leads are how far ahead of the clock a repair is stamped. Each is tried in turn until the repair takes,
// because the write time of a tombstone or a name row cannot be read.
var leads = []time.Duration{0, time.Minute, time.Hour, MaxRepairLead}

// MaxRepairLead is how far ahead of the clock a repair may be stamped. Every
// later write of that vessel must be stamped higher still.
const MaxRepairLead = 24 * time.Hour

// repair rewrites the vessels that have drifted, through the ordinary write,
// and sets Repaired on each drift that a further look finds gone.
func (v *verifier) repair(ctx context.Context, findings []finding) error {
	open := slices.DeleteFunc(slices.Clone(findings), func(f finding) bool { return len(f.drifts) == 0 })
	for _, lead := range leads {
		if len(open) == 0 {
			break
		}
		writes, suspects := make([]projection.Write, len(open)), make([]*suspect, len(open))
		for i, f := range open {
			suspects[i], writes[i] = f.suspect, projection.Write{Vessel: f.id, Facts: f.facts, Rewrite: true}
			if lead > 0 {
				writes[i].Above = v.Keyspace.Now().Add(lead).UnixMicro()
			}
			for _, d := range f.drifts {
				writes[i].ShownTo = writes[i].ShownTo.Union(d.shownTo)
				writes[i].WrongAttributes = writes[i].WrongAttributes || d.wrongAttributes
				if d.Kind == Stray {
					writes[i].Suspects = append(writes[i].Suspects, d.key)
				}
				if d.written <= v.Keyspace.Now().Add(MaxRepairLead).UnixMicro() {
					writes[i].Above = max(writes[i].Above, d.written)
				}
			}
		}
		if err := v.Repair(ctx, writes); err != nil {
			return err
		}
		after, err := v.recheckAll(ctx, suspects)
		if err != nil {
			return err
		}
		var still []finding
		for i, f := range open {
			if after[i].busy {
				v.Busy++
				continue // the vessel is not known to be mended, nor to need a higher stamp
			}
			remaining := after[i].drifts
			for j, d := range f.drifts {
				f.drifts[j].Repaired = !slices.ContainsFunc(remaining, func(r Drift) bool { return r.Table == d.Table && r.key == d.key })
			}
			// A higher stamp cannot repair a view, because only Cassandra writes it.
			if slices.ContainsFunc(remaining, func(r Drift) bool { return v.Keyspace.Writes(r.key.Table) }) {
				still = append(still, f)
			}
		}
		open = still
	}
	return nil
}
