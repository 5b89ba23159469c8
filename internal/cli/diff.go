package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jitscope/jitscope/internal/atomicfile"
	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/model/compare"
	"github.com/jitscope/jitscope/internal/output/report"
)

// exitRegression is the status of a gate that failed.
const exitRegression = 3

func newDiff() *cobra.Command {
	var f diffFlags
	cmd := &cobra.Command{
		Use:   "diff { BEFORE AFTER | --before FILE... --after FILE... } [-o OUT]...",
		Short: "List the functions whose time or share changed most",
		Long: `Compares the runs before and after a change, function by function. It compares
time if every recording shows a command run to its end, and otherwise shares.
Functions are followed when they move, and a change that runs of the same code
could show is marked as noise. Several runs of each side tell more.

With --fail-above, the exit status is 3 if the whole or a function grew, beyond
noise, by more than that part of the earlier whole.`,
		Example: `  jitscope diff before.jitpack after.jitpack
  jitscope diff --before=a{1,2,3}.jitpack --after=b{1,2,3}.jitpack --fail-above 10% -o diff.md`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.check(cmd, args); err != nil {
				return usageError{err}
			}
			ctx, stop := interruptible(cmd)
			defer stop()
			return f.run(ctx, cmd)
		},
	}
	f.register(cmd)
	return cmd
}

func (f *diffFlags) run(ctx context.Context, cmd *cobra.Command) error {
	// The view is chosen once all runs are known, since it must be the same for all.
	allFrames := cmd.Flags().Changed("program-only") && !f.read.Filter.ProgramOnly
	f.read.Filter.ProgramOnly = false
	var profiles []*model.Profile
	mode := fs.ModePerm
	for _, path := range slices.Concat(f.inputs[:]...) {
		result, err := f.read.read(ctx, cmd, path)
		if err != nil {
			return err
		}
		defer result.Close()
		if err := f.checkInput(result); err != nil {
			return err
		}
		profiles = append(profiles, result.Profile)
		if len(f.outputs) > 0 {
			mode &= result.Mode()
		}
	}
	if !allFrames {
		profiles = inProgramView(profiles)
	}
	diff, err := f.compare(profiles)
	if err != nil {
		return err
	}
	warn(cmd, diff.Warnings...)
	if err := f.deliver(ctx, cmd, diff, mode); err != nil {
		return err
	}
	if diff.Verdict != nil && diff.Verdict.Failed() {
		return exitStatus(exitRegression)
	}
	return nil
}

func (f *diffFlags) checkInput(result *convert.Result) error {
	for _, out := range f.outputs {
		if result.Input.Is(out) {
			return fmt.Errorf("cannot write %s: it is the recording itself", out)
		}
	}
	if result.Samples.Len() == 0 {
		return fmt.Errorf("%s: it has no samples to compare", result.Input.Name)
	}
	return nil
}

// inProgramView returns the profiles as they are if any has no program.
func inProgramView(profiles []*model.Profile) []*model.Profile {
	var views []*model.Profile
	for _, p := range profiles {
		view := model.Select(p, model.Filter{ProgramOnly: true})
		if !view.Meta.ProgramOnly {
			return profiles
		}
		views = append(views, view)
	}
	return views
}

func (f *diffFlags) compare(profiles []*model.Profile) (*report.Diff, error) {
	before := len(f.inputs[compare.Before])
	result := compare.Compare(profiles[:before], profiles[before:], compare.By(f.by))
	if compare.By(f.by) == compare.Time && !result.CanTime() {
		return nil, errors.New("the recordings count in different units; record with one -e, or use --by share")
	}
	diff := &report.Diff{Result: result, Top: f.top, ByTotal: f.sort == "total"}
	if f.failAbove != "" {
		diff.Verdict = result.Gate(f.limit)
	}
	if !result.SameEvent() {
		diff.Warnings = append(diff.Warnings, model.Diagnostic{
			Code: "different-events", Message: "the recordings sampled different events, so they may not compare",
			Fix: "record all runs with the same -e",
		})
	}
	if diff.Verdict != nil && f.by == "" && result.By == compare.Share {
		diff.Warnings = append(diff.Warnings, model.Diagnostic{
			Code: "shares-only", Message: "the gate compares shares, so it cannot see everything get slower alike",
			Fix: "record each command to its end with one event, or choose with --by time or --by share",
		})
	}
	return diff, nil
}

// deliver writes every output, even if one fails. A reader that has had enough does not change the verdict.
func (f *diffFlags) deliver(ctx context.Context, cmd *cobra.Command, diff *report.Diff, mode fs.FileMode) (err error) {
	var written []string
	for _, path := range f.outputs {
		failure := atomicfile.Write(ctx, path, mode, func(file *os.File) error { return diffWriter(path)(diff, file) })
		if failure == nil {
			handOver(path)
			written = append(written, path)
		}
		err = errors.Join(err, failure)
	}
	stdout := cmd.OutOrStdout()
	if f.json {
		return errors.Join(err, unlessClosed(diff.WriteJSON(stdout)))
	}
	err = errors.Join(err, unlessClosed(diff.Write(stdout)))
	if len(written) > 0 && !f.read.quiet {
		_, _ = io.WriteString(stdout, "\nWrote "+model.Printable(strings.Join(written, ", "))+"\n")
	}
	return err
}

// warn prints warnings that are not a conversion's.
func warn(cmd *cobra.Command, diagnostics ...model.Diagnostic) {
	_ = report.Warnings(cmd.ErrOrStderr(), &model.Profile{Diagnostics: diagnostics}) // the result matters more
}
