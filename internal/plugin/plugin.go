package plugin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/sundown-dev/sundown/internal/text"
	"github.com/sundown-dev/sundown/internal/version"
)

// ExitCode is how the plugin ends.
type ExitCode int

// The exit codes.
const (
	ExitOK          ExitCode = 0
	ExitError       ExitCode = 1
	ExitCancelled   ExitCode = 2
	ExitTimeout     ExitCode = 3
	ExitWouldBlock  ExitCode = 4
	ExitInterrupted ExitCode = 130
)

// exit ends the plugin with a code, after the message has been printed.
type exit ExitCode

func (e exit) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

// app is what every verb shares.
type app struct {
	genericiooptions.IOStreams
	config   *genericclioptions.ConfigFlags
	selector string
}

// Run runs the plugin with these arguments. ctx ends on Ctrl-C.
func Run(ctx context.Context, args []string, streams genericiooptions.IOStreams) ExitCode {
	a := &app{IOStreams: streams, config: genericclioptions.NewConfigFlags(true)}
	root := &cobra.Command{
		Use:               "sundown",
		Short:             "Show and control the removal of nodes",
		Annotations:       map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl sundown"},
		Version:           version.String(),
		SilenceUsage:      true,
		SilenceErrors:     true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	a.config.AddFlags(root.PersistentFlags())
	root.PersistentFlags().Lookup("namespace").Usage = "The namespace that Sundown is installed in (default sundown-system)"
	for _, verb := range []*cobra.Command{a.status(), a.plan(), a.delete(), a.wait(), a.cancel(), a.drain(), a.uncordon(), a.release()} {
		verb.Flags().StringVarP(&a.selector, "selector", "l", "", "Select nodes by label, as in -l pool=batch")
		verb.ValidArgsFunction = a.completeNodes
		root.AddCommand(verb)
	}
	root.SetArgs(args)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)

	err := root.ExecuteContext(ctx)
	if code, reported := errors.AsType[exit](err); reported {
		return ExitCode(code)
	}
	switch {
	case err == nil:
		return ExitOK
	case ctx.Err() != nil:
		return ExitInterrupted
	}
	a.printError(err)
	return ExitError
}

func (a *app) printError(err error) {
	for line := range strings.Lines(err.Error()) {
		if line = text.Line(line); line != "" {
			printLine(a.ErrOut, "error: "+line)
		}
	}
}

// printLine writes one line of printable text, keeping its indent. A reader that has gone ends the plugin by SIGPIPE.
func printLine(w io.Writer, line string) {
	indent := line[:len(line)-len(strings.TrimLeft(line, " "))]
	_, _ = fmt.Fprintln(w, indent+text.Line(line))
}
