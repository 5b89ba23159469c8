package symbolize

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/format/debuginfo"
	"github.com/jitscope/jitscope/internal/format/objfile"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// A nativeNamer makes one function of all its copies in a binary.
type nativeNamer struct {
	binary    *image.Binary
	runtimes  runtimes.List
	functions map[debuginfo.Function]*sourceFunction
	names     sync.Map // demangled, by symbol

	mu      sync.Mutex
	symbols map[[2]uint64]*symbol // by address and size; of aliases, only one is ever found
}

func (s *Symbolizer) namer(binary *image.Binary) *nativeNamer {
	known, ok := s.natives.Load(binary)
	if !ok {
		known, _ = s.natives.LoadOrStore(binary, &nativeNamer{
			binary: binary, runtimes: s.images.Runtimes,
			functions: map[debuginfo.Function]*sourceFunction{}, symbols: map[[2]uint64]*symbol{},
		})
	}
	return known.(*nativeNamer)
}

// A sourceFunction is what the copies of a function share.
type sourceFunction struct {
	function function
	symbol   string
	spelled  string // its name by the debug data
	named    bool   // by a symbol
}

// lookUp does the slow part of the work. It alone may run in several goroutines.
func (n *nativeNamer) lookUp(offset uint64, site *naming, withLines bool) {
	site.offset = offset
	object, err := n.binary.Open()
	if err != nil {
		return
	}
	addr, mapped := object.Addr(offset)
	if !mapped {
		return
	}
	source := n.binary.Source()
	site.offset = addr
	if found, ok := source.Symbol(addr); ok && found.Name != "" {
		site.symbol = n.symbol(found)
	}
	if withLines {
		site.frames = source.Frames(addr)
	}
	for _, frame := range site.frames {
		n.demangled(frame.Function.Linkage)
	}
}

func (n *nativeNamer) symbol(found objfile.Symbol) *symbol {
	n.mu.Lock()
	key := [2]uint64{found.Addr, found.Size}
	sym, known := n.symbols[key]
	if !known {
		sym = &symbol{unit: found.Unit, binary: n.binary}
		sym.Symbol = model.Symbol{Name: found.Name, Addr: found.Addr, Size: found.Size}
		n.symbols[key] = sym
	}
	n.mu.Unlock()
	if !known {
		n.demangled(found.Name)
	}
	return sym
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

// merge gives the sites their functions. It goes by address, so that the result does not depend on the lookups' order.
func (n *nativeNamer) merge(sites []*naming) {
	if slices.ContainsFunc(sites, func(site *naming) bool { return len(site.frames) > 0 }) {
		sortByOffset(sites)
	}
	for _, site := range sites {
		s := site.symbol
		if s == nil || s.function.name != "" {
			continue
		}
		if name, isListed := n.runtimes.Generated(n.binary.Name, s.Name); isListed {
			s.function, s.Tier = jitFunction(name, nil), name.Tier
		} else {
			s.function = n.outOfLine(objfile.Symbol{Name: s.Name, Unit: s.unit}, site.frames)
		}
	}
	for _, site := range sites {
		n.addFrames(site)
		site.frames = nil
	}
}

// sortByOffset copies the keys out first, since the sites lie scattered.
func sortByOffset(sites []*naming) {
	type keyed struct {
		offset uint64
		site   *naming
	}
	all := make([]keyed, len(sites))
	for i, site := range sites {
		all[i] = keyed{site.offset, site}
	}
	slices.SortFunc(all, func(a, b keyed) int { return cmp.Compare(a.offset, b.offset) })
	for i := range all {
		sites[i] = all[i].site
	}
}

// outOfLine returns a symbol's function, given the frames at one of its addresses.
// The symbol gives the name, which debug data can thus never spoil.
func (n *nativeNamer) outOfLine(found objfile.Symbol, frames []debuginfo.Frame) function {
	f := function{identity: identity{kind: model.Native, module: n.binary.Name}}
	f.name, f.signature = n.demangled(found.Name)
	f.plumbing = n.runtimes.IsPlumbing(n.binary.Name, found.Name)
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
	name = strings.TrimLeft(name, "_")
	if plain == "" || name == "" {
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
	f.plumbing = n.runtimes.IsPlumbing(n.binary.Name, in.symbol)
	in.function, in.spelled, n.functions[source] = f, f.name, in
	return in
}

func (n *nativeNamer) addFrames(site *naming) {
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
