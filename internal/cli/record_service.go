package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/jitscope/jitscope/internal/output/export/otlp"
)

// shortestWindow keeps a slip of the unit from writing thousands of files.
const shortestWindow = 100 * time.Millisecond

// serviceFlags are those of record for a program that runs for long.
type serviceFlags struct {
	keep   int
	paused bool
	send   otlpFlags
	// collector is nil without --otlp.
	collector *otlp.Config
}

func (r *recorder) registerService(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.DurationVar(&r.Every, "every", 0,
		"write the outputs anew for each window of `TIME`; {time} in a name is the window's start")
	flags.IntVar(&r.keep, "keep", 0, "keep only the newest `N` windows")
	flags.DurationVar(&r.Delay, "delay", 0, "start sampling only after `TIME`")
	flags.BoolVar(&r.paused, "paused", false, "start without sampling; SIGUSR1 to jitscope starts and stops it")
	r.send.register(cmd)
}

func (r *recorder) planService(cmd *cobra.Command, paths []string) (err error) {
	if err := r.checkService(cmd.Flags().Changed, paths); err != nil {
		return usageError{err}
	}
	if cmd.Flags().Changed("otlp") {
		r.collector, err = r.send.configure()
		if err != nil {
			return err
		}
		warn(cmd, r.collector.Warnings...)
	}
	return nil
}

func (r *recorder) checkService(given func(flag string) bool, paths []string) error {
	switch {
	case given("every") && r.Every < shortestWindow:
		return fmt.Errorf("--every needs a time of at least %v, such as 1m", shortestWindow)
	case r.Delay < 0:
		return errors.New("--delay cannot be negative")
	case r.Delay > 0 && r.paused:
		return errors.New("give --delay or --paused, not both")
	case r.Every > 0 && (given("from") || given("to")):
		return errors.New("--from and --to do not go with --every; give them to convert, with the folder of windows")
	case slices.ContainsFunc(paths, func(path string) bool { return strings.Contains(filepath.Dir(path), timeMark) }):
		return errors.New("{time} can stand only in the name of a file, not in that of its folder")
	case !given("keep"):
	case r.keep <= 0:
		return errors.New("--keep needs a positive number of windows")
	case r.Every == 0 || !slices.ContainsFunc(paths, isDated):
		return errors.New("--keep needs --every, and an output with {time} in its name")
	}
	return nil
}
