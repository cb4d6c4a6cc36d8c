package kafka

import (
	"context"
	"errors"
	"math/bits"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/vesselprojector/vessel-projector/internal/topic"
)

const (
	maxReplyBytes   = 4 << 20  // the limit on one broker's reply
	allRepliesBytes = 12 << 20 // the limit on the replies of all brokers together
	decodedBytes    = 16 << 20 // the limit on what is decoded between two polls; the rest is fetched again
	recordOverhead  = 256      // roughly the memory of a decoded record, beside its bytes
	headerOverhead  = 40       // the same for a header
	bytesPerHeader  = 16       // a batch may have one header for this many bytes of its limit
)

// consumer is franz-go's consumer, with bounds on its memory.
type consumer struct {
	*kgo.Client
	owner      *Client
	maxReply   int32
	reply      atomic.Int32          // the bytes that a fetch asks for
	decoded    atomic.Int64          // bytes since the last poll
	largeRead  atomic.Int64          // when part of a large reply last arrived, in Unix milliseconds
	connectErr atomic.Pointer[error] // the last failure to connect; cleared when records arrive
}

// newConsumer returns a consumer with no partitions. It is closed when ctx ends.
func (c *Client) newConsumer(ctx context.Context, meta *metadata) (*consumer, error) {
	k := &consumer{owner: c, maxReply: int32(min(maxReplyBytes, allRepliesBytes/meta.brokers))}
	var err error
	k.Client, err = c.newDriver([]string{meta.from}, // a live seed, because franz-go would wait on a frozen broker
		kgo.Dialer(k.dial), kgo.WithHooks(k), kgo.WithPools(k), kgo.WithDecompressor(k), kgo.RetryBackoffFn(k.backoff),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.KeepControlRecords(), kgo.KeepRetryableFetchErrors(), kgo.DisableFetchSessions(),
		kgo.FetchMaxWait(reportEvery), kgo.MetadataMinAge(reportEvery), kgo.MetadataMaxAge(metadataTTL))
	if err == nil {
		context.AfterFunc(ctx, k.Close)
		k.resize(512 << 10) // small, so that the first records come soon and are not too many
	}
	return k, err
}

// adapt sets the size of replies after each poll, to the most that one poll can decode.
// Large replies waste less, as each ends in a partial batch that is fetched again.
func (k *consumer) adapt() {
	decoded := k.decoded.Swap(0)
	if decoded > decodedBytes {
		k.resize(k.reply.Load() / 2)
	} else if decoded > 0 && decoded < decodedBytes/4 && (k.busy() || k.reply.Load() < 64<<10) {
		k.resize(k.reply.Load() * 2)
	}
}

func (k *consumer) resize(bytes int32) {
	bytes = min(max(bytes, 1<<10), k.maxReply)
	k.reply.Store(bytes)
	k.UpdateFetchMaxBytes(bytes, bytes)
}

// busy reports whether large replies are arriving, so that a partition may have to wait its turn.
func (k *consumer) busy() bool { return time.Since(time.UnixMilli(k.largeRead.Load())) < time.Second }

// OnBrokerThrottle asks for less, since a quota may never let a large reply through.
func (k *consumer) OnBrokerThrottle(kgo.BrokerMetadata, time.Duration, bool) {
	k.resize(k.reply.Load() / 4)
}

// OnBrokerConnect keeps an error that franz-go would retry in silence.
func (k *consumer) OnBrokerConnect(broker kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		k.connectErr.Store(new(k.owner.translate(hostPort(broker.Host, broker.Port), err)))
	}
}

var errFull = errors.New("enough is decoded for one poll")

func (k *consumer) backoff(failures int) time.Duration {
	if k.decoded.Load() > decodedBytes {
		return 0 // the failure is errFull, and the next poll makes room
	}
	return min(time.Duration(failures)*100*time.Millisecond, time.Second)
}

// Decompress limits what franz-go decodes. It has a limit of its own on a batch's bytes, but none
// on the number of records and headers in them, nor on all the batches of a poll.
func (k *consumer) Decompress(batch []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if k.decoded.Load() > decodedBytes {
		return nil, errFull
	}
	inflated, err := k.owner.decompressor.Decompress(batch, codec)
	records, headers := capHeaders(inflated)
	k.decoded.Add(int64(len(inflated) + headers*headerOverhead))
	if limit := k.owner.config.MaxInflatedBytes; records > limit/recordOverhead || headers > limit/bytesPerHeader {
		return nil, kgo.ErrMaxDecompress
	}
	return inflated, err
}

// capHeaders overwrites each record's count of headers with at most one more than [topic.MaxHeaders],
// so that franz-go skips the rest. It returns how many records and headers are left to decode.
func capHeaders(batch []byte) (records, headers int) {
	const most = topic.MaxHeaders + 1
	for in := (kbin.Reader{Src: batch}); ; records++ {
		record := kbin.Reader{Src: in.VarintBytes()}
		record.Int8()        // attributes
		record.Varlong()     // timestamp
		record.Varint()      // offset
		record.VarintBytes() // key
		record.VarintBytes() // value
		rest := record.Src
		count := int(record.VarintArrayLen())
		if !record.Ok() { // the end of the batch, or a message format that has no headers
			return records, headers
		}
		if count > most { // overwrite the varint with another of the same length
			varint := rest[:len(rest)-len(record.Src)]
			for i := range varint {
				varint[i] = byte(int(2*most)>>(7*i)) | 0x80
			}
			varint[len(varint)-1] &^= 0x80
		}
		headers += min(max(count, 0), most)
	}
}

// recordPools[n] holds slices with a capacity of 2ⁿ.
var recordPools [32]sync.Pool

// GetRecords implements [kgo.PoolRecords].
func (k *consumer) GetRecords(n int) []kgo.Record {
	k.decoded.Add(int64(n) * recordOverhead)
	class := bits.Len(uint(max(n, 1) - 1))
	if records, ok := recordPools[class].Get().(*[]kgo.Record); ok {
		return *records
	}
	return make([]kgo.Record, 1<<class)
}

// PutRecords implements [kgo.PoolRecords].
func (*consumer) PutRecords(records []kgo.Record) {
	recordPools[bits.Len(uint(cap(records)-1))].Put(&records)
}

func (k *consumer) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := k.owner.connect(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return patientConn{conn, &k.largeRead}, nil
}

// patientConn moves its deadline on while a large reply arrives, so that a slow link can carry it.
type patientConn struct {
	net.Conn
	largeRead *atomic.Int64
}

func (c patientConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err == nil && len(p) > 16<<10 {
		c.largeRead.Store(time.Now().UnixMilli())
		err = c.SetReadDeadline(time.Now().Add(requestTimeout))
	}
	return n, err
}
