package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jitscope/jitscope/internal/cli/demo"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/record"
)

const (
	demoJITCommand = "demo-jit"
	demoTitle      = "jitscope demo"
	embeddedTitle  = "jitscope demo (embedded recording, not of this machine)"
)

func newDemo() *cobra.Command {
	var read readFlags
	var write outputFlags
	cmd := &cobra.Command{
		Use:   "demo [-o OUT]...",
		Short: "Profile a small built-in JIT and write profile.html",
		Long: `Records a small JIT that is built into jitscope, prints a summary and writes
profile.html. It needs nothing installed.

Where it cannot sample, it says why and reports on an embedded recording.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			write.useDefaults("profile.html")
			outputs, err := write.plan()
			for _, o := range outputs {
				if o.byDefault {
					err = errors.Join(err, probeFolder(o.path))
				} else {
					err = errors.Join(err, checkWritable(o.path, false))
				}
			}
			if err == nil {
				err = runDemo(cmd, read, outputs)
			}
			if err == nil && !read.quiet {
				suggestNextStep(cmd, outputs)
			}
			return err
		},
	}
	write.register(cmd)
	cmd.Flags().BoolVarP(&read.quiet, "quiet", "q", false,
		"print no summary or progress; warnings and errors still show")
	return cmd
}

// newDemoJIT is the process that demo records.
func newDemoJIT() *cobra.Command {
	return &cobra.Command{
		Use: demoJITCommand, Hidden: true, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return demo.Run() },
	}
}

func runDemo(cmd *cobra.Command, read readFlags, outputs []output) error {
	dir, err := os.MkdirTemp("", "jitscope-demo-")
	if err != nil {
		return fmt.Errorf("cannot make a temporary folder: %w; set TMPDIR to a folder that can be written", err)
	}
	defer os.RemoveAll(dir)
	if err := demo.WriteSource(dir); err != nil {
		return err
	}
	self, obstacle := os.Executable()
	if obstacle == nil {
		obstacle = demo.Obstacle()
	}
	if obstacle == nil {
		// All of this program keeps frame pointers, and its user code needs no privileges.
		live := recorder{
			Options: record.Options{
				Command: []string{self, demoJITCommand}, Event: "cpu-clock:u", Stacks: record.FramePointers,
			},
			read: read, outputs: outputs, summaryTo: cmd.OutOrStdout(),
		}
		live.read.SymbolDirs, live.read.title = []string{dir}, demoTitle
		obstacle = live.run(cmd)
		if live.recorded {
			return obstacle
		}
	}
	return showEmbedded(cmd, obstacle, dir, read, outputs)
}

func showEmbedded(cmd *cobra.Command, obstacle error, dir string, read readFlags, outputs []output) error {
	fmt.Fprintf(cmd.ErrOrStderr(),
		"The demo cannot record here: %s\nIt shows an embedded recording of a similar JIT instead.\n\n",
		model.Printable(obstacle.Error()))
	path, err := demo.WriteRecording(dir)
	if err != nil {
		return err
	}
	ctx, stop := interruptible(cmd)
	defer stop()
	read.title, read.SymbolDirs = embeddedTitle, []string{filepath.Dir(path)}
	result, err := read.read(ctx, cmd, path)
	if err != nil {
		return err
	}
	defer result.Close()
	return read.deliver(ctx, cmd, result, outputs, cmd.OutOrStdout())
}

func suggestNextStep(cmd *cobra.Command, outputs []output) {
	if len(outputs) == 1 && strings.EqualFold(filepath.Ext(outputs[0].path), ".html") {
		fmt.Fprintln(cmd.OutOrStdout(), "Open it in a browser, and select hot_leaf for its source and machine code.\n"+
			"To profile a program of your own: jitscope record -- node app.js")
	}
}
