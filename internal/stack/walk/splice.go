package walk

import (
	"cmp"
	"slices"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
	"github.com/jitscope/jitscope/internal/stack/unwind"
)

// Told is a frame that an interpreter keeps outside the stack.
type Told struct {
	image.Frame
	// Anchor is a stack address within the native frame that runs it.
	Anchor uint64
}

// Splicer walks the stacks of interpreters that keep their frames elsewhere. It belongs to its Walker's goroutine.
type Splicer struct {
	*Walker
	levels  []runtimes.Level
	spliced []image.Frame
	teller  runtimes.Teller // nil in a replay
	owners  map[*image.Binary]*runtimes.Runtime
	doubles map[*jitcode.Code]bool
	stubs   map[runtimes.KnownPlace]*unwind.Rule
}

// NewSplicer returns a Splicer.
func NewSplicer(w *Walker) *Splicer {
	return &Splicer{
		Walker: w, owners: map[*image.Binary]*runtimes.Runtime{}, doubles: map[*jitcode.Code]bool{},
		stubs: map[runtimes.KnownPlace]*unwind.Rule{},
	}
}

// addLevel notes the cursor's frame. It returns its rule, or a better one for a stub that no map names yet.
func (w *Splicer) addLevel(site int32, addr uint64, rule *unwind.Rule) *unwind.Rule {
	w.levels = append(w.levels, runtimes.Level{PC: w.cursor.PC()})
	level := &w.levels[len(w.levels)-1]
	level.SP, _ = w.cursor.Register(uint64(w.book.arch.SP))
	if w.teller == nil {
		return rule
	}
	w.cursor.Registers(level.Registers[:w.book.arch.PC])
	if !w.images.Sites[site].Anonymous {
		return rule
	}
	place := w.teller.StubAt(addr, w.book.arch.Name)
	if place.Code != "" && w.stubs[place] == nil {
		w.stubs[place] = w.book.arch.ReadCode([]byte(place.Code)).Rule(place.Offset).Preserving()
	}
	return cmp.Or(w.stubs[place], rule)
}

// trace is Sample, and leaves the levels of the first user frames. It returns the index of the first of those.
func (w *Splicer) trace(space Space, record *perfdata.Record, s *perfdata.Sample) (stack Stack, user int) {
	w.splicer, w.levels = w, w.levels[:0]
	stack = w.Sample(space, record, s)
	w.splicer = nil
	isUser := func(f image.Frame) bool { return w.images.Sites[f.Site].Kind != model.Kernel }
	user = slices.IndexFunc(stack.Frames, isUser)
	if user < 0 {
		user = len(stack.Frames)
	}
	// The callchain may have taken the place of some.
	frames, n := stack.Frames[user:], 0
	for n < min(len(frames), len(w.levels)) && (n == 0 || w.levels[n].PC-frames[n].Addr <= 1) {
		n++
	}
	w.levels = w.levels[:n]
	return stack, user
}

// Describe walks a sample's stack for a runtimes.Teller. The result is valid until the next walk.
func (w *Splicer) Describe(
	space Space, record *perfdata.Record, s *perfdata.Sample, r *runtimes.Runtime, teller runtimes.Teller,
) runtimes.Sample {
	w.teller = teller
	stack, user := w.trace(space, record, s)
	frames := stack.Frames[user:]
	d := runtimes.Sample{
		TID: s.TID, Time: s.Time, InKernel: user > 0, Blocked: record.Event.Name == perfdata.OffCPUEvent,
		Cut:  stack.Cut != model.NotCut || len(w.levels) < len(frames),
		Word: func(addr uint64) (uint64, bool) { return w.cursor.Load(addr, 8) },
	}
	if len(w.levels) > 0 {
		d.Arch = w.book.arch
	} else if len(frames) > 0 {
		w.levels = append(w.levels, runtimes.Level{PC: frames[0].Addr})
	}
	for i := range w.levels {
		site := &w.images.Sites[frames[i].Site]
		w.levels[i].Foreign = site.Binary != nil && w.runtimeOf(site.Binary) != r
	}
	d.Levels = w.levels
	return d
}

func (w *Splicer) runtimeOf(b *image.Binary) *runtimes.Runtime {
	r, known := w.owners[b]
	if !known && b != nil {
		r = w.images.Runtimes.OfBinary(b.Name)
		w.owners[b] = r
	}
	return r
}

// Splice is Sample for a stack with an interpreter's frames. Each comes to stand as the caller of the native frame
// that runs it. Frames in the runtime's own dump or map, which stand for the same calls, are left out.
func (w *Splicer) Splice(
	space Space, record *perfdata.Record, s *perfdata.Sample, r *runtimes.Runtime, told []Told,
) Stack {
	stack, user := w.trace(space, record, s)
	if user == len(stack.Frames) {
		return stack
	}
	out := append(w.spliced[:0], stack.Frames[:user+1]...)
	if w.isDouble(out[user].Site, r) {
		out = out[:user]
	}
	for i := user + 1; i < len(stack.Frames); i++ {
		frame := stack.Frames[i]
		// Where the copy has ended, the rest goes before the interpreter's next frame.
		var sp uint64
		if i-user < len(w.levels) {
			sp = w.levels[i-user].SP
		} else if w.runtimeOf(w.images.Sites[frame.Site].Binary) == r {
			sp = ^sp
		}
		// Generated code that calls the interpreter's loop is its trampoline, though a fork may have lost the name.
		site := &w.images.Sites[frame.Site]
		isNameless := site.Anonymous && site.Code == nil && len(told) > 0 && told[0].Anchor < sp
		for len(told) > 0 && told[0].Anchor < sp {
			out, told = append(out, told[0].Frame), told[1:]
		}
		if !isNameless && !w.isDouble(frame.Site, r) {
			out = append(out, frame)
		}
	}
	for _, t := range told {
		out, stack.Cut = append(out, t.Frame), model.NotCut // The interpreter's frames go on to the root.
	}
	if stack.Rebuilt > 0 {
		stack.Rebuilt = len(out) - user
	}
	w.spliced, stack.Frames = out, out
	return stack
}

func (w *Splicer) isDouble(number int32, r *runtimes.Runtime) bool {
	site := &w.images.Sites[number]
	if site.Code == nil {
		return false
	}
	double, known := w.doubles[site.Code]
	if !known {
		double = site.Feed.Parse(site.Code).Runtime == r
		w.doubles[site.Code] = double
	}
	return double
}
