package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/output/report"
)

// readFlags are those of every command that reads a recording.
type readFlags struct {
	convert.Options
	quiet bool
	title string // replaces the profile's own
}

func (f *readFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Int32SliceVar(&f.PIDs, "pid", nil, "keep only process `N` and its descendants (repeatable)")
	flags.StringVar(&f.Event, "event", "", "keep only the event `NAME` (default: show the one with the most samples)")
	flags.StringArrayVar(&f.SymbolDirs, "symbol-dir", nil,
		"also look in `DIR` for binaries, debug files, dumps and maps (repeatable)")
	flags.BoolVar(&f.NoLines, "no-lines", false, "names only: no source lines or inline frames")
	flags.BoolVar(&f.NoSource, "no-source", false, "leave source text out of reports and packs")
	flags.BoolVar(&f.SplitTiers, "split-tiers", false, "show each tier of a function as a function of its own")
	flags.BoolVar(&f.AllFrames, "all-frames", false,
		"keep an interpreter's own frames; record then also keeps a runtime's cold machine code")
	flags.BoolVar(&f.KeepPrivate, "keep-private", false,
		"keep arguments' values, patterns made at run time and kernel addresses in outputs")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "print no summary or progress; warnings and errors still show")
	registerSelection(cmd, &f.Filter)
	flags.Lookup("pid").DefValue = ""
}

// read converts a recording, with a progress line, and prints its warnings.
func (f *readFlags) read(ctx context.Context, cmd *cobra.Command, path string) (*convert.Result, error) {
	options := f.Options
	options.Stdin = cmd.InOrStdin()
	if path == "-" && isTerminal(options.Stdin) {
		return nil, usageError{errors.New("standard input is a terminal; pipe a recording into it, or name a file")}
	}
	// A recorder's heap has been in use, and to set a block of it aside would clear all its pages.
	if f.Files == nil && tuneHeap(path) {
		options.Replayed = tightenHeap
	}
	line := f.startProgress(cmd, "Reading")
	options.Watch = line.watch
	result, err := convert.Run(ctx, path, options)
	line.stop()
	if err != nil {
		return nil, err
	}
	result.Meta.Title = cmp.Or(f.title, result.Meta.Title)
	// A closed standard error is no reason to lose the result.
	_ = report.Warnings(cmd.ErrOrStderr(), result.Profile)
	return result, nil
}
