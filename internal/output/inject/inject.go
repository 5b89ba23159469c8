// Package inject rewrites a recording so that perf itself can name its JIT code.
// The sampled code goes into ELF files, which the new recording maps just
// before the samples that need them.
package inject

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/convert/replay"
	"github.com/jitscope/jitscope/internal/convert/window"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
)

// Options controls a rewrite.
type Options struct {
	// Play replays the recording for an observer.
	Play    func(replay.Observer) (*window.Result, error)
	NoLines bool
	// Beside is the output's absolute path. The ELF files are named for its folder.
	Beside string
}

// Result is a rewritten recording, and what it needs.
type Result struct {
	// Profile has no names, and its stacks only the sites that may call for a warning.
	Profile *model.Profile
	View    *image.View
	Samples int
	Objects []*Object
	// Unwound reports whether stack copies were turned into callchains.
	Unwound bool
}

// Run writes the recording to dst in the file layout. The caller writes the Result's Objects.
func Run(
	ctx context.Context, file *perfdata.File, images *image.Registry, dst io.WriterAt, options Options,
) (*Result, error) {
	traceFormats, err := readPipeHeader(ctx, file)
	if err != nil {
		return nil, err
	}
	result := &Result{}
	w := &rewriter{images: images, views: map[int32]*view{}, out: perfdata.Encoder{Order: file.Order}}
	events, err := w.planEvents(file)
	if err != nil {
		return nil, err
	}
	out, err := perfdata.NewWriter(dst, file.Order, events)
	if err != nil {
		return nil, err
	}
	w.dst = out
	pathOf := func(index int) string { return w.objectPath(options.Beside, index) }
	w.library = newLibrary(pathOf, func() string { return file.Info.Arch }, options.NoLines)
	cut, err := options.Play(w)
	if err == nil {
		result.Profile, result.View = cut.Profile, cut.View
		err = w.flush()
	}
	if err := cmp.Or(err, w.library.close(), w.wait()); err != nil {
		return nil, err
	}
	result.Samples, result.Objects, result.Unwound = w.samples, w.library.objects, w.unwinds
	w.reportLosses(result.Profile, file.Parts[0].Name)
	return result, out.Finish(features(file, out, traceFormats, result.Objects))
}

func (w *rewriter) reportLosses(p *model.Profile, path string) {
	if w.hasTrace {
		p.Diagnostics = append(p.Diagnostics, model.Diagnostic{
			Code: "hardware-trace", Path: path,
			Message: "its hardware trace was left out, since only perf can decode it",
			Fix:     "turn the trace into samples first, with perf inject --itrace --strip",
		})
	}
	if slices.Contains(p.Samples.Cut, model.CutArchitecture) {
		p.Diagnostics = append(p.Diagnostics, model.Diagnostic{
			Code: "not-unwound", Path: path,
			Message: "only stack copies of x86-64 and arm64 code are unwound, so perf will miss callers in the others",
			Fix:     "record with perf record -g, or use perf inject --jit",
		})
	}
}

// objectPath names a file after the output and the recording, so that running
// again replaces it, and no other recording does.
func (w *rewriter) objectPath(beside string, index int) string {
	id := sha256.Sum256(fmt.Append(nil, beside, w.first, index))
	path := filepath.Join(filepath.Dir(beside), fmt.Sprintf("jitscope-%x.so", id[:4]))
	// perf takes any path that starts like this for a perf map.
	if rest, ok := strings.CutPrefix(path, "/tmp/perf-"); ok {
		return "/tmp/./perf-" + rest
	}
	return path
}

// Write writes the ELF file.
func (o *Object) Write(dst *os.File) error { return o.elf.write(dst) }

// BuildID returns the ELF file's build id.
func (o *Object) BuildID() []byte { return o.elf.buildID }
