package kafka

import "encoding/binary"

// Where a batch of format 2 has its fields. Older formats have the same length and magic.
const (
	lengthAt    = 8
	epochAt     = 12
	magicAt     = 16
	checkedFrom = 21 // by the checksum
	codecAt     = 22
	countAt     = 57
)

// The bits of a batch's attributes.
const codecBits, logAppendTime, transactional = 0b111, 1 << 3, 1 << 4

// batchSize is that of the first batch, which a reply may have cut short.
func batchSize(batches []byte) int {
	return lengthAt + 4 + int(binary.BigEndian.Uint32(batches[lengthAt:]))
}

// firstBatches measures as many batches as hold no more than limit records.
func firstBatches(batches []byte, limit int) (size, records int) {
	for size+countAt+4 <= len(batches) && batches[size+magicAt] == 2 {
		count := int(binary.BigEndian.Uint32(batches[size+countAt:]))
		end := size + batchSize(batches[size:])
		if end > len(batches) {
			break
		}
		if records+count > limit {
			return size, records
		}
		size, records = end, records+count
	}
	return len(batches), records
}

// batchHeader is what a reader remembers of the last batch that it read.
type batchHeader struct {
	epoch        int32
	uncompressed bool
}

// lastBatch describes the last batch of a reply that starts before next. It may
// be a marker or aborted, so the records cannot tell.
func lastBatch(batches []byte, next int64) batchHeader {
	last := batchHeader{epoch: noEpoch}
	for len(batches) > codecAt && int64(binary.BigEndian.Uint64(batches)) < next {
		if batches[magicAt] == 2 {
			last = batchHeader{int32(binary.BigEndian.Uint32(batches[epochAt:])), batches[codecAt]&codecBits == 0}
		}
		batches = batches[min(batchSize(batches), len(batches)):]
	}
	return last
}
