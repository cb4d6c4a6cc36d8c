package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/vesselprojector/vessel-projector/internal/operate/local"
)

type devCmd struct {
	Dir  string `help:"Where the servers keep their data and logs. By default vessel-projector/dev in your cache directory." placeholder:"DIR"`
	Port int    `help:"Kafka's port on 127.0.0.1. Cassandra has the next, the three after that must be free too, and HTTP has the one after those." default:"9192" placeholder:"N"`
}

func (devCmd) Help() string {
	return "It needs what demo does, and likewise ignores every connection setting. " +
		"It prints the settings to export, serves HTTP for every center, and stays up until Ctrl-C. " +
		"The data is there at the next start; remove the directory to begin afresh.\n\n" + examples("projector dev")
}

func (c devCmd) Run(ctx context.Context, a *app) error {
	if c.Port < 1 || c.Port > 65530 {
		return errors.New("--port must be from 1 to 65530")
	}
	if c.Dir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return fmt.Errorf("%w; give --dir", err)
		}
		c.Dir = filepath.Join(cache, "vessel-projector", "dev")
	}
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", c.Port+5))
	if err != nil {
		return fmt.Errorf("the port for HTTP is not free (%w); give another --port", err)
	}
	defer listener.Close()
	return runStack(ctx, a, local.Options{Dir: c.Dir, Port: c.Port, Lasting: true}, func(ctx context.Context, s *stack) error {
		fmt.Fprintln(a.out, s.exports())
		if err := a.out.flush(); err != nil {
			return err
		}
		a.say("The page and the HTTP API are at http://%s/", listener.Addr())
		a.say("Ready, with the data in %s. Export those settings in another terminal; Ctrl-C stops it all.", c.Dir)
		return s.serve(ctx, listener)
	})
}
