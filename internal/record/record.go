// Package record samples a command or running processes into a perf.data file,
// and holds the files that name their code. It needs Linux.
package record

import (
	"io"
	"os"
	"time"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/record/sampler"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// DefaultFrequency is just off a round number, so that samples do not fall in step with timers.
const DefaultFrequency = 999

// Stacks is a way to record call stacks.
type Stacks string

// The ways.
const (
	Auto          Stacks = "auto" // both of the others
	FramePointers Stacks = "fp"
	StackCopies   Stacks = "dwarf"
)

// Options says what to record. It needs a Command or PIDs; the rest may be zero.
type Options struct {
	Command []string
	PIDs    []int32

	Event          string
	Frequency      int
	Stacks         Stacks
	OffCPU         bool
	Duration       time.Duration
	NoRuntimeSetup bool
	NoReadMemory   bool
	JITLogs        bool
	NoSource       bool
	// Delay is the time before sampling starts. Duration counts from its end.
	Delay time.Duration
	// Toggles, if not nil, has the recording start without sampling. Each signal then starts or stops that.
	Toggles <-chan os.Signal
	// Every is the length of the windows of RunWindows.
	Every time.Duration
	// Runtimes are those that are recognised and set up.
	Runtimes runtimes.List

	// Output is where Keep will put the recording. Without it, the recording is temporary.
	Output string
	// Version is that of the recorder.
	Version string

	// The command's streams.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Signals end the recording, and then the command.
	Signals <-chan os.Signal
	// Warn is told of a problem as soon as it is known, and Notify of what the recorder waits for.
	Warn   func(model.Diagnostic)
	Notify func(string)
}

func (o *Options) startsPaused() bool { return o.Delay > 0 || o.Toggles != nil }

// Window is a stretch of a recording that goes on. It is valid until the function that was given it returns.
type Window struct {
	Start time.Time
	// From and To are its ends on the recording's clock.
	From, To uint64
	// Data is a perf.data file that needs no other window, and Files finds what it names.
	Data  perfdata.Part
	Files locate.Locator
	// Err is why it has no Data.
	Err error
	// Skipped counts the windows just before it that were dropped, because earlier ones were still waiting.
	Skipped  int
	Warnings []model.Diagnostic
	// Room fails if a folder's disk is down to the space that is left to the program.
	Room func(folder string) error
}

// DeniedError is the error of a recording that the system does not allow.
type DeniedError = sampler.DeniedError

// CheckEvent says whether Options.Event can have this value.
func CheckEvent(name string) error {
	_, err := sampler.ParseEvent(name)
	return err
}

// Recording is a finished recording. The caller ends with Keep or Discard, and then closes Files.
type Recording struct {
	// Path is the perf.data file.
	Path string
	// Files finds the binaries, dumps and maps of the recorded processes.
	Files locate.Locator
	// Status is the command's exit status, as a shell would give it.
	Status int
	// Barred is set if a warning has said that the kernel refused to sample a program.
	Barred bool
	// Kept has the files and folders that Keep has made, starting with Path.
	Kept []string
	// Incomplete is why the file lacks its end, such as a full disk, or nil.
	Incomplete error

	keep    func() ([]string, error)
	discard func()
}

// Keep leaves the recording, and what a later conversion needs, on disk. Path is then its lasting place.
func (r *Recording) Keep() (err error) {
	r.Kept, err = r.keep()
	r.Path = r.Kept[0]
	return err
}

// Discard removes the recording, and the files that the runtimes wrote only for it.
func (r *Recording) Discard() { r.discard() }
