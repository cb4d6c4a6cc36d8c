package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"

	"github.com/vesselprojector/vessel-projector/internal/read/reader"
	"github.com/vesselprojector/vessel-projector/internal/read/server"
	"github.com/vesselprojector/vessel-projector/query"
)

type serveCmd struct {
	Listen     string   `help:"Where to answer: HOST:PORT, or unix:PATH." default:"127.0.0.1:8090" placeholder:"ADDR"`
	Center     []string `sep:"none" help:"Let any caller on this host read as this center. It repeats, and * is any center." placeholder:"NAME"`
	Tokens     string   `help:"A file of lines CENTER TOKEN. A bearer token opens its own center. The file is read again when it changes." placeholder:"FILE"`
	TLSCert    string   `name:"tls-cert" and:"tls" help:"Answer over TLS, with this certificate." placeholder:"FILE"`
	TLSKey     string   `name:"tls-key" and:"tls" help:"The certificate's key." placeholder:"FILE"`
	MaxStreams int      `help:"Refuse more open streams of changes than this." default:"10000" placeholder:"N"`
	MaxVessels int      `help:"The largest fleet to load into memory, at up to 512 bytes each. By default, two million." placeholder:"N"`
}

func (serveCmd) Help() string {
	return "It only reads, and needs no Kafka. /openapi.yaml describes the routes, and / is a page for people. " +
		"It waits out outages, and stops on SIGTERM within 11 s.\n\n" +
		examples("projector serve --center oslo",
			"projector serve --listen :8443 --tokens tokens.txt --tls-cert cert.pem --tls-key key.pem")
}

func (c serveCmd) Run(ctx context.Context, a *app) error {
	if c.MaxStreams < 1 || c.MaxVessels < 0 {
		return errors.New("--max-streams and --max-vessels must be 1 or more")
	}
	cluster, err := a.cluster()
	if err != nil {
		return err
	}
	// This connects to nothing yet, so that a server that starts during an outage answers 503.
	db := reader.Wrap[query.DB](reader.New(cluster, a.Keyspace, !a.NoFollow))
	defer db.Close()
	db.SetMaxVessels(c.MaxVessels)
	s, err := server.New(db, server.Config{Centers: c.Center, Tokens: c.Tokens, MaxStreams: c.MaxStreams, Log: a.log})
	if err != nil {
		return err
	}
	listener, err := s.Listen(c.Listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer listener.Close()
	if c.TLSCert != "" {
		certificate, err := tls.LoadX509KeyPair(c.TLSCert, c.TLSKey)
		if err != nil {
			return fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		listener = tls.NewListener(listener, &tls.Config{
			Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"},
		})
	}
	a.log.Info("serving", "address", listener.Addr().String(), "tls", c.TLSCert != "",
		"version", version, "keyspace", a.Keyspace)
	return s.Serve(ctx, listener)
}
