package verify

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// expirySlack is how far from its due time a departure's row may rightly expire.
// The row expires early if the departure was dated ahead of its record, and late if the write was sent again.
const expirySlack = events.MaxClockLead + time.Minute

// lifetime reports whether a row that the facts give must be there, and whether it may be.
func lifetime(layout projection.Layout, key projection.Key, now time.Time) (must, may bool) {
	if key.Table != projection.ByDeparturePort || layout.DepartureTTL == 0 {
		return true, true
	}
	left := time.UnixMilli(key.At).Add(layout.DepartureTTL).Sub(now)
	return left > expirySlack, left > -expirySlack
}

// compareRow compares a row, or its absence, with what facts give. An absent row
// has only its key and UUID.
func compareRow(
	layout projection.Layout, facts projection.Facts, row store.Row, found bool, now time.Time,
) (d Drift, wrong bool) {
	want, exists := facts.Vessel(row.Vessel.UUID)
	var must, may bool
	if exists && want.Has(row.Key) {
		must, may = lifetime(layout, row.Key, now)
	}
	switch {
	case !found && !must:
		return d, false
	case !found:
		d.Kind = Missing
	case !may:
		d.Kind, d.Detail = Stray, facts.Explain()
	default:
		d.Kind, d.Detail = Different, differences(layout, want, row, now)
		if d.Detail == "" {
			return d, false
		}
	}
	d.Table, d.UUID, d.Key = row.Key.Table.String(), row.Vessel.UUID, row.Key.String()
	d.key, d.written = row.Key, row.Written
	if audience := cmp.Or(row.Key.Scope, row.Vessel.Scope()); found {
		d.shownTo, d.wrongAttributes = projection.Audience(audience), row.Vessel.Attributes != want.Attributes
		d.Exposes = !exists && facts.Deleted.Set() || exists && !facts.Public() && audience != "" && audience != want.CreationCenter
	}
	return d, true
}

func differences(layout projection.Layout, want projection.Vessel, row store.Row, now time.Time) string {
	var list []string
	compare := func(column, got, want string) {
		if got != want {
			list = append(list, fmt.Sprintf("%s is %q, not %q", column, got, want))
		}
	}
	if got := row.Vessel; row.Key.Table != projection.ByName && got != want {
		compare("name", got.Name, want.Name)
		compare("category", got.Category, want.Category)
		compare("visibility", string(got.Visibility), string(want.Visibility))
		compare("creation_center", got.CreationCenter, want.CreationCenter)
		compare("last_departure_port", got.LastDeparturePort, want.LastDeparturePort)
		compare("last_departure_time", timeText(got.LastDepartureTime), timeText(want.LastDepartureTime))
		if layout.Writes(row.Key.Table) { // the view has no attributes
			compare("attributes", got.Attributes.String(), want.Attributes.String())
		}
	}
	if row.Key.Table == projection.Vessels && layout.KeptBy(projection.ByName) == projection.Cassandra {
		compare("folded_name", row.Folded, projection.Fold(want.Name))
	}
	if row.Key.Table == projection.ByDeparturePort {
		ttl, _ := layout.TTL(want.LastDepartureTime, now)
		if (row.TTL == 0) != (layout.DepartureTTL == 0) || (time.Duration(row.TTL-ttl)*time.Second).Abs() > expirySlack {
			list = append(list, fmt.Sprintf("its TTL is %d s, not %d s", row.TTL, ttl))
		}
	}
	return strings.Join(list, "; ")
}

func timeText(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339Nano)
}
