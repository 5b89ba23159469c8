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

	"github.com/spf13/cobra"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/output/report"
)

// outputFlags say what convert and record write.
type outputFlags struct {
	paths  []string
	format string
}

type output struct {
	path   string
	format convert.Format
}

func (f *outputFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&f.paths, "output", "o", nil, "write `FILE`, in the format of its extension; - is standard output (repeatable)")
	cmd.Flags().StringVar(&f.format, "format", "", "format `NAME` for -o - or an unusual file name: "+strings.Join(convert.FormatNames(), ", "))
}

// plan checks the outputs before any long work starts.
func (f *outputFlags) plan() (outputs []output, err error) {
	var named convert.Format
	if f.format != "" {
		if named, err = convert.FormatNamed(f.format); err != nil {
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
			if format, err = named, nil; strings.HasSuffix(path, ".gz") {
				format = named.Compressed()
			}
		}
		if err != nil {
			return nil, usageError{err}
		}
		if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("cannot write %s: there is no folder %s", path, filepath.Dir(path))
		}
		outputs = append(outputs, output{path, format})
	}
	return outputs, nil
}

// deliver writes the outputs, and then the summary to summaryTo. One that fails does not stop the others.
func (f *readFlags) deliver(ctx context.Context, cmd *cobra.Command, result *convert.Result, outputs []output, summaryTo io.Writer) (err error) {
	var written []string
	var summary bytes.Buffer
	var summing sync.WaitGroup
	if !f.quiet {
		summing.Go(func() { _ = report.Summary(&summary, result.Profile) }) // a buffer takes all
	}
	line := f.startProgress(cmd, "Writing")
	for _, o := range outputs {
		if o.path == "-" {
			summaryTo = cmd.ErrOrStderr()
			err = errors.Join(err, result.Write(ctx, cmd.OutOrStdout(), o.format))
		} else if failure := result.WriteFile(ctx, o.path, o.format); failure != nil {
			err = errors.Join(err, failure)
		} else {
			written = append(written, o.path)
		}
	}
	summing.Wait()
	if line.stop(); f.quiet || ctx.Err() != nil {
		return err
	}
	if len(written) > 0 {
		fmt.Fprintf(&summary, "\nWrote %s\n", model.Printable(strings.Join(written, ", ")))
	}
	_, failure := summary.WriteTo(summaryTo)
	return errors.Join(err, failure)
}
