package kafka

import (
	"context"
	"encoding/binary"
	"errors"
	"math/bits"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	maxReplyBytes   = 4 << 20  // of one broker's reply
	allRepliesBytes = 12 << 20 // of one reply from each broker
	decodedBytes    = 16 << 20 // of what is decoded between two polls; the rest is fetched again
	recordOverhead  = 256      // roughly the memory of a decoded record, beside its bytes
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

// newConsumer returns one with no partitions, which lasts as long as ctx.
func (c *Client) newConsumer(ctx context.Context, meta *metadata) (*consumer, error) {
	k := &consumer{owner: c, maxReply: int32(min(maxReplyBytes, allRepliesBytes/meta.brokers))}
	var err error
	k.Client, err = c.newDriver([]string{meta.from}, // a live seed: franz-go would wait out a frozen one
		kgo.Dialer(k.dial), kgo.WithHooks(k), kgo.WithPools(k), kgo.WithDecompressor(k), kgo.RetryBackoffFn(k.backoff),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.KeepControlRecords(), kgo.KeepRetryableFetchErrors(), kgo.DisableFetchSessions(),
		kgo.FetchMaxWait(reportEvery), kgo.MetadataMinAge(reportEvery), kgo.MetadataMaxAge(metadataTTL))
	if err == nil {
		context.AfterFunc(ctx, k.Close)
		k.resize(1 << 20) // small, so that the first records come soon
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
		return 0 // the failure is errFull, which the next poll ends
	}
	return min(time.Duration(failures)*100*time.Millisecond, time.Second)
}

// Decompress adds two bounds to franz-go's on a batch's bytes: on its records, and on all the batches of a poll.
func (k *consumer) Decompress(batch []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if k.decoded.Load() > decodedBytes {
		return nil, errFull
	}
	inflated, err := k.owner.decompressor.Decompress(batch, codec)
	k.decoded.Add(int64(len(inflated)))
	if countRecords(inflated) > k.owner.config.MaxInflatedBytes/recordOverhead {
		return nil, kgo.ErrMaxDecompress
	}
	return inflated, err
}

func countRecords(batch []byte) (count int) {
	for ; ; count++ {
		size, n := binary.Varint(batch)
		if n <= 0 || size < 0 || size > int64(len(batch)-n) {
			return count
		}
		batch = batch[n+int(size):]
	}
}

// recordPools holds slices by the logarithm of their capacity.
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
