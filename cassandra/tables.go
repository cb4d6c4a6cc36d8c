package cassandra

import (
	"slices"

	"github.com/vesselprojector/vessel-projector/projection"
)

// The columns of the five tables.
var (
	scope      = textColumn("scope", func(c *cells) *string { return &c.scope })
	initial    = textColumn("initial", func(c *cells) *string { return &c.initial })
	suffix     = textColumn("suffix", func(c *cells) *string { return &c.suffix })
	vesselID   = column{name: "uuid", kind: "uuid"}
	vesselName = textColumn("name", func(c *cells) *string { return &c.name })
	foldedName = textColumn("folded_name", func(c *cells) *string { return &c.folded })
	category   = textColumn("category", func(c *cells) *string { return &c.category })
	visibility = textColumn("visibility", func(c *cells) *string { return &c.visibility })
	center     = textColumn("creation_center", func(c *cells) *string { return &c.center })
	port       = textColumn("last_departure_port", func(c *cells) *string { return &c.port })
	departedAt = column{name: "last_departure_time", kind: "timestamp", descending: true}
	attributes = column{name: "attributes", kind: "frozen<map<text, text>>", since: 3}

	wholeVessel = columns{vesselID, vesselName, category, visibility, center, port, departedAt, attributes}
)

// vesselTables describes the tables of Q1 to Q5 in each indexing mode.
var vesselTables = map[projection.Indexing][]*table{
	projection.Memory: describe(projection.Memory),
	projection.Tables: describe(projection.Tables),
	projection.Native: describe(projection.Native),
}

func describe(indexing projection.Indexing) []*table {
	tables := []*table{
		projection.Vessels: {
			comment: "Q1. Vessels visible to a center", partition: columns{scope}, clustering: columns{vesselID},
		},
		projection.ByUUID: {
			comment: "Q2. One vessel", partition: columns{vesselID},
		},
		projection.ByName: {
			comment: "Q3. Vessels by name fragment", partition: columns{scope, initial}, clustering: columns{suffix, vesselID},
			keyText: suffix.text, keyOnly: true,
		},
		projection.ByCategory: {
			comment: "Q4. Vessels by category", partition: columns{scope, category}, clustering: columns{vesselID},
			keyText: category.text,
		},
		projection.ByDeparturePort: {
			comment: "Q5. Recent departures from a port", partition: columns{port}, clustering: columns{departedAt, vesselID},
			keyText: port.text, expires: true,
		},
	}
	for i, t := range tables {
		t.name = projection.Table(i).String()
		if !t.keyOnly {
			t.regular = slices.DeleteFunc(slices.Clone(wholeVessel), t.key().has)
		}
	}
	layout, vessels, q3 := projection.Layout{Indexing: indexing}, tables[projection.Vessels], tables[projection.ByName].comment
	switch layout.KeptBy(projection.ByName) {
	case projection.Cassandra:
		vessels.regular = slices.Insert(vessels.regular, 1, foldedName)
		tables[projection.ByName] = &table{name: "vessels_folded_name", comment: q3, base: vessels, indexed: &foldedName}
	case projection.Reader:
		tables[projection.ByName] = &table{comment: q3 + ", in the reader's memory", base: tables[projection.ByUUID], inReader: true}
	}
	if view := tables[projection.ByCategory]; layout.KeptBy(projection.ByCategory) == projection.Cassandra {
		// A view that exists can gain no column. Its hits are read again from vessels.
		view.base, view.regular = vessels, view.regular.without(attributes)
	}
	return tables
}

// The other tables. The first four are part of the read format.
var (
	// It can gain no column, because the first release reads it with SELECT *.
	metadataTable = &table{
		name: "keyspace_record", comment: "The keyspace's own settings. Format 0 is a migration that has not finished.",
		partition: plain("singleton boolean"),
		regular: plain("format int", "id uuid", "indexing text", "departure_ttl int",
			"topic text", "data_center text", "readers_keyspace text", "copying_from text"),
	}
	checkpointTable = &table{
		name: "checkpoints", comment: "How far each partition has been projected.",
		partition: plain("topic text"), clustering: plain("partition int"),
		regular: append(plain("next_offset bigint", "fingerprint text", "seen_at timestamp", "current_at timestamp").
			and(3, "recorded_at bigint"), firstStamp),
		static: append(columns{}.and(3, "rewrites map<bigint, blob>"), rewritesVersion),
	}
	changeTable = &table{
		name: "change_log", since: 3, comment: "Which vessels to read again, by partition and offsets, or by rewrite.",
		partition:  plain("series bigint", "block bigint"),
		clustering: columns{{name: "to_offset", kind: "bigint", descending: true}, {name: "from_offset", kind: "bigint"}},
		regular:    plain("changed blob", "concealed frozen<map<blob, blob>>", "replay bigint", "replay_entries bigint"),
	}
	deadLetterTable = &table{
		name: "dead_letters", comment: "Refused records. Era 0 is the present topic, 1 the topic that it replaced.",
		partition: plain("era int", "partition int", "offset bigint"),
		regular: plain("reason text", "subject uuid", "dismissed boolean",
			"recorded_at timestamp", "key blob", "headers text", "value blob", "cut boolean"),
	}
	journalTable = &table{
		name: "vessel_journal", since: 2, comment: "Each vessel's merged facts, and the writes to it that have not settled.",
		partition: plain("bucket_id int"), clustering: plain("uuid uuid"),
		regular: plain("state blob", "stamp bigint", "pending map<blob, blob>"),
	}
	subjectTable = &table{
		name: "dead_letters_by_subject", since: 2, comment: "The dead letters of each vessel.",
		partition: plain("subject uuid"), clustering: deadLetterTable.partition,
	}
	offsetTable = &table{
		name: "dead_letter_marks", since: 3,
		comment:   "Bitmaps of the offsets that were refused, dismissed or cleared, in the order of that.",
		partition: plain("era int", "partition int"), clustering: plain("block bigint", "at bigint", "mark int", "offsets blob"),
	}
	formatTable = &table{
		name: "write_format", since: 2,
		comment:   "The write format, and the settings that the first releases lack.",
		partition: plain("singleton boolean"),
		regular: plain("format int").
			and(3, "ttl_before int", "ttl_raised_at bigint").
			and(4, "finished int", "switched_from text", "switched_at bigint", "switch_seen_at bigint",
				"earlier_topic boolean"),
	}
)

// allTables returns a keyspace's tables, in the order of their creation.
func allTables(indexing projection.Indexing) []*table {
	all := slices.Concat([]*table{metadataTable}, vesselTables[indexing],
		[]*table{checkpointTable, changeTable, deadLetterTable, journalTable, subjectTable, offsetTable, formatTable})
	return slices.DeleteFunc(all, func(t *table) bool { return t.inReader })
}
