package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/output/report"
)

// outputFlags say what convert and record write.
type outputFlags struct {
	paths  []string
	format string
	// byDefault is set if the user named no output.
	byDefault bool
}

type output struct {
	path      string
	format    convert.Format
	byDefault bool
}

func (f *outputFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&f.paths, "output", "o", nil,
		"write `FILE`, in the format of its extension; - is standard output (repeatable)")
	cmd.Flags().StringVar(&f.format, "format", "", "format `NAME` for -o - or an unusual file name: "+
		strings.Join(convert.FormatNames(), ", "))
}

// useDefaults names the outputs, unless the user has.
func (f *outputFlags) useDefaults(paths ...string) {
	if len(f.paths) == 0 && f.format == "" {
		f.paths, f.byDefault = paths, true
	}
}

// write returns the name of the file that it wrote.
func (o output) write(ctx context.Context, result *convert.Result) (path string, err error) {
	if o.byDefault {
		path, err = writeByDefault(ctx, result, o)
	} else {
		path, err = o.path, result.WriteFile(ctx, o.path, o.format)
	}
	if err == nil {
		handOver(path)
	}
	return path, err
}

// plan checks the outputs before any long work starts.
func (f *outputFlags) plan() (outputs []output, err error) {
	var named convert.Format
	if f.format != "" {
		named, err = convert.FormatNamed(f.format)
		if err != nil {
			return nil, usageError{err}
		}
		if len(f.paths) == 0 {
			return nil, usageError{errors.New("--format needs an output; add -o FILE or -o -")}
		}
	}
	for _, path := range f.paths {
		format, err := convert.FormatOf(path)
		// Among several outputs, --format is for those whose names do not tell.
		if f.format != "" && (err != nil || len(f.paths) == 1) {
			format, err = named, nil
			if strings.HasSuffix(path, ".gz") {
				format = named.Compressed()
			}
		}
		if err != nil {
			return nil, usageError{err}
		}
		if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("cannot write %s: there is no folder %s", path, filepath.Dir(path))
		}
		outputs = append(outputs, output{path, format, f.byDefault})
	}
	return outputs, nil
}

// deliver writes the outputs, and then the summary to summaryTo. One that fails does not stop the others.
func (f *readFlags) deliver(
	ctx context.Context, cmd *cobra.Command, result *convert.Result, outputs []output, summaryTo io.Writer,
) (err error) {
	var written, notes []string
	var summary bytes.Buffer
	var summing sync.WaitGroup
	if !f.quiet {
		summing.Go(func() { _ = report.Summary(&summary, result.Profile, f.Shape) }) // a buffer takes all
	}
	line := f.startProgress(cmd, "Writing")
	started := startWriting(ctx, result, outputs)
	for i, o := range outputs {
		if o.path == "-" {
			summaryTo = cmd.ErrOrStderr()
			err = errors.Join(err, unlessClosed(result.Write(ctx, cmd.OutOrStdout(), o.format)))
			continue
		}
		path, failure := started[i]()
		if failure != nil {
			err = errors.Join(err, failure)
			continue
		}
		written = append(written, path)
		if path != o.path {
			notes = append(notes,
				fmt.Sprintf("jitscope: wrote %s, since %s would replace a file that is not jitscope's", path, o.path))
		}
	}
	summing.Wait()
	line.stop()
	for _, note := range notes {
		fmt.Fprintln(cmd.ErrOrStderr(), note)
	}
	if f.quiet || ctx.Err() != nil {
		return err
	}
	if len(written) > 0 {
		fmt.Fprintf(&summary, "\nWrote %s\n", model.Printable(strings.Join(written, ", ")))
	}
	_, failure := summary.WriteTo(summaryTo)
	if errors.Is(failure, syscall.EPIPE) {
		return err
	}
	return errors.Join(err, failure)
}

// startWriting returns a function for each output that waits until it is written. Files are written side by side.
func startWriting(ctx context.Context, result *convert.Result, outputs []output) (waits []func() (string, error)) {
	for _, o := range outputs {
		write := sync.OnceValues(func() (string, error) { return o.write(ctx, result) })
		waits = append(waits, write)
		// What goes to a pipe or a terminal keeps its order.
		if info, err := os.Stat(o.path); o.path != "-" && (err != nil || info.Mode().IsRegular()) {
			go func() { _, _ = write() }() // The caller gets the outcome.
		}
	}
	return waits
}
