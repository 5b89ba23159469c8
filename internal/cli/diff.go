package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jitscope/jitscope/internal/atomicfile"
	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/output/export/html"
	"github.com/jitscope/jitscope/internal/output/report"
)

func newDiff() *cobra.Command {
	var read readFlags
	var top int
	var out string
	cmd := &cobra.Command{
		Use:   "diff BEFORE AFTER [-o OUT.html]",
		Short: "List the functions whose share changed most between two recordings",
		Long: `Compares each function's own share of the samples in two recordings. Functions
are matched by name and file, whatever their addresses and tiers. A change that
sampling alone could have caused is marked as noise.`,
		Example: "  jitscope diff before.jitpack after.jitpack",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case top < 0:
				return usageError{errors.New("--top cannot be negative")}
			case args[0] == "-" && args[1] == "-":
				return usageError{errors.New("only one recording can come from standard input")}
			case cmd.Flags().Changed("output") && !strings.EqualFold(filepath.Ext(out), ".html"):
				return usageError{fmt.Errorf("a comparison is written as a page; end the name %q with .html", out)}
			}
			ctx, stop := interruptible(cmd)
			defer stop()
			var results [2]*convert.Result
			for side, path := range args {
				result, err := read.read(ctx, cmd, path)
				if err != nil {
					return err
				}
				defer result.Close()
				if result.Input.Is(out) {
					return fmt.Errorf("cannot write %s: it is the recording itself", out)
				}
				results[side] = result
				if result.Samples.Len() == 0 {
					return fmt.Errorf("%s: it has no samples to compare", result.Input.Name)
				}
			}
			diff := report.Compare(results[report.Before].Profile, results[report.After].Profile)
			warnOfEvents(cmd, diff)
			if out == "" {
				return diff.Write(cmd.OutOrStdout(), top)
			}
			err := atomicfile.Write(ctx, out, results[report.Before].Mode()&results[report.After].Mode(),
				func(f *os.File) error { return html.WriteDiff(f, diff) })
			err = errors.Join(err, diff.Write(cmd.OutOrStdout(), top))
			if err == nil && !read.quiet {
				fmt.Fprintf(cmd.OutOrStdout(), "\nWrote %s\n", model.Printable(out))
			}
			return err
		},
	}
	cmd.Flags().IntVar(&top, "top", 20, "list `N` functions; 0 lists all")
	cmd.Flags().StringVarP(&out, "output", "o", "", "also write a differential flame graph to `FILE`.html")
	read.register(cmd)
	return cmd
}

func warnOfEvents(cmd *cobra.Command, d *report.Diff) {
	name := func(side int) string { return d.Profiles[side].Events[d.Events[side]].Name }
	if name(report.Before) != name(report.After) {
		warn(cmd, model.Diagnostic{
			Code: "different-events", Fix: "record both runs with the same -e",
			Message: fmt.Sprintf("one recording sampled %s and the other %s, so their shares may not compare",
				name(report.Before), name(report.After)),
		})
	}
}

// warn prints warnings that are not a conversion's.
func warn(cmd *cobra.Command, diagnostics ...model.Diagnostic) {
	_ = report.Warnings(cmd.ErrOrStderr(), &model.Profile{Diagnostics: diagnostics}) // the result matters more
}
