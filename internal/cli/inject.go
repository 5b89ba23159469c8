package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/output/inject"
	"github.com/jitscope/jitscope/internal/output/report"
)

func newInject() *cobra.Command {
	var read readFlags
	var input, output string
	cmd := &cobra.Command{
		Use:   "inject -i IN -o OUT",
		Short: "Give perf report and perf annotate the JIT code, in place of perf inject --jit",
		Long: `Writes a copy of a recording in which perf can name and disassemble JIT code.

The sampled code of all processes goes into an ELF file beside OUT, called
jitscope-*.so. OUT refers to it by its full path, so leave it where it is. Stack
copies are unwound, and become callchains. IN is never changed.

As with perf inject, IN and OUT default to -, which is standard input or output.`,
		Example: `  perf record -k mono -g -- node --perf-prof app.js
  jitscope inject -i perf.data -o perf.jit.data
  perf report -i perf.jit.data`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options := read.Options
			options.Stdin = cmd.InOrStdin()
			if input == "-" && isTerminal(options.Stdin) {
				return usageError{errors.New("standard input is a terminal; name the recording with -i perf.data")}
			}
			if output == "-" && isTerminal(cmd.OutOrStdout()) {
				return usageError{errors.New("standard output is a terminal; name the output with -o perf.jit.data")}
			}
			ctx, stop := interruptible(cmd)
			defer stop()
			line := read.startProgress(cmd, "Injecting")
			options.Watch = line.watch
			tuneHeap(input)
			result, err := convert.Inject(ctx, input, output, cmd.OutOrStdout(), options)
			line.stop()
			if err != nil {
				return err
			}
			result.Profile.Diagnostics = append(result.Profile.Diagnostics, reachContainers(result)...)
			_ = report.Warnings(cmd.ErrOrStderr(), result.Profile) // the result is written already
			if !read.quiet {
				describeInjection(cmd.ErrOrStderr(), result, output)
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&input, "input", "i", "-", "read the recording `IN`")
	flags.StringVarP(&output, "output", "o", "-", "write the new recording to `OUT`")
	flags.BoolP("jit", "j", false, "accepted for perf's sake; JIT code is always injected")
	read.register(cmd)
	refuseSelection(cmd)
	// These choose how functions are shown, which is perf's business here.
	for _, name := range []string{"split-tiers", "all-frames", "no-source", "keep-private"} {
		flags.Lookup(name).Hidden = true
	}
	flags.Lookup("event").Usage = "keep only the samples of the event `NAME`"
	flags.Lookup("no-lines").Usage = "write no line tables"
	return cmd
}

// describeInjection is for standard error, since standard output may hold the recording.
func describeInjection(dst io.Writer, result *inject.Result, output string) {
	if output == "-" {
		output = "standard output"
	}
	fmt.Fprintf(dst, "Wrote %s to %s\n", report.Count(result.Samples, "sample", "samples"), model.Printable(output))
	for _, o := range result.Objects {
		fmt.Fprintf(dst, "Wrote %s to %s\n", report.Count(o.Functions, "JIT function", "JIT functions"),
			model.Printable(o.Path))
	}
	if len(result.Objects) == 0 {
		fmt.Fprintln(dst, "No sample lay in code that a jitdump or perf map names")
	}
}
