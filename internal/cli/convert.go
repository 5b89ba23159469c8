package cli

import "github.com/spf13/cobra"

func newConvert() *cobra.Command {
	var read readFlags
	var write outputFlags
	cmd := &cobra.Command{
		Use:   "convert [INPUT] [-o OUT]...",
		Short: "Turn a perf recording into a named profile",
		Long: `Reads a recording, prints a summary and writes each output.

INPUT is a perf.data file or directory, a .jitpack, or - for standard input. It
defaults to perf.data. Jitdumps and perf maps are found by themselves: no perf
inject is needed.

The extension of OUT picks its format:
  .html             a report to open in a browser
  .json, .json.gz   Firefox Profiler
  .pb.gz, .pprof    pprof
  .folded           folded stacks, for flame graph tools
  .jsonl            one JSON object for each sample
  .jitpack          the recording with all that it takes to read it elsewhere`,
		Example: `  perf record -k mono -g -- node --perf-prof app.js
  jitscope convert perf.data -o app.json.gz -o app.folded`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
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
			return read.deliver(ctx, cmd, result, outputs, cmd.OutOrStdout())
		},
	}
	write.register(cmd)
	read.register(cmd)
	return cmd
}
