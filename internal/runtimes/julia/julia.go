// Package julia describes Julia.
package julia

import (
	"path/filepath"
	"strings"

	"github.com/jitscope/jitscope/internal/runtimes"
)

// Runtime is the description.
var Runtime = &runtimes.Runtime{
	Name:     "Julia",
	Binaries: []string{"libjulia", "julia"},
	Switch:   "run it with ENABLE_JITPROFILING=1",
	SetUp:    &setUp,
	Command:  runtimes.Command{Inline: "-e -E --eval --print", Valued: "-t --threads -p --procs"},
	Parse:    parse,

	ParseImage: parseImage,
	OwnSource:  ownSource,
	LineLimit: "Julia gives each instruction only the line of the innermost call that was inlined there. " +
		"So samples stand in what was inlined, such as Base's arithmetic, and not at the lines that call it.",
	NativeRoles: runtimes.Roles{
		Collector: []string{"ijl_gc_collect", "jl_gc_collect", "jl_parallel_gc_", "jl_concurrent_gc_"},
		Compiler:  []string{"jl_compile_method_internal", "jl_type_infer"},
	},
}

// LLVM writes under the home folder, where a daemon's dumps would pile up. Other JITs obey
// JITDUMPDIR too, so it is set only for Julia itself, or where the home folder would fail.
var setUp = runtimes.SetUp{
	Settings: func(l *runtimes.Launch, scratch string) []runtimes.Setting {
		if l.Get("ENABLE_JITPROFILING") != "" {
			return nil
		}
		settings := []runtimes.Setting{{Name: "ENABLE_JITPROFILING", Value: "1"}}
		home := l.Get("HOME")
		isHomeless := l.Program("julia") != "" && (home == "" || !runtimes.CanWriteIn(home))
		if isHomeless || filepath.Base(l.Args[0]) == "julia" {
			settings = append(settings, runtimes.Setting{Name: "JITDUMPDIR", Value: scratch})
		}
		return settings
	},
	Writes: func(l *runtimes.Launch) runtimes.Files {
		return runtimes.FilesIf(runtimes.IsOn(l.Get("ENABLE_JITPROFILING")), runtimes.Dump)
	},
	DumpFolder: func(name string) bool {
		return strings.HasPrefix(name, "llvm-IR-jit-") || name == "jit" || name == ".debug"
	},
}
