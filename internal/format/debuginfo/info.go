package debuginfo

import (
	"cmp"
	"debug/elf"
	"io"
	"iter"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/jitscope/jitscope/internal/format/objfile"
)

// Info is the DWARF of one file. It is safe for concurrent use.
type Info struct {
	entries, abbrevs, lines, aranges, ranges, rangeLists section
	strings, lineStrings, stringOffsets, addresses       section

	// codeStart and codeEnd enclose the code. Linkers leave dropped functions at addresses outside.
	codeStart, codeEnd uint64

	files            Files
	shared           func() *Info
	bundle           func() *bundle
	listed, unlisted func() *directory

	units     sync.Map // by offset
	tables    sync.Map // of abbreviations
	functions sync.Map // by reference
	startsMu  sync.Mutex
	starts    []uint64

	damage *atomic.Pointer[error]
}

// Present reports whether a file has DWARF.
func Present(object *objfile.File) bool { return object.DebugSection("info") != nil }

// Files finds the other files that DWARF may refer to. Each is asked for when first needed.
type Files interface {
	// Shared returns what the file has in common with others, as dwz extracts it, or nil.
	Shared() *objfile.File
	// Bundle offers accept each candidate for the .dwp file, until it takes one.
	Bundle(accept func(*objfile.File) bool)
	// Split does so for the .dwo file that was written to path.
	Split(path string, accept func(*objfile.File) bool)
}

// A Keeper is a Files that can keep compressed sections unpacked, from one run to the next.
type Keeper interface {
	// Kept returns a section's content, or else a function that takes it. Both are nil if it is not worth that.
	Kept(section string, size uint64) (content *io.SectionReader, keep func([]byte))
}

// New returns the DWARF of a file, of which it reads nothing yet.
func New(object *objfile.File, files Files) *Info {
	in := newInfo(object, "", new(atomic.Pointer[error]))
	if keeper, ok := files.(Keeper); ok {
		for _, s := range []*section{&in.entries, &in.abbrevs, &in.lines, &in.strings} {
			s.useKept(keeper)
		}
	}
	in.files, in.bundle = files, sync.OnceValue(in.openBundle)
	in.shared = sync.OnceValue(func() *Info {
		if other := files.Shared(); other != nil {
			return newInfo(other, "", in.damage)
		}
		return nil
	})
	return in
}

func newInfo(object *objfile.File, suffix string, damage *atomic.Pointer[error]) *Info {
	in := &Info{codeStart: math.MaxUint64, starts: []uint64{0}, damage: damage, shared: func() *Info { return nil }}
	in.listed = sync.OnceValue(in.readListed)
	in.unlisted = sync.OnceValue(in.readUnlisted)
	fail := func(err error) { damage.CompareAndSwap(nil, &err) }
	for _, s := range []struct {
		*section
		name string
	}{
		{&in.entries, "info"}, {&in.abbrevs, "abbrev"}, {&in.lines, "line"}, {&in.aranges, "aranges"},
		{&in.ranges, "ranges"}, {&in.rangeLists, "rnglists"}, {&in.strings, "str"}, {&in.lineStrings, "line_str"},
		{&in.stringOffsets, "str_offsets"}, {&in.addresses, "addr"},
	} {
		s.open(object, s.name+suffix, fail)
	}
	for _, s := range object.ELF.Sections {
		if s.Flags&elf.SHF_EXECINSTR != 0 {
			in.codeStart, in.codeEnd = min(in.codeStart, s.Addr), max(in.codeEnd, s.Addr+s.Size)
		}
	}
	return in
}

// Err describes the first damage that lookups have met, if any.
func (in *Info) Err() error {
	if err := in.damage.Load(); err != nil {
		return *err
	}
	return nil
}

func (in *Info) isCode(addr uint64) bool { return addr >= in.codeStart && addr < in.codeEnd }

// Frames returns the outermost frame at a link-time address and then each inlined one, or nil.
func (in *Info) Frames(addr uint64) []Frame {
	frames, _ := in.lookup(addr, nil, &resumption{})
	return frames
}

// Spans returns the frames of every address in a range that has any, in order.
func (in *Info) Spans(start, end uint64) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		var last resumption
		var room []Frame
		for start < end {
			frames, until := in.lookup(start, room[:0], &last)
			if frames != nil && !yield(Span{start, min(until, end), frames}) {
				return
			}
			if frames != nil {
				room = frames
			}
			start = until
		}
	}
}

// Symbol stands in for a symbol table. It returns the part of a function that holds addr.
func (in *Info) Symbol(addr uint64) (objfile.Symbol, bool) {
	if u, _ := in.unitFor(addr); u != nil && u.tag != 0 {
		u = u.detail()
		o := u.outline()
		if i := o.code.search(addr); i < len(o.code) && o.code[i].start <= addr {
			e := o.code[i]
			f := in.function(reference{u, u.first + uint64(o.bodies[e.item].start)})
			name := cmp.Or(f.Linkage, f.Name)
			return objfile.Symbol{Name: name, Addr: e.start, Size: e.end - e.start}, name != ""
		}
	}
	return objfile.Symbol{}, false
}

// lookup returns the frames at addr, and where they may next change. It appends them to room.
func (in *Info) lookup(addr uint64, room []Frame, last *resumption) ([]Frame, uint64) {
	u, end := in.unitFor(addr)
	if u == nil || u.tag == 0 {
		return nil, end
	}
	u = u.detail()
	var place Frame
	r, lineEnd, hasLine := u.home.lines().find(addr, last)
	if hasLine {
		place = Frame{File: u.file(value{formUdata, uint64(r.file)}), Line: int32(r.line), Column: int32(r.column)}
	}
	o := u.outline()
	item, bodyEnd := o.code.find(addr)
	end = min(end, lineEnd, bodyEnd)
	if item != none {
		frames, callEnd := u.frames(&o.bodies[item], addr, place, room)
		return frames, min(end, callEnd)
	}
	if !hasLine {
		return nil, end
	}
	return append(room, place), end
}

// readDetail reads the lines beside the entries where that is worth a goroutine.
func (u *unit) readDetail() *unit {
	const large = 256 << 10
	var lines sync.WaitGroup
	defer lines.Wait()
	if u.info.lines.packed != nil || u.end-u.start > large {
		lines.Go(func() { u.lines() })
	}
	detail := cmp.Or(u.findSplit(), u)
	detail.outline()
	return detail
}

// frames builds the chain of calls that ends at place.
func (u *unit) frames(b *body, addr uint64, place Frame, room []Frame) ([]Frame, uint64) {
	b.once.Do(func() { u.readCalls(b) })
	innermost, end := b.code.find(addr)
	depth := 1
	for i := innermost; i != none; i = b.calls[i].parent {
		depth++
	}
	frames := slices.Grow(room, depth)
	for i := innermost; i != none; i = b.calls[i].parent {
		c := &b.calls[i]
		// A call without a name is left out, and its code counts for its caller.
		place.Function = *u.callee(c)
		if place.Function.Name != "" || place.Function.Linkage != "" {
			frames = append(frames, place)
		}
		place = Frame{File: u.file(c.file), Line: c.line, Column: c.column}
	}
	place.Function = *b.function
	frames = append(frames, place)
	slices.Reverse(frames)
	return frames, end
}

func (u *unit) callee(c *call) *Function {
	if known := c.callee.Load(); known != nil {
		return known
	}
	origin := reference{u, u.first + uint64(c.offset)}
	if c.function.present() {
		origin = u.follow(c.function)
	}
	c.callee.Store(u.info.function(origin))
	return c.callee.Load()
}
