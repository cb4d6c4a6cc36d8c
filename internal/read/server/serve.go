package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/query"
)

const (
	// checkEvery is how often the fleet in memory and the file of tokens are checked.
	checkEvery = time.Second
	// loadWithin is how long loading the fleet again may take before the server stops being ready.
	loadWithin = 30 * time.Second
	// maxHeaderBytes leaves room for the watch's token of a topic with thousands of partitions.
	maxHeaderBytes = 64 << 10
)

// Listen opens HOST:PORT, or unix:PATH. Without tokens, the host must be loopback.
func (s *Server) Listen(address string) (net.Listener, error) {
	if path, ok := strings.CutPrefix(address, "unix:"); ok {
		removeDeadSocket(path)
		return net.Listen("unix", path)
	}
	if s.tokens == nil && !isLoopback(address) {
		return nil, fmt.Errorf("%q is not loopback, and --center asks callers for no proof; "+
			"give an address like 127.0.0.1:8090 or unix:PATH, or use --tokens", address)
	}
	return net.Listen("tcp", address)
}

// removeDeadSocket removes the socket that a killed server left.
func removeDeadSocket(path string) {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != os.ModeSocket {
		return
	}
	conn, err := net.Dial("unix", path)
	if err == nil {
		_ = conn.Close()
	} else if errors.Is(err, syscall.ECONNREFUSED) {
		_ = os.Remove(path) // if it stays, listening fails
	}
}

// Serve answers requests until ctx ends. It then ends the streams, and lets the reads finish. It waits out outages,
// but fails if it cannot first load the fleet for a reason that needs an operator.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler: s, MaxHeaderBytes: maxHeaderBytes, ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelDebug),
		ReadTimeout: 5 * time.Second, WriteTimeout: readWithin + sendWithin, IdleTimeout: 2 * time.Minute,
	}
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	parts.Go(func() error { return s.keepLoaded(ctx) })
	if s.tokens != nil {
		parts.Go(func() error { return s.followTokens(ctx) })
	}
	<-ctx.Done()
	s.stop()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), readWithin+time.Second)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close() // only callers that do not read are left
	}
	return parts.Wait()
}

// keepLoaded reads from the fleet in memory, which loads it and keeps it in use.
func (s *Server) keepLoaded(ctx context.Context) error {
	fleet := s.db.Cached(2 * checkEvery).Unrestricted()
	for everLoaded := false; ; {
		attempt, cancel := context.WithTimeout(ctx, loadWithin)
		_, err := fleet.Get(attempt, uuid.Nil)
		cancel()
		loaded := err == nil || errors.Is(err, query.ErrNotFound)
		was := s.loaded.Swap(loaded)
		switch {
		case ctx.Err() != nil:
		case loaded && !was:
			everLoaded = true
			s.log.Info("the fleet is in memory")
		case loaded:
		case !everLoaded && needsOperator(err):
			return err
		default:
			s.failures.Do(func() { s.log.Warn("not ready", "error", err) })
		}
		if fault.Sleep(ctx, checkEvery) != nil {
			return nil
		}
	}
}

func needsOperator(err error) bool {
	return errors.Is(err, fault.ErrPermanent) || errors.Is(err, store.ErrNoKeyspace) || errors.Is(err, query.ErrTooLarge)
}

func (s *Server) followTokens(ctx context.Context) error {
	for fault.Sleep(ctx, checkEvery) == nil {
		wasBroken := s.tokens.broken()
		switch err := s.tokens.reload(); {
		case err != nil && !wasBroken:
			s.log.Error("no token is accepted until the file is mended", "error", err)
		case err == nil && wasBroken:
			s.log.Info("the file of tokens is mended")
		}
	}
	return nil
}
