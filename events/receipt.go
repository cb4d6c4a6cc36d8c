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
}

// String returns "topic/partition/offset".
func (r Receipt) String() string {
	return fmt.Sprintf("%s/%d/%d", r.Topic, r.Partition, r.Offset)
}

// ParseReceipt reads what [Receipt.String] wrote.
func ParseReceipt(s string) (Receipt, error) {
	if parts := strings.Split(s, "/"); len(parts) == 3 && parts[0] != "" {
		partition, err1 := strconv.ParseUint(parts[1], 10, 31)
		offset, err2 := strconv.ParseUint(parts[2], 10, 63)
		if err1 == nil && err2 == nil {
			return Receipt{Topic: parts[0], Partition: int(partition), Offset: int64(offset)}, nil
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
