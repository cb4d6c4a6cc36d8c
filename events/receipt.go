package events

import (
	"fmt"
	"strconv"
	"strings"
)

// Receipt says where Kafka stored an event. A reader can wait until the tables
// reflect it.
type Receipt struct {
	Topic     string
	Partition int
	Offset    int64
	// Recorded is the record's timestamp in Unix milliseconds, or 0 if unknown. It tells
	// two records apart if a truncated or re-created topic gave both the same offset.
	Recorded int64
}

// String returns "topic/partition/offset", and then "@recorded" if that is known.
func (r Receipt) String() string {
	position := fmt.Sprintf("%s/%d/%d", r.Topic, r.Partition, r.Offset)
	if r.Recorded == 0 {
		return position
	}
	return fmt.Sprintf("%s@%d", position, r.Recorded)
}

// ParseReceipt reads what [Receipt.String] wrote.
func ParseReceipt(s string) (Receipt, error) {
	position, millis, dated := strings.Cut(s, "@")
	if !dated {
		millis = "0"
	}
	if parts := strings.Split(position, "/"); len(parts) == 3 && parts[0] != "" {
		partition, err1 := strconv.ParseUint(parts[1], 10, 31)
		offset, err2 := strconv.ParseUint(parts[2], 10, 63)
		recorded, err3 := strconv.ParseUint(millis, 10, 63)
		if err1 == nil && err2 == nil && err3 == nil {
			return Receipt{Topic: parts[0], Partition: int(partition), Offset: int64(offset), Recorded: int64(recorded)}, nil
		}
	}
	return Receipt{}, fmt.Errorf("%s is not a receipt like vessel-events/3/81", quote(s))
}

// MarshalText lets a receipt travel as a string in JSON.
func (r Receipt) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText is [ParseReceipt].
func (r *Receipt) UnmarshalText(text []byte) (err error) {
	*r, err = ParseReceipt(string(text))
	return err
}
