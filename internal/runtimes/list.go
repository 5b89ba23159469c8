package runtimes

import (
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/code/jitcode"
)

// List is some runtimes. Where several fit, the first one wins.
type List []*Runtime

// Parse takes a symbol apart. One of no known form is its own function name.
func (l List) Parse(symbol string) Name {
	for _, r := range l {
		if r.Parse == nil {
			continue
		}
		if name, ok := r.Parse(symbol); ok && name.Function != "" {
			name.Runtime = r
			return name
		}
	}
	return Name{Function: symbol, Managed: true}
}

// Led returns the list with a process's own runtime, which may be nil, in front.
// The others stay, because a process can hold a runtime that its binaries do not show.
func (l List) Led(own *Runtime) List {
	if own == nil {
		return l
	}
	others := slices.DeleteFunc(slices.Clone(l), func(r *Runtime) bool { return r == own })
	return slices.Insert(others, 0, own)
}

func (l List) first(fits func(*Runtime) bool) *Runtime {
	if at := slices.IndexFunc(l, fits); at >= 0 {
		return l[at]
	}
	return nil
}

// Named returns the runtime of this Name, or nil.
func (l List) Named(name string) *Runtime {
	return l.first(func(r *Runtime) bool { return r.Name == name })
}

// OfBinary returns the runtime that a binary with this base name belongs to, or nil.
func (l List) OfBinary(base string) *Runtime {
	return l.first(func(r *Runtime) bool {
		return slices.ContainsFunc(r.Binaries, func(prefix string) bool {
			// A version or an extension may follow, but not more of a word.
			rest, ok := strings.CutPrefix(base, prefix)
			return ok && (rest == "" || strings.IndexByte("0123456789.-", rest[0]) >= 0)
		})
	})
}

// IsChainedThread reports whether a thread's name is among some runtime's ChainedThreads.
func (l List) IsChainedThread(name string) bool {
	starts := func(start string) bool { return strings.HasPrefix(name, start) }
	return l.first(func(r *Runtime) bool { return slices.ContainsFunc(r.ChainedThreads, starts) }) != nil
}

// OfDump returns the runtime that fills the pad in a dump's header with this mark, or nil.
func (l List) OfDump(mark uint32) *Runtime {
	return l.first(func(r *Runtime) bool { return mark != 0 && r.Dumps.Mark == mark })
}

// Dialect returns the dialect of the dumps with a mark. A dump with no known mark may
// still be from a writer that garbles its tables, and a repair leaves other tables alone.
func (l List) Dialect(mark uint32) jitcode.Dialect {
	if r := l.OfDump(mark); r != nil {
		return r.Dumps.Dialect
	}
	if r := l.first(func(r *Runtime) bool { return r.Dumps.Dialect.NewRepairer != nil }); r != nil {
		return jitcode.Dialect{NewRepairer: r.Dumps.Dialect.NewRepairer}
	}
	return jitcode.Dialect{}
}

// IsPlumbing reports whether a native symbol, which may be unknown, is an interpreter's own code.
func (l List) IsPlumbing(binary, symbol string) bool {
	r := l.OfBinary(binary)
	return r != nil && r.Plumbing != nil && r.Plumbing(symbol)
}

// Generated returns the name of a native symbol that its runtime's dumps list too, so that both are one function.
func (l List) Generated(binary, symbol string) (Name, bool) {
	r := l.OfBinary(binary)
	if r == nil || r.Generated == nil {
		return Name{}, false
	}
	return r.Parse(r.Generated(symbol))
}

// KnownCode returns the machine code behind a symbol of a given size, or nil if no runtime knows it.
func (l List) KnownCode(symbol, arch string, size uint64) []byte {
	for _, r := range l {
		if r.KnownCode == nil {
			continue
		}
		if code := r.KnownCode(symbol, arch, size); code != nil {
			return code
		}
	}
	return nil
}

// IsMemoryScript reports whether a script's name stands for source that is in no file.
func (l List) IsMemoryScript(name string) bool {
	if strings.HasPrefix(name, "<") || strings.HasPrefix(name, "[") {
		return true
	}
	starts := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return l.first(func(r *Runtime) bool { return slices.ContainsFunc(r.MemoryScripts, starts) }) != nil
}

// ParseImage asks each runtime's ParseImage.
func (l List) ParseImage(symbol, file string) (Name, bool) {
	for _, r := range l {
		if r.ParseImage == nil {
			continue
		}
		if name, ok := r.ParseImage(symbol, file); ok && name.Function != "" {
			name.Runtime = r
			return name, true
		}
	}
	return Name{}, false
}
