package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/record"
	"github.com/jitscope/jitscope/internal/runtimes/all"
)

// A recorder records, converts and delivers.
type recorder struct {
	record.Options
	read    readFlags
	outputs []output
	serviceFlags
	// summaryTo is nil for standard error: standard output is the command's.
	summaryTo io.Writer
	recorded  bool // run got as far as a recording
}

func (r *recorder) run(cmd *cobra.Command) error {
	stderr := cmd.ErrOrStderr()
	r.Version, r.Stdin, r.Stdout, r.Stderr = version(), cmd.InOrStdin(), cmd.OutOrStdout(), stderr
	if r.summaryTo == nil {
		r.summaryTo = stderr
		if len(r.Command) == 0 {
			r.summaryTo = cmd.OutOrStdout()
		}
	}
	var warned []model.Diagnostic
	r.Warn = func(d model.Diagnostic) {
		warned = append(warned, d)
		warn(cmd, d)
	}
	r.Notify = func(text string) {
		if !r.read.quiet && isTerminal(stderr) {
			fmt.Fprintln(stderr, text)
		}
	}
	for _, d := range record.Orphans(r.Output) {
		warn(cmd, d) // It is not about this run, so no output has it.
	}
	signals, stop := catchSignals()
	defer stop()
	r.Signals, r.Runtimes, r.NoSource = signals, all.Runtimes(), r.read.NoSource
	// To read an interpreter's debug data takes longer than all the rest.
	r.read.LessRuntimeCode = !r.NoReadMemory
	if r.paused {
		toggles := make(chan os.Signal, 8)
		catchToggles(toggles)
		defer signal.Stop(toggles)
		r.Toggles = toggles
	}
	if r.Every > 0 {
		return r.runWindows(cmd, &warned)
	}
	start := time.Now().Add(r.Delay)
	r.outputs, r.Output = datedOutputs(r.outputs, start), dated(r.Output, start)
	recording, err := record.Run(r.Options)
	if err != nil {
		return err
	}
	defer recording.Files.Close()
	r.recorded = true
	if recording.Incomplete != nil {
		r.Warn(model.Diagnostic{
			Code: "spool-failed", Message: "the recording ends early: " + recording.Incomplete.Error(),
			Fix: "free some space, or put it on another disk with TMPDIR or -o NAME.data",
		})
	}
	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	go cancelAtSignal(ctx, cancel, signals)
	if err := r.convert(ctx, cmd, recording, warned); err != nil {
		return err
	}
	if recording.Status != 0 {
		return exitStatus(recording.Status)
	}
	return nil
}

// catchSignals also keeps the recorder alive through Ctrl-\, which has some runtimes print their threads.
func catchSignals() (<-chan os.Signal, func()) {
	stopping, ignored := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(stopping, stopSignals()...)
	signal.Notify(ignored, syscall.SIGQUIT)
	return stopping, func() {
		signal.Stop(stopping)
		signal.Stop(ignored)
	}
}

// cancelAtSignal lets the user give up a long conversion. A signal that comes at once is
// the one that ended the command, or its double.
func cancelAtSignal(ctx context.Context, cancel func(), signals <-chan os.Signal) {
	for start := time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-signals:
			if time.Since(start) > time.Second/2 {
				cancel()
			}
		}
	}
}

func keep(recording *record.Recording) error {
	err := recording.Keep()
	for _, path := range recording.Kept {
		handOver(path)
	}
	return err
}

// lent keeps a conversion from closing the held files, which are needed after it.
type lent struct{ locate.Locator }

func (lent) Close() error { return nil }

// convert delivers the outputs. It keeps the recording if that is one of them, or if anything fails.
func (r *recorder) convert(
	ctx context.Context, cmd *cobra.Command, recording *record.Recording, warned []model.Diagnostic,
) (err error) {
	kept := r.Output != "" || recording.Incomplete != nil
	if kept {
		err = keep(recording)
	}
	if len(r.outputs) > 0 || !r.read.quiet || r.collector != nil {
		err = errors.Join(err, r.readAndDeliver(ctx, cmd, recording, warned))
	}
	switch {
	case err == nil && !kept:
		recording.Discard()
		return nil
	case !kept:
		err = errors.Join(err, keep(recording))
	case err == nil && recording.Incomplete == nil:
		if !r.read.quiet {
			fmt.Fprintf(r.summaryTo, "The recording is in %s\n", model.Printable(recording.Path))
		}
		return nil
	case err == nil && r.Output == "":
		fmt.Fprintf(cmd.ErrOrStderr(), "What was recorded is kept in %s\n", model.Printable(recording.Path))
		return nil
	case err == nil:
		err = fmt.Errorf("cannot write %s whole", r.Output)
	}
	reason := strings.ReplaceAll(strings.ReplaceAll(err.Error(), context.Canceled.Error(), "interrupted"), "\n", "; ")
	return fmt.Errorf("%s; the recording is kept in %s, for jitscope convert", reason, recording.Path)
}

func (r *recorder) readAndDeliver(
	ctx context.Context, cmd *cobra.Command, recording *record.Recording, warned []model.Diagnostic,
) error {
	r.read.Files, r.read.MayBeEmpty = lent{recording.Files}, recording.Barred
	if r.Output == "" {
		r.read.Name = "the recording" // its file is about to be removed
	}
	result, err := r.read.read(ctx, cmd, recording.Path)
	if err != nil {
		return err
	}
	defer result.Close()
	result.Warn(warned...) // They have been printed already.
	err = r.read.deliver(ctx, cmd, result, r.outputs, r.summaryTo)
	if r.collector != nil && result.Samples.Len() > 0 {
		err = errors.Join(err, r.read.send(ctx, cmd, result, r.collector, r.summaryTo))
	}
	return err
}
