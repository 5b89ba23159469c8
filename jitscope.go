// Package jitscope converts perf recordings of JIT-compiled programs into
// profiles with whole, named stacks, as the jitscope command does.
//
// Every name and path in a profile comes from the recording, and is untrusted.
package jitscope

import (
	"context"
	"io"
	"iter"
	"slices"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/convert/window"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
)

// Options controls a conversion. The zero value converts everything.
type Options struct {
	// PIDs keeps only these processes and their descendants.
	PIDs []int
	// Event keeps only the event of this name.
	Event string
	// SymbolDirs are further folders with binaries, debug files, dumps and maps.
	SymbolDirs []string
	// NoLines leaves out source lines and inline frames.
	NoLines bool
	// NoSource leaves source text out of reports and packs. Scripts are still read for their source maps.
	NoSource bool
	// SplitTiers makes Write show each tier of a function as a function of its own.
	SplitTiers bool
	// AllFrames makes Write keep an interpreter's own frames between the program's functions.
	AllFrames bool
	// KeepPrivate keeps the values of arguments, regular expressions that were made
	// at run time, and the kernel's addresses.
	KeepPrivate bool
}

// These are for errors.Is. A recording that is missing gives fs.ErrNotExist, and a cancelled context its own error.
var (
	// ErrNotRecording says that the input is neither a perf.data nor a pack.
	ErrNotRecording = perfdata.ErrNotPerfData
	// ErrNoEvent says that the recording lacks Options.Event.
	ErrNoEvent = window.ErrNoEvent
	// ErrNoSamples says that Options.PIDs or a Selection keeps no sample.
	ErrNoSamples = convert.ErrNoSamples
	// ErrUnknownFormat says that Write was given the name of no format.
	ErrUnknownFormat = convert.ErrUnknownFormat
)

// Profile is a converted recording. It holds the recording's files open until Close.
type Profile struct {
	result *convert.Result
}

// Convert reads the recording at path: a perf.data file or directory, a .jitpack, or a folder of packs.
// What it cannot find or read on the way shows in Diagnostics, not as an error.
func Convert(ctx context.Context, path string, options Options) (*Profile, error) {
	if path == "-" {
		path = "./-" // a library does not read standard input
	}
	return run(ctx, path, options.internal())
}

// ConvertReader is Convert for a pack or a perf.data in a stream, which it first copies to a temporary file.
// It does not close src. What would be looked for beside the recording is looked for in the working folder.
// If ctx ends early, a Read of src may still be under way after the return.
func ConvertReader(ctx context.Context, src io.Reader, options Options) (*Profile, error) {
	o := options.internal()
	// The wrapper hides a file, which the conversion would close.
	o.Stdin, o.Name = struct{ io.Reader }{src}, "the recording"
	return run(ctx, "-", o)
}

func (options *Options) internal() convert.Options {
	o := convert.Options{
		Event: options.Event, SymbolDirs: options.SymbolDirs, NoLines: options.NoLines, NoSource: options.NoSource,
		SplitTiers: options.SplitTiers, AllFrames: options.AllFrames, KeepPrivate: options.KeepPrivate,
	}
	for _, pid := range options.PIDs {
		o.PIDs = append(o.PIDs, int32(pid))
	}
	return o
}

func run(ctx context.Context, path string, options convert.Options) (*Profile, error) {
	result, err := convert.Run(ctx, path, options)
	if err != nil {
		return nil, err
	}
	return &Profile{result}, nil
}

// Close releases the recording's files. Samples and Diagnostics still work afterwards.
func (p *Profile) Close() error { return p.result.Close() }

// Write writes the profile in a format that the command's --format flag accepts,
// such as "firefox", "pprof" or "folded". To write a part of it, use Select.
// It must not run concurrently with itself.
func (p *Profile) Write(ctx context.Context, dst io.Writer, format string) error {
	f, err := convert.FormatNamed(format)
	if err != nil {
		return err
	}
	return p.result.Write(ctx, dst, f)
}

// Diagnostic says what a profile lacks, and what to do about it.
type Diagnostic struct {
	Code    string // a stable name for the kind of problem, such as "missing-dump"
	Path    string // the file at fault; may be empty
	Message string
	Fix     string
	Samples int // how many are affected; 0 if that cannot be told
}

// Diagnostics returns the conversion's warnings.
func (p *Profile) Diagnostics() (all []Diagnostic) {
	for _, d := range p.result.Diagnostics {
		all = append(all, Diagnostic{Code: d.Code, Path: d.Path, Message: d.Message, Fix: d.Fix, Samples: d.Samples})
	}
	return all
}

// Sample is one observation of a thread. A field that is not known is zero.
type Sample struct {
	Time      uint64 // nanoseconds on the recording's clock
	PID, TID  int
	Comm      string // the thread's name at that time
	Event     string
	Period    uint64
	Truncated bool // the stack is known to go on past its last frame

	profile *model.Profile
	stack   int32
}

// Samples yields the samples of all events, in time order.
func (p *Profile) Samples() iter.Seq[Sample] {
	return func(yield func(Sample) bool) {
		for i := range p.result.Samples.Len() {
			if !yield(p.sample(i)) {
				return
			}
		}
	}
}

func (p *Profile) sample(i int) Sample {
	m := p.result.Profile
	thread, time := &m.Threads[m.Samples.Thread[i]], m.Samples.Time[i]
	return Sample{
		Time: time, PID: int(max(m.Processes[thread.Process].PID, 0)), TID: int(max(thread.TID, 0)),
		Comm: thread.NameAt(time), Event: m.Events[m.Samples.Event[i]].Name, Period: m.Samples.Period[i],
		Truncated: m.Samples.Cut[i] != model.NotCut, profile: m, stack: m.Samples.Stack[i],
	}
}

// Frame is one level of a stack. A field that is not known is zero.
type Frame struct {
	Kind     string // "jit", "native", "kernel" or "unknown"
	Symbol   string // as the runtime or the symbol table spells it
	Function string // demangled, without tier marks or source position
	Tier     string
	Module   string
	Offset   uint64 // as in the JSON Lines output
	File     string
	Line     int
	// StartLine is the first line of the function.
	StartLine int
	Inlined   bool // into the next frame
}

// Frames yields every frame of the sample, from leaf to root.
func (s Sample) Frames() iter.Seq[Frame] {
	return func(yield func(Frame) bool) {
		m := s.profile
		for node := s.stack; m != nil && node != model.None &&
			m.Stacks.Item[node] != model.TruncatedSite; node = m.Stacks.Parent[node] {
			site := &m.Sites[m.Stacks.Item[node]]
			frame := Frame{Kind: site.Kind.String(), Offset: site.Offset}
			if site.Module != model.None {
				frame.Module = m.Modules[site.Module].Name
			}
			if site.Symbol != model.None {
				frame.Tier = m.Symbols[site.Symbol].Tier.Name
			}
			for _, f := range slices.Backward(m.Frames[site.Frame : site.Frame+site.FrameCount]) {
				frame.Symbol, frame.Function = f.Symbol, m.Functions[f.Function].Name
				frame.File, frame.Line, frame.Inlined = f.File, int(f.Line), f.Depth > 0
				frame.StartLine = int(m.Functions[f.Function].Line)
				if !yield(frame) {
					return
				}
			}
		}
	}
}
