package main

import (
	"fmt"

	"github.com/alecthomas/kong"
)

// printHelp shows a command's own flags. Those that all commands share are
// listed once, by "projector --help".
func printHelp(options kong.HelpOptions, ctx *kong.Context) error {
	footer := "Every flag is also a variable: --keyspace is PROJECTOR_KEYSPACE."
	if ctx.Selected() != nil {
		footer = `For connection, output and log flags, see "projector --help".`
		for _, flag := range ctx.Model.Flags {
			flag.Hidden = true
		}
	}
	if err := kong.DefaultHelpPrinter(options, ctx); err != nil {
		return err
	}
	_, err := fmt.Fprintf(ctx.Stdout, "\n%s\n", footer)
	return err
}
