package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/jitscope/jitscope/internal/cli/check"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes/all"
)

const faultsPerKind = 10

func newCheck() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "check FILE...",
		Short: "Report what a jitdump or perf map gets wrong",
		Long: `Reports each fault with its byte offset, its effect on perf and other readers, and
the fix. A fault that loses data is an error, and makes the exit status 1. The rest
are warnings. FILE may be - for standard input.`,
		Example: "  jitscope check /tmp/jit-4242.dump /tmp/perf-4242.map",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (status error) {
			perKind := faultsPerKind
			if all {
				perKind = 0
			}
			for _, path := range args {
				result, err := checkFile(cmd, path)
				if err != nil { // the other files are still worth checking
					fmt.Fprintf(cmd.ErrOrStderr(), "jitscope: %s\n", model.Printable(err.Error()))
				} else if err := result.Write(cmd.OutOrStdout(), perKind); err != nil {
					return err
				}
				if err != nil || result.Errors() > 0 {
					status = exitStatus(exitFailure)
				}
			}
			return status
		},
	}
	cmd.Flags().BoolVar(&all, "all", false,
		fmt.Sprintf("list every fault, not only the first %d of each kind", faultsPerKind))
	return cmd
}

func checkFile(cmd *cobra.Command, path string) (*check.Result, error) {
	f, done, err := openArgument(cmd, path)
	if err != nil {
		return nil, err
	}
	defer done()
	result, err := check.File(f, all.Runtimes())
	return result, about(f.Path, err)
}
