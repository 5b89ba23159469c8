package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/output/report"
)

func newAnnotate() *cobra.Command {
	var read readFlags
	var full bool
	cmd := &cobra.Command{
		Use:   "annotate INPUT FUNCTION",
		Short: "Show a function's samples by source line and by instruction",
		Long: `Prints a function's source, and the machine code of each compiled version, with
the samples of each line and instruction.

FUNCTION is a name, a symbol, FILE:LINE of the function's start, or part of a name.
If several functions fit, they are listed.`,
		Example: "  jitscope annotate perf.data isPrime",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if args[1] == "" {
				return usageError{errors.New("the function's name is empty")}
			}
			ctx, stop := interruptible(cmd)
			defer stop()
			result, err := read.read(ctx, cmd, args[0])
			if err != nil {
				return err
			}
			defer result.Close()
			found := report.Find(result.Profile, args[1])
			if len(found) == 1 {
				return report.Annotate(cmd.OutOrStdout(), result.Profile, found[0], full)
			}
			explainChoice(cmd.ErrOrStderr(), result.Profile, args[1], found)
			return exitStatus(exitFailure)
		},
	}
	cmd.Flags().BoolVar(&full, "full", false, "list every line, instruction and version, not only those near samples")
	read.register(cmd)
	return cmd
}

// explainChoice lists the candidates for an ambiguous name, or the hottest functions for an unknown one.
func explainChoice(dst io.Writer, p *model.Profile, query string, rows []report.Row) {
	most := 30
	switch {
	case len(rows) > 0:
		fmt.Fprintf(dst, "jitscope: %q is ambiguous; name one of these %d functions:\n", query, len(rows))
	case slices.ContainsFunc(p.Functions, func(f model.Function) bool { return f.Name == query && f.Plumbing }):
		fmt.Fprintf(dst, "jitscope: %q is an interpreter's own code, which is hidden; add --all-frames\n", query)
		return
	default:
		fmt.Fprintf(dst, "jitscope: no sampled function is called %q\n", query)
		rows, most = report.Top(p, p.Meta.Event), 10
		if len(rows) == 0 {
			return
		}
		fmt.Fprintln(dst, "The hottest are:")
	}
	total := p.Events[p.Meta.Event].Whole()
	fmt.Fprintf(dst, "%7s %7s  %s\n", "Self", "Total", "Function")
	for _, r := range rows[:min(len(rows), most)] {
		fmt.Fprintf(dst, "%7s %7s  %s\n", report.Share(r.Self, total), report.Share(r.Total, total),
			report.Selector(p, &p.Functions[r.Function]))
	}
	if len(rows) > most {
		fmt.Fprintf(dst, "and %d more\n", len(rows)-most)
	}
}
