package testbed

import (
	"context"
	"fmt"
	"io"
	"log"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/gocql/gocql"

	"github.com/vesselprojector/vessel-projector/internal/operate/local"
)

// awaitRing returns once every node counts every other as a live replica.
func (s *Servers) awaitRing(ctx context.Context, p local.Ports) error {
	if len(s.Cassandra) == 1 {
		return nil
	}
	for n, node := range s.Cassandra {
		for peer := range s.Cassandra {
			if peer == n {
				continue
			}
			if err := node.Await(ctx, local.Address(peer, p.Gossip)+" is now UP"); err != nil {
				return err
			}
		}
		// A peer is up before it has tokens, and no log line marks those.
		wait := backoff.NewExponentialBackOff(backoff.WithMaxInterval(time.Second), backoff.WithMaxElapsedTime(local.StartLimit))
		if err := backoff.Retry(func() error { return s.checkPeers(ctx, n, p) }, backoff.WithContext(wait, ctx)); err != nil {
			return fmt.Errorf("%s does not know the whole ring: %w", node.Addr(), err)
		}
	}
	return nil
}

func (s *Servers) checkPeers(ctx context.Context, n int, p local.Ports) error {
	config := gocql.NewCluster(local.Loopback(n))
	config.Port, config.ProtoVersion = p.CQL, 4
	config.HostFilter = gocql.WhiteListHostFilter(local.Loopback(n))
	config.Logger = log.New(io.Discard, "", 0)
	session, err := config.CreateSession()
	if err != nil {
		return err
	}
	defer func() { go session.Close() }() // it can hang while the ring changes

	var withTokens, withDataCenter int
	err = session.Query(`SELECT COUNT(tokens), COUNT(data_center) FROM system.peers`).WithContext(ctx).Scan(&withTokens, &withDataCenter)
	if known, want := min(withTokens, withDataCenter), len(s.Cassandra)-1; err == nil && known < want {
		return fmt.Errorf("it lists %d of %d peers", known, want)
	}
	return err
}
