package runtimes

import (
	"strings"

	"github.com/jitscope/jitscope/internal/model"
)

var cpython = Runtime{
	Name:     "CPython",
	Binaries: []string{"python", "libpython"},
	Switch:   "run Python 3.12 or later with PYTHONPERFSUPPORT=1, and record with --call-graph dwarf",
	setUp:    &cpythonSetUp,
	parse: func(symbol string) (Name, bool) {
		rest, ok := strings.CutPrefix(symbol, "py::")
		function, file, _ := strings.Cut(rest, ":")
		// The interpreter is CPython's only tier, so it is not ranked as a slow one.
		return Name{Function: function, File: file, Tier: model.Tier{Name: "python"}, Managed: true}, ok
	},
	// Garbage collection stays visible, because its cost is not the calling function's doing.
	plumbing: func(symbol string) bool {
		return !strings.HasPrefix(symbol, "gc_collect_main") && !strings.HasPrefix(symbol, "_PyGC_Collect")
	},
}

// cpythonTrampolines holds every shape of the stub that CPython copies for each
// function. Within an architecture they differ in size.
var cpythonTrampolines = map[string][]string{
	"x86_64": {
		"\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3",                 // sub rsp,8; call rcx; add rsp,8; ret
		"\x55\x48\x89\xe5\xff\xd1\x5d\xc3",                             // push rbp; mov rbp,rsp; call rcx; pop rbp; ret
		"\xf3\x0f\x1e\xfa\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3", // each again, after endbr64
		"\xf3\x0f\x1e\xfa\x55\x48\x89\xe5\xff\xd1\x5d\xc3",
	},
	"aarch64": {
		// stp x29,x30,[sp,-16]!; mov x29,sp; blr x3; ldp x29,x30,[sp],16; ret
		"\xfd\x7b\xbf\xa9\xfd\x03\x00\x91\x60\x00\x3f\xd6\xfd\x7b\xc1\xa8\xc0\x03\x5f\xd6",
	},
}

// KnownCode returns the machine code behind a symbol of a given size, if its
// runtime always emits the same. A perf map has no code, and CPython salts that in its dump.
func KnownCode(symbol, arch string, size uint64) []byte {
	if !strings.HasPrefix(symbol, "py::") {
		return nil
	}
	for _, code := range cpythonTrampolines[arch] {
		if uint64(len(code)) == size {
			return []byte(code)
		}
	}
	return nil
}

// The map is the better file: trampolines are never reused, and a forked child loses the end of its dump.
var cpythonSetUp = setUp{
	settings: func(l *Launch, _ string) []setting {
		if l.get("PYTHON_PERF_JIT_SUPPORT") != "" {
			return nil
		}
		return []setting{{name: "PYTHONPERFSUPPORT", value: "1"}}
	},
	writes: func(l *Launch) Files {
		command := strings.Join(l.Args, " ")
		return filesIf(isOn(l.get("PYTHONPERFSUPPORT")) || strings.Contains(command, "-X perf") || strings.Contains(command, "-Xperf"), Map)
	},
	mapStart: "py::",
}
