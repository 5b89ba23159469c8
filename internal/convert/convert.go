// Package convert wires the stages together: from a recording to a profile, and on to outputs.
package convert

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/convert/replay"
	"github.com/jitscope/jitscope/internal/convert/symbolize"
	"github.com/jitscope/jitscope/internal/convert/window"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/output/pack"
	"github.com/jitscope/jitscope/internal/output/report"
	"github.com/jitscope/jitscope/internal/runtimes"
	"github.com/jitscope/jitscope/internal/runtimes/all"
)

// Options controls a conversion. The zero value converts everything.
type Options struct {
	PIDs       []int32
	Event      string
	SymbolDirs []string
	NoLines    bool
	NoSource   bool
	SplitTiers bool
	AllFrames  bool
	// LessRuntimeCode leaves out the lines and machine code of a runtime that few people read, unless AllFrames is set.
	LessRuntimeCode bool
	// KeepPrivate keeps the command line, patterns that were made at run time, and the kernel's addresses.
	KeepPrivate bool

	// Filter is applied once the samples have their names.
	Filter model.Filter
	// Shape is that of the summary's tables.
	Shape report.Shape

	// MayBeEmpty says that the caller has explained a lack of samples.
	MayBeEmpty bool

	// Runtimes is nil for all that jitscope knows.
	Runtimes runtimes.List
	// Replayed, if not nil, is called between the replay and the naming, when much memory has become garbage.
	Replayed func()
	// Name, if not empty, stands for the recording's path in warnings.
	Name string
	// Stdin is the recording if its path is "-".
	Stdin io.Reader
	// Files is asked before the file system. The conversion closes it.
	Files locate.Locator
	// Watch is given a function, safe for any goroutine, that returns the share read so far.
	Watch func(progress func() float64)
}

func (o *Options) runtimes() runtimes.List {
	if o.Runtimes == nil {
		return all.Runtimes()
	}
	return o.Runtimes
}

func (o *Options) window() window.Options { return window.Options{PIDs: o.PIDs, Event: o.Event} }

// Result is a profile, with the open files that it came from.
type Result struct {
	*model.Profile
	Input   *Input
	Images  *image.Registry
	Options Options

	window *window.Result
	names  *symbolize.Symbolizer
	// ofRecording has the warnings that are about the recording itself.
	ofRecording []model.Diagnostic
}

// Run converts the recording at path. The caller closes the Result.
func Run(ctx context.Context, path string, options Options) (*Result, error) {
	input, err := Open(ctx, path, options)
	if err != nil {
		return nil, err
	}
	r := &Result{Input: input, Images: image.NewRegistry(input.Files, options.runtimes()), Options: options}
	if err := r.build(ctx); err != nil {
		_ = r.Close()
		return nil, fmt.Errorf("%s: %w", input.Name, err)
	}
	return r, nil
}

func (r *Result) build(ctx context.Context) (err error) {
	o := &r.Options
	if o.Watch != nil {
		o.Watch(r.Input.Recording.Progress)
	}
	r.names = symbolize.Start(ctx, r.Images, symbolize.Options{
		NoLines: o.NoLines, SplitTiers: o.SplitTiers, AllFrames: o.AllFrames, NoSource: o.NoSource,
		LessRuntimeCode: o.LessRuntimeCode && !o.AllFrames,
		KeepPrivate:     r.isPrivate(), Saved: r.Input.saved, Excerpt: r.Input.excerpt,
	})
	defer r.names.Stop()
	r.window, err = r.play(ctx, nil, func() { r.names.Prepare(r.Images.Sites) })
	if err != nil {
		return err
	}
	r.Profile = r.window.Profile
	for i := range r.Diagnostics {
		if d := &r.Diagnostics[i]; d.Path == r.Input.Name {
			d.Path = cmp.Or(o.Name, d.Path)
		}
	}
	r.ofRecording = slices.Clone(r.Diagnostics)
	r.describe()
	if err := r.explainEmpty(); err != nil {
		return err
	}
	if o.Replayed != nil {
		o.Replayed()
	}
	if err := r.names.Finish(ctx, r.Profile, r.window.View); err != nil {
		return err
	}
	selected, err := r.Select(o.Filter)
	if err != nil {
		return err
	}
	r.Profile = selected.Profile
	return nil
}

// play puts all samples into one window. It calls after again and again. observer may be nil.
func (r *Result) play(ctx context.Context, observer replay.Observer, after func()) (*window.Result, error) {
	o, in := &r.Options, r.Input
	options := replay.Options{Options: o.window(), Observer: observer, After: after}
	if in.pack != nil && in.pack.Walked() {
		return in.pack.Play(ctx, in.Recording, r.Images, pack.Playing{Options: options, Late: len(o.SymbolDirs) > 0})
	}
	return replay.Run(ctx, in.Recording, r.Images, options)
}

// isScreened reports whether the input is a pack that has nothing private left.
func (r *Result) isScreened() bool { return r.Input.pack != nil && r.Input.pack.Screened() }

func (r *Result) isPrivate() bool { return r.Options.KeepPrivate && !r.isScreened() }

// explainEmpty fails if a filter or damage left no samples. A sound recording of nothing only gets a warning.
func (r *Result) explainEmpty() error {
	switch damage := r.Input.Recording.Damage; {
	case r.Samples.Len() > 0, r.Options.MayBeEmpty:
		return nil
	case len(r.Options.PIDs) > 0:
		return fmt.Errorf("%w of pid %v or its descendants", ErrNoSamples, r.Options.PIDs[0])
	case len(damage) > 0:
		return fmt.Errorf("it has no readable samples: %s", damage[0].Reason)
	}
	r.Diagnostics = append(r.Diagnostics, model.Diagnostic{
		Code: "no-samples", Path: cmp.Or(r.Options.Name, r.Input.Name), Message: "it has no samples",
		Fix: "run the program for longer, or sample more often (-F)",
	})
	return nil
}

// Warn adds the recorder's warnings to the outputs.
func (r *Result) Warn(warnings ...model.Diagnostic) {
	r.Diagnostics = append(r.Diagnostics, warnings...)
	r.ofRecording = append(r.ofRecording, warnings...)
}

// Close releases the files. The profile's tables stay valid, but its Code does not.
func (r *Result) Close() error { return r.Input.Close() }
