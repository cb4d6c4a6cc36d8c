package cassandra

import (
	"encoding/binary"

	"github.com/gocql/gocql"

	"github.com/vesselprojector/vessel-projector/events"
)

// attributeCell is the attributes column, a frozen map. None is null.
type attributeCell events.Attributes

// appendTo adds the map's wire form: a count, and each key and value after its length.
func (c attributeCell) appendTo(wire []byte) []byte {
	start, count := len(wire), uint32(0)
	wire = append(wire, 0, 0, 0, 0)
	for key, value := range events.Attributes(c).All() {
		count++
		wire = append(binary.BigEndian.AppendUint32(wire, uint32(len(key))), key...)
		wire = append(binary.BigEndian.AppendUint32(wire, uint32(len(value))), value...)
	}
	binary.BigEndian.PutUint32(wire[start:], count)
	return wire
}

// size is that of the wire form, or 0 for a null.
func (c attributeCell) size() int {
	if c == "" {
		return 0
	}
	size := 4
	for key, value := range events.Attributes(c).All() {
		size += 8 + len(key) + len(value)
	}
	return size
}

// UnmarshalCQL implements [gocql.Unmarshaler].
func (c *attributeCell) UnmarshalCQL(info gocql.TypeInfo, wire []byte) error {
	*c = ""
	if len(wire) == 0 {
		return nil
	}
	var values map[string]string
	err := gocql.Unmarshal(info, wire, &values)
	*c = attributeCell(events.NewAttributes(values))
	return err
}
