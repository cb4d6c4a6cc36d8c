package main

import (
	"fmt"

	"github.com/alecthomas/kong"
	kongcompletion "github.com/jotaen/kong-completion"
)

// printHelp shows a command's own flags. The flags that all commands share are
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

type completionCmd struct {
	kongcompletion.Completion
}

func (completionCmd) Help() string {
	return "It knows bash, zsh and fish. Put the example in your shell's start-up file.\n\n" +
		examples("source <(projector completion --code bash)")
}
