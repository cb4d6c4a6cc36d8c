// Command projector turns vessel events on Kafka into Cassandra tables, and
// publishes, reads, rebuilds and verifies them.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
	kongcompletion "github.com/jotaen/kong-completion"

	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/operate/lifecycle"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

type cli struct {
	connection
	Output string `help:"Results as a table, as one JSON object a line, as CSV, or as CSV to open in a spreadsheet (${enum})." enum:"table,json,csv,spreadsheet" default:"table" placeholder:"FORMAT"`
	logFlags
	Version kong.VersionFlag `help:"Print the version." env:"-"`

	Hide    hideCmd    `cmd:"" group:"register" help:"Hide vessels from all centers but their own."`
	Reveal  revealCmd  `cmd:"" group:"register" help:"Show vessels to every center."`
	Rename  renameCmd  `cmd:"" group:"register" help:"Change a vessel's name."`
	Set     setCmd     `cmd:"" group:"register" help:"Change the category, center or attributes of vessels."`
	Delete  deleteCmd  `cmd:"" group:"register" help:"Remove vessels from the tables."`
	History historyCmd `cmd:"" group:"register" help:"Show who changed what, and when."`
	Undo    undoCmd    `cmd:"" group:"register" help:"Take back what a source did."`
	Stats   statsCmd   `cmd:"" group:"register" help:"Count vessels by center, visibility, category and port."`
	Import  importCmd  `cmd:"" group:"register" help:"Bring the register in line with a CSV file."`
	Inspect inspectCmd `cmd:"" group:"register" help:"Explain one vessel."`

	Publish publishCmd `cmd:"" group:"publishers" help:"Publish the events of a JSON Lines file."`

	Query queryCmd `cmd:"" group:"readers" help:"Read vessels."`
	Watch watchCmd `cmd:"" group:"readers" help:"Print vessels as they change."`
	Serve serveCmd `cmd:"" group:"readers" help:"Answer reads over HTTP, and show a page."`

	Migrate     migrateCmd     `cmd:"" group:"operators" help:"Create or upgrade the keyspace."`
	CreateTopic createTopicCmd `cmd:"" group:"operators" help:"Create a topic that keeps all its history."`
	Run         runCmd         `cmd:"" group:"operators" help:"Project the topic into the tables."`
	Status      statusCmd      `cmd:"" group:"operators" help:"Show lag, health and the keyspace's settings."`
	Verify      verifyCmd      `cmd:"" group:"operators" help:"Compare the topic, the journal and the tables."`
	DeadLetters deadLettersCmd `cmd:"" group:"operators" help:"See, export and dismiss refused records."`
	Replay      replayCmd      `cmd:"" group:"operators" help:"Rewrite every vessel from the topic, then exit."`
	Rebuild     rebuildCmd     `cmd:"" group:"operators" help:"Build and verify a new keyspace beside the present one."`
	Switch      switchCmd      `cmd:"" group:"operators" help:"Point the readers of --keyspace at a rebuilt keyspace."`
	Retire      retireCmd      `cmd:"" group:"operators" help:"Empty a keyspace that its readers have left."`
	Schema      schemaCmd      `cmd:"" group:"operators" help:"Print the CQL that migrate would run, or its diagram."`
	Completion  completionCmd  `cmd:"" help:"Set up tab completion in your shell."`
	Help        helpCmd        `cmd:"" help:"Explain a command, or the connection flags."`

	Demo demoCmd `cmd:"" group:"trying" help:"Start real local servers and show the whole flow."`
	Dev  devCmd  `cmd:"" group:"trying" help:"Run local servers and a projector to develop against."`
}

// app is what every command is given.
type app struct {
	connection
	in     io.Reader
	out    *printer
	errOut io.Writer
	log    *slog.Logger
	bar    *progressBar

	followed string // the keyspace that follow last told the user of
	// useKeyspacesTopic is true if only --keyspace was given, until its topic is known.
	useKeyspacesTopic bool
}

// say tells the person something that is not a result.
func (a *app) say(format string, args ...any) {
	fmt.Fprintln(a.errOut, printable(fmt.Sprintf(format, args...)))
}

// errNo matches a negative answer, as opposed to a failure.
var errNo = errors.New("no")

func no(format string, args ...any) error { return fault.Errorf(errNo, format, args...) }

// isNo reports whether err is a negative answer, which has exit status 1.
func isNo(err error) bool {
	return errors.Is(err, errNo) || errors.Is(err, edit.ErrNotAsAsked) || errors.Is(err, lifecycle.ErrDamaged)
}

// version is this release's number. It is in the source, so that every way of building prints it.
const version = "0.4.0"

func newParser(c *cli, options ...kong.Option) *kong.Kong {
	return kong.Must(c, append(options,
		kong.Name("projector"),
		kong.Description("Turns vessel events on Kafka into Cassandra tables that are a function of the topic.\n\n"+
			"Exit status: 0 done, 1 a negative answer (not found, drift), 2 failure."),
		kong.DefaultEnvars("PROJECTOR"),
		kong.Vars{
			"verify_rate": strconv.Itoa(defaultVerifyRate),
			"version":     fmt.Sprintf("projector %s (read format %d, write format %d)", version, store.ReadFormat, store.WriteFormat),
		},
		kong.Groups{
			"register": "For those who keep the register:", "publishers": "For publishers:", "readers": "For readers:",
			"operators": "For operators:", "trying": "Trying it out:",
		},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true, FlagsLast: true}),
		kong.ValueFormatter(func(v *kong.Value) string { return v.Help }), // without its variable's name
		kong.Help(printHelp),
	)...)
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(execute(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// execute runs one command line, and returns the exit status.
func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	if len(args) == 0 {
		args = []string{"--help"}
	}
	var c cli
	a := &app{in: stdin, errOut: stderr}
	parser := newParser(&c, kong.Writers(stdout, stderr))
	kongcompletion.Register(parser) // exits, if a shell is asking for completions
	command, err := parser.Parse(args)
	if err != nil {
		a.say("projector: %v; see projector --help", err)
		return 2
	}
	a.connection, a.log = c.connection, c.logger(stderr)
	a.bar = newProgressBar(stderr, a.log)
	a.out, a.errOut = newPrinter(clearingWriter{a.bar, stdout}, c.Output), clearingWriter{a.bar, stderr}
	a.useKeyspacesTopic = given(command, "keyspace") && !given(command, "topic")
	command.BindTo(ctx, (*context.Context)(nil))
	err = command.Run(a)
	a.bar.clear()
	if flushed := a.out.flush(); flushed != nil && (err == nil || isNo(err)) {
		err = flushed
	}
	a.close()
	if err == nil {
		return 0
	}
	// Libraries report the signal as "context canceled".
	if cause := context.Cause(ctx); cause != nil && errors.Is(err, context.Canceled) && !errors.Is(err, cause) {
		err = fmt.Errorf("not finished (%w): %w", cause, err)
	}
	a.say("projector: %s", explain(err))
	if isNo(err) {
		return 1
	}
	return 2
}

// given reports whether a flag was set, on the command line or in the environment.
func given(command *kong.Context, flag string) bool {
	onLine := slices.ContainsFunc(command.Path, func(p *kong.Path) bool { return p.Flag != nil && p.Flag.Name == flag })
	return onLine || os.Getenv("PROJECTOR_"+strings.ToUpper(flag)) != ""
}
