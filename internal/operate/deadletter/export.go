package deadletter

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"github.com/vesselprojector/vessel-projector/internal/ingest/salvage"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/wire"
)

// Export gives write each chosen event in turn, as a line that "publish" reads.
// It returns the dead letters whose records are not one whole JSON event.
func Export(
	ctx context.Context, letters store.DeadLetterReader, chosen []Refusal, write func(line []byte),
) (left []Refusal, err error) {
	for ids := range slices.Chunk(recordIDs(chosen), store.MaxKeys) {
		records, err := letters.Get(ctx, ids)
		if err != nil {
			return nil, err
		}
		slices.SortFunc(records, store.DeadLetter.Compare)
		for _, d := range records {
			if line, ok := structured(d); ok && !d.Truncated {
				write(line)
			} else {
				left = append(left, Describe(d))
			}
		}
	}
	return left, nil
}

// structured returns the event as a structured CloudEvent on one line, with its
// faults and unknown fields as they are. It reports false if there is no JSON event.
func structured(d store.DeadLetter) ([]byte, bool) {
	var value bytes.Buffer
	payload, _ := wire.Unframe(d.Value)
	isJSON := json.Compact(&value, payload) == nil
	members := map[string]any{}
	for _, h := range salvage.Attributes(d.Headers) {
		members[h.Key] = string(h.Value)
		if h.Key == "time" && json.Valid(h.Value) { // an epoch number
			members[h.Key] = json.RawMessage(h.Value)
		}
	}
	switch {
	case members["specversion"] == nil:
		return value.Bytes(), isJSON && value.Bytes()[0] == '{'
	case isJSON:
		members["data"] = json.RawMessage(value.Bytes())
	case len(payload) > 0:
		members["data_base64"] = payload
	}
	line, err := json.Marshal(members)
	return line, err == nil
}
