package main

import (
	"fmt"
	"slices"

	"github.com/alecthomas/kong"
	kongcompletion "github.com/jotaen/kong-completion"
)

// printHelp leaves out the flags that say how to connect, which "projector help connection"
// lists. A command's help shows only its own flags.
func printHelp(options kong.HelpOptions, ctx *kong.Context) error {
	footer := `For how to reach Kafka and Cassandra, see "projector help connection".`
	if ctx.Selected() != nil {
		footer += ` For output and logs, see "projector help".`
	}
	for _, flag := range ctx.Model.Flags {
		flag.Hidden = ctx.Selected() != nil || flag.Group != nil
	}
	if err := kong.DefaultHelpPrinter(options, ctx); err != nil {
		return err
	}
	_, err := fmt.Fprintf(ctx.Stdout, "\n%s\n", footer)
	return err
}

type helpCmd struct {
	Subject []string `arg:"" optional:"" env:"-" help:"A command, or the word connection."`
}

func (helpCmd) Help() string {
	return examples("projector help import vessels", "projector help connection")
}

func (c helpCmd) Run(parsed *kong.Context) error {
	if slices.Equal(c.Subject, []string{"connection"}) {
		return printConnectionHelp(parsed)
	}
	subject, err := kong.Trace(parsed.Kong, c.Subject)
	if err == nil {
		err = subject.Error
	}
	if err != nil {
		return fmt.Errorf("%w; see projector help", err)
	}
	return subject.PrintUsage(false)
}

func printConnectionHelp(parsed *kong.Context) error {
	parser, err := kong.New(new(connection), kong.Name("projector <command>"), kong.NoDefaultHelp(),
		kong.Description("Every command takes these flags. Each is also a variable: --keyspace is PROJECTOR_KEYSPACE."),
		kong.Writers(parsed.Stdout, parsed.Stderr))
	if err != nil {
		return err
	}
	ctx, err := kong.Trace(parser, nil)
	if err != nil {
		return err
	}
	return ctx.PrintUsage(false)
}

type completionCmd struct {
	kongcompletion.Completion
}

func (completionCmd) Help() string {
	return "It knows bash, zsh and fish. Put the example in your shell's start-up file.\n\n" +
		examples("source <(projector completion --code bash)")
}
