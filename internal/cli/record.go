package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jitscope/jitscope/internal/record"
)

func newRecord() *cobra.Command {
	var r recorder
	var write outputFlags
	var stacks string
	cmd := &cobra.Command{
		Use:   "record [-o OUT]... { -- COMMAND... | -p PID }",
		Short: "Record a program and write its profile",
		Long: `Runs a command, or attaches to a running process, and samples it with all its
threads and descendants. Then it prints a summary and writes each output.

Node, CPython, Java, .NET, Erlang, Julia, PHP, Ruby and most other runtimes need
no flags of yours. Where one does, a warning says which. Neither perf nor root
is needed.

Without -o or --otlp it writes profile.html and profile.jitpack, and keeps the
earlier ones as profile.old.*. OUT can be of any format that convert writes,
or NAME.data for a recording that perf reads too.
The exit status is the command's.`,
		Example: `  jitscope record -- node app.js
  jitscope record -o tests.html -- python -m pytest
  jitscope record -p 1234 --duration 30s
  jitscope record -F 99 --every 1m --keep 1440 -o 'windows/{time}.jitpack' -- node server.js`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			r.Command, r.Stacks = args, record.Stacks(stacks)
			if len(args) == 0 && len(r.PIDs) == 0 {
				r.PIDs = r.read.PIDs // --pid alone can only mean -p
			}
			if err := checkRecordFlags(&r.Options); err != nil {
				return usageError{err}
			}
			if err := r.planService(cmd, write.paths); err != nil {
				return err
			}
			if err := r.plan(write); err != nil {
				return err
			}
			return r.run(cmd)
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // the command's own flags need no -- before them
	flags.Int32SliceVarP(&r.PIDs, "attach", "p", nil, "record the running process `PID` (repeatable)")
	flags.IntVarP(&r.Frequency, "frequency", "F", record.DefaultFrequency, "take `HZ` samples a second")
	flags.StringVarP(&r.Event, "sample-event", "e", "",
		"sample `EVENT`, such as page-faults (default: cycles, or else cpu-clock)")
	flags.StringVar(&stacks, "stacks", string(record.Auto),
		"record stacks by `MODE`: fp (frame pointers), dwarf (stack copies) or auto (both)")
	flags.DurationVar(&r.Duration, "duration", 0, "stop after `TIME`, such as 10s, and end the command")
	flags.BoolVar(&r.OffCPU, "off-cpu", false, "also record the time that threads are blocked, as the event off-cpu")
	flags.BoolVar(&r.NoRuntimeSetup, "no-runtime-setup", false,
		"leave the command's environment and flags as they are, and ask no runtime for its map")
	flags.BoolVar(&r.NoReadMemory, "no-read-memory", false, "read no runtime's memory, and use its dump or map instead")
	flags.BoolVar(&r.JITLogs, "jit-logs", false, "also turn on the dumps and maps of runtimes whose memory is read")
	flags.Lookup("attach").DefValue = ""
	r.registerService(cmd)
	write.register(cmd)
	r.read.register(cmd)
	registerShape(cmd, &r.read.Shape)
	return cmd
}

func checkRecordFlags(o *record.Options) error {
	switch {
	case len(o.Command) == 0 && len(o.PIDs) == 0:
		return errors.New("nothing to record; give a command after --, or -p PID")
	case len(o.Command) > 0 && len(o.PIDs) > 0:
		return errors.New("give a command or -p, not both; --duration limits the time for -p")
	case slices.ContainsFunc(o.PIDs, func(pid int32) bool { return pid <= 0 }):
		return errors.New("-p needs the pid of a process")
	case o.Frequency <= 0:
		return errors.New("-F needs a positive number of samples a second")
	case o.Duration < 0:
		return errors.New("--duration cannot be negative")
	case !slices.Contains([]record.Stacks{record.Auto, record.FramePointers, record.StackCopies}, o.Stacks):
		return fmt.Errorf("--stacks takes auto, fp or dwarf, not %q", o.Stacks)
	case o.Event != "":
		return record.CheckEvent(o.Event)
	}
	return nil
}

// plan sorts the recording itself from the other outputs, and checks them all before the command runs.
func (r *recorder) plan(write outputFlags) (err error) {
	if r.collector == nil {
		write.useDefaults("profile.html", "profile.jitpack")
	}
	paths := write.paths
	write.paths = nil
	for _, path := range paths {
		named := write.format == "data" && len(paths) == 1
		byName := strings.HasSuffix(strings.ToLower(path), ".data") && (write.format == "" || len(paths) > 1)
		switch {
		case !named && !byName:
			write.paths = append(write.paths, path)
		case path == "-":
			return usageError{errors.New("a recording cannot go to standard output; name a file")}
		case r.Every > 0:
			return usageError{errors.New("--every cannot write a .data file; write NAME-{time}.jitpack")}
		case r.Output != "" && r.Output != path:
			return usageError{errors.New("only one output can be a .data file")}
		default:
			r.Output = path
		}
	}
	if write.format == "data" && r.Output != "" {
		write.format = ""
	}
	r.outputs, err = write.plan()
	if err != nil {
		return err
	}
	if r.read.Event == "off-cpu" {
		r.OffCPU = true
	} else if r.Event == "" && record.CheckEvent(r.read.Event) == nil {
		r.Event = r.read.Event // no other event would leave anything to show
	}
	if write.byDefault {
		return probeFolder(paths[0])
	}
	for _, path := range paths {
		if err := checkWritable(path, path == r.Output); err != nil {
			return err
		}
	}
	return nil
}

// checkWritable fails now for an output that would fail after the run.
func checkWritable(path string, mustBeFile bool) error {
	info, err := os.Stat(path)
	switch {
	case path == "-":
		return nil
	case err == nil && (info.IsDir() || mustBeFile && !info.Mode().IsRegular()):
		return fmt.Errorf("cannot write %s: it is not a file", path)
	case err == nil && !info.Mode().IsRegular():
		return nil
	}
	return probeFolder(path)
}

// probeFolder fails if no file can be made beside path.
func probeFolder(path string) error {
	probe, err := os.CreateTemp(filepath.Dir(path), ".jitscope-*.partial")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}
