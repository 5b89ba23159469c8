// Package convert wires the stages together: from a recording to a profile, and on to outputs.
package convert

import (
	"context"
	"fmt"
	"io"
	"runtime"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/convert/replay"
	"github.com/jitscope/jitscope/internal/convert/symbolize"
	"github.com/jitscope/jitscope/internal/model"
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

	// Name, if not empty, stands for the recording's path in warnings.
	Name string
	// Stdin is the recording if its path is "-".
	Stdin io.Reader
	// Files is asked before the file system. The conversion closes it.
	Files locate.Locator
	// Watch is given a function, safe for any goroutine, that returns the share read so far.
	Watch func(progress func() float64)
}

// Result is a profile, with the open files that it came from.
type Result struct {
	*model.Profile
	Input   *Input
	Images  *image.Registry
	Options Options
}

// Run converts the recording at path. The caller closes the Result.
func Run(ctx context.Context, path string, options Options) (*Result, error) {
	input, err := Open(ctx, path, options)
	if err != nil {
		return nil, err
	}
	r := &Result{Input: input, Images: image.NewRegistry(input.Files), Options: options}
	if err := r.build(ctx); err != nil {
		_ = r.Close()
		return nil, fmt.Errorf("%s: %w", input.Name, err)
	}
	for i := range r.Diagnostics {
		if d := &r.Diagnostics[i]; d.Path == path && options.Name != "" {
			d.Path = options.Name
		}
	}
	return r, nil
}

func (r *Result) build(ctx context.Context) (err error) {
	o := &r.Options
	if o.Watch != nil {
		o.Watch(r.Input.Recording.Progress)
	}
	names := symbolize.Start(ctx, r.Images, symbolize.Options{NoLines: o.NoLines, SplitTiers: o.SplitTiers, AllFrames: o.AllFrames})
	defer names.Stop()
	if r.Profile, err = replay.Run(ctx, r.Input.Recording, r.Images, replay.Options{PIDs: o.PIDs, Event: o.Event}); err != nil {
		return err
	}
	r.Sources = symbolize.Sources(r.Profile, r.Input.Files, o.NoSource)
	if err := r.explainEmpty(); err != nil {
		return err
	}
	// The reorder window is much of the heap. Collected now, its memory serves the later stages.
	runtime.GC()
	return names.Finish(ctx, r.Profile)
}

// explainEmpty fails if a filter or damage left no samples. A sound recording of nothing only gets a warning.
func (r *Result) explainEmpty() error {
	switch damage := r.Input.Recording.Damage; {
	case r.Samples.Len() > 0:
		return nil
	case len(r.Options.PIDs) > 0:
		return fmt.Errorf("it has no samples of pid %v or its descendants", r.Options.PIDs[0])
	case len(damage) > 0:
		return fmt.Errorf("it has no readable samples: %s", damage[0].Reason)
	}
	r.Diagnostics = append(r.Diagnostics, model.Diagnostic{
		Code: "no-samples", Path: r.Input.Name, Message: "it has no samples", Fix: "run the program for longer, or sample more often (-F)",
	})
	return nil
}

// Close releases the files. The profile's tables stay valid, but its Code does not.
func (r *Result) Close() error { return r.Input.Close() }
