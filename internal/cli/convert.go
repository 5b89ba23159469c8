package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/jitscope/jitscope/internal/output/report"
)

func newConvert() *cobra.Command {
	var read readFlags
	var write outputFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "convert [INPUT] [-o OUT]...",
		Short: "Turn a perf recording into a named profile",
		Long: `Reads a recording, prints a summary and writes each output.

INPUT is a perf.data file or directory, a .jitpack, a folder of packs, or - for
standard input. It defaults to perf.data. Jitdumps and perf maps are found by
themselves: no perf inject is needed.

The extension of OUT picks its format:
  .html             a report to open in a browser
  .json, .json.gz   Firefox Profiler
  .pb.gz, .pprof    pprof
  .folded           folded stacks, for flame graph tools
  .jsonl            one JSON object for each sample
  .md               the summary, as Markdown
  .jitpack          the recording with all that it takes to read it elsewhere`,
		Example: `  perf record -k mono -g -- node --perf-prof app.js
  jitscope convert perf.data -o app.json.gz -o app.folded
  jitscope convert profile.jitpack --program-only --from 2s --sort total --top 20`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if asJSON && slices.Contains(write.paths, "-") {
				return usageError{errors.New("--json and -o - both need standard output; name a file with -o")}
			}
			outputs, err := write.plan()
			if err != nil {
				return err
			}
			ctx, stop := interruptible(cmd)
			defer stop()
			result, err := read.read(ctx, cmd, append(args, "perf.data")[0])
			if err != nil {
				return err
			}
			defer result.Close()
			if !asJSON {
				return read.deliver(ctx, cmd, result, outputs, cmd.OutOrStdout())
			}
			read.quiet = true // The JSON takes the summary's place.
			err = read.deliver(ctx, cmd, result, outputs, cmd.ErrOrStderr())
			return errors.Join(err, unlessClosed(report.SummaryJSON(cmd.OutOrStdout(), result.Profile, read.Shape)))
		},
	}
	write.register(cmd)
	read.register(cmd)
	registerShape(cmd, &read.Shape)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the summary as JSON")
	return cmd
}
