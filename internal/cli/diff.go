package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/report"
)

func newDiff() *cobra.Command {
	var read readFlags
	var top int
	cmd := &cobra.Command{
		Use:   "diff BEFORE AFTER",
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
				if results[side] = result; result.Samples.Len() == 0 {
					return fmt.Errorf("%s: it has no samples to compare", result.Input.Name)
				}
			}
			diff := report.Compare(results[report.Before].Profile, results[report.After].Profile)
			warnOfEvents(cmd, diff)
			return diff.Write(cmd.OutOrStdout(), top)
		},
	}
	cmd.Flags().IntVar(&top, "top", 20, "list `N` functions; 0 lists all")
	read.register(cmd)
	return cmd
}

func warnOfEvents(cmd *cobra.Command, d *report.Diff) {
	name := func(side int) string { return d.Profiles[side].Events[d.Events[side]].Name }
	if name(report.Before) != name(report.After) {
		warn(cmd, model.Diagnostic{
			Code: "different-events", Fix: "record both runs with the same -e",
			Message: fmt.Sprintf("one recording sampled %s and the other %s, so their shares may not compare", name(report.Before), name(report.After)),
		})
	}
}

// warn prints warnings that are not a conversion's.
func warn(cmd *cobra.Command, diagnostics ...model.Diagnostic) {
	_ = report.Warnings(cmd.ErrOrStderr(), &model.Profile{Diagnostics: diagnostics}) // the result matters more
}
