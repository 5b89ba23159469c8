// Package cli is jitscope's commands. It alone prints, and decides the exit status.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/jitscope/jitscope/internal/model"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// A usageError is a mistake in the command line.
type usageError struct{ error }

// An exitStatus ends the program with that status, and nothing more to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Main runs the program, and returns its exit status.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	// A write to a closed pipe then fails, and does not end the program before its other outputs.
	closedPipes := make(chan os.Signal, 1)
	signal.Notify(closedPipes, syscall.SIGPIPE)
	defer signal.Stop(closedPipes)
	root := newRoot()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	// Whatever fails before a command starts is a mistake in the command line.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(context.Background())
	var status exitStatus
	switch {
	case unlessClosed(err) == nil:
		return 0
	case errors.As(err, &status):
		return int(status)
	case errors.Is(err, context.Canceled):
		err = errors.New("interrupted")
	case !started || errors.As(err, &usageError{}):
		lines := strings.Split(strings.TrimSpace(err.Error()), "\n")
		for i, line := range lines {
			lines[i] = model.Printable(strings.ReplaceAll(line, "\t", "  "))
		}
		fmt.Fprintf(stderr, "jitscope: %s\nRun '%s --help' for usage.\n", strings.Join(lines, "\n"), cmd.CommandPath())
		return exitUsage
	}
	fmt.Fprintf(stderr, "jitscope: %s\n", model.Printable(err.Error()))
	return exitFailure
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "jitscope",
		Short: "A profiler for JIT-compiled programs on Linux",
		Long: "jitscope shows whole, named stacks through JIT, native and kernel code.\n" +
			"It records a program, or reads what perf recorded.",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("jitscope {{.Version}}\n")
	root.AddCommand(
		newRecord(),
		newConvert(),
		newDemo(),
		newDemoJIT(),
		newInject(),
		newPush(),
		newAnnotate(),
		newDiff(),
		newView(),
		newPerfmap(),
		newInspect(),
		newCheck(),
		newManual(),
	)
	return root
}

// unlessClosed drops the error of a standard output whose reader has had enough.
func unlessClosed(err error) error {
	failure, isPath := errors.AsType[*fs.PathError](err)
	if isPath && failure.Path == os.Stdout.Name() && errors.Is(failure, syscall.EPIPE) {
		return nil
	}
	return err
}

// stopSignals leaves out those that are ignored, as under nohup. A command then ignores them too.
func stopSignals() []os.Signal {
	return slices.DeleteFunc([]os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}, signal.Ignored)
}

// interruptible returns a context that ends at Ctrl-C, SIGTERM or SIGHUP, so that
// partial files get removed. A second signal ends the program at once.
func interruptible(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(cmd.Context(), stopSignals()...)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
