package symbolize

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/jitscope/jitscope/internal/debuginfo"
	"github.com/jitscope/jitscope/internal/image"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/objfile"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// sitesPerJob keeps neighbours together, since they share units of debug data.
const sitesPerJob = 256

// A nativeSite is a site with all that its binary says about it.
type nativeSite struct {
	*naming
	found  objfile.Symbol
	frames []debuginfo.Frame
}

// nameNative names sites of one binary.
func (s *symbolizer) nameNative(ctx context.Context, ids []int32) {
	binary := s.images.Sites[ids[0]].Binary
	object, err := binary.Open()
	sites := make([]nativeSite, 0, len(ids))
	for _, id := range ids {
		n := &s.namings[id]
		if n.offset = s.images.Sites[id].FileOffset; err != nil {
			continue
		}
		if addr, mapped := object.Addr(n.offset); mapped {
			n.offset, sites = addr, append(sites, nativeSite{naming: n})
		}
	}
	slices.SortFunc(sites, func(a, b nativeSite) int { return cmp.Compare(a.offset, b.offset) })
	namer := nativeNamer{binary: binary, source: binary.Source(), functions: map[debuginfo.Function]*sourceFunction{}}
	var jobs []func()
	for part := range slices.Chunk(sites, sitesPerJob) {
		jobs = append(jobs, func() { namer.lookUp(part, !s.options.NoLines) })
	}
	if inParallel(ctx, jobs); ctx.Err() != nil {
		return
	}
	namer.nameSymbols(sites)
	for _, site := range sites {
		namer.addFrames(site)
	}
}

// A nativeNamer makes one function of all its copies in a binary.
type nativeNamer struct {
	binary    *image.Binary
	source    debuginfo.Source
	functions map[debuginfo.Function]*sourceFunction
	names     sync.Map // demangled, by symbol
}

// A sourceFunction is what the copies of a function share.
type sourceFunction struct {
	function function
	symbol   string
	spelled  string // its name by the debug data
	named    bool   // by a symbol
}

// lookUp does the slow part of the work. It alone may run in several goroutines.
func (n *nativeNamer) lookUp(sites []nativeSite, withLines bool) {
	for i := range sites {
		site := &sites[i]
		if found, ok := n.source.Symbol(site.offset); ok {
			site.found = found
			n.demangled(found.Name)
		}
		if withLines {
			site.frames = n.source.Frames(site.offset)
		}
		for _, frame := range site.frames {
			n.demangled(frame.Function.Linkage)
		}
	}
}

func (n *nativeNamer) demangled(symbol string) (name, signature string) {
	if !isMangled(symbol) {
		return demangled(symbol)
	}
	known, ok := n.names.Load(symbol)
	if !ok {
		name, signature = demangled(symbol)
		known, _ = n.names.LoadOrStore(symbol, [2]string{name, signature})
	}
	both := known.([2]string)
	return both[0], both[1]
}

func (n *nativeNamer) nameSymbols(sites []nativeSite) {
	symbols := map[uint64]*symbol{}
	for _, site := range sites {
		found := site.found
		if found.Name == "" {
			continue
		}
		if symbols[found.Addr] == nil {
			symbols[found.Addr] = &symbol{
				Symbol:   model.Symbol{Name: found.Name, Addr: found.Addr, Size: found.Size},
				function: n.outOfLine(found, site.frames), binary: n.binary,
			}
		}
		site.symbol = symbols[found.Addr]
	}
}

// outOfLine returns a symbol's function, given the frames at one of its addresses.
// The symbol gives the name, which debug data can thus never spoil.
func (n *nativeNamer) outOfLine(found objfile.Symbol, frames []debuginfo.Frame) function {
	f := function{identity: identity{kind: model.Native, module: n.binary.Name}}
	f.name, f.signature = n.demangled(found.Name)
	f.plumbing = runtimes.IsPlumbing(n.binary.Name, found.Name)
	if len(frames) == 0 || frames[0].Function.File == "" {
		f.unit = unitOf(found)
		return f
	}
	source := frames[0].Function
	if f.signature == "" {
		f.name = withoutCopySuffix(f.name)
	}
	shared := n.shared(source)
	switch {
	case !isNameOf(f.name, source, shared.spelled):
		if f.signature != "" {
			// The linker has folded functions with equal code, and the two tables kept different ones.
			f.unit = unitOf(found)
			return f
		}
	case !shared.named:
		// The first symbol names all copies: it says "malloc" where the source says "__libc_malloc".
		shared.named, shared.function.name, shared.function.plumbing = true, f.name, f.plumbing
		shared.function.signature = cmp.Or(f.signature, shared.function.signature)
		return shared.function
	case shared.function.name == f.name:
		return shared.function
	}
	// It is an alias, or an instance of a template that only its symbol tells from another.
	f.file, f.start = source.File, source.Line
	return f
}

// isNameOf reports whether a symbol's name is a spelling of a function's, or an alias by the look of it.
func isNameOf(name string, source debuginfo.Function, qualified string) bool {
	if isMangled(source.Linkage) {
		return name == qualified
	}
	plain, _, _ := strings.Cut(source.Name, "<")
	if name = strings.TrimLeft(name, "_"); plain == "" || name == "" {
		return false
	}
	return strings.Contains(name, "::"+plain) || strings.HasPrefix(name, plain+"<") || name == plain ||
		strings.HasSuffix(plain, "_"+name) || name == source.Linkage
}

func (n *nativeNamer) shared(source debuginfo.Function) *sourceFunction {
	in := n.functions[source]
	if in != nil {
		return in
	}
	f := function{identity: identity{kind: model.Native, module: n.binary.Name, file: source.File}, start: source.Line}
	if path.IsAbs(source.File) {
		f.module = "" // a header's function is the same in every library
	}
	in = &sourceFunction{symbol: cmp.Or(source.Linkage, source.Name)}
	if isMangled(source.Linkage) {
		f.name, f.signature = n.demangled(source.Linkage)
	} else {
		// Without a signature, only their places tell overloads and lambdas apart.
		f.name, f.line, f.column = source.Scope+cmp.Or(source.Name, source.Linkage), source.Line, source.Column
	}
	f.plumbing = runtimes.IsPlumbing(n.binary.Name, in.symbol)
	in.function, in.spelled, n.functions[source] = f, f.name, in
	return in
}

func (n *nativeNamer) addFrames(site nativeSite) {
	for i, frame := range site.frames {
		at := position{frame.File, frame.Line, frame.Column}
		if i == 0 {
			site.position, site.inlined = at, make([]inlined, 0, len(site.frames)-1)
			continue
		}
		in := n.shared(frame.Function)
		site.inlined = append(site.inlined, inlined{symbol: in.symbol, function: &in.function, position: at})
	}
}
