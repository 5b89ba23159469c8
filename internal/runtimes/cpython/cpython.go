// Package cpython describes CPython, and reads its frames from its memory.
package cpython

import (
	"strings"

	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// Runtime is the description.
var Runtime = &runtimes.Runtime{
	Name:      "CPython",
	Binaries:  []string{"python", "libpython"},
	Switch:    "run Python 3.12 or later with PYTHONPERFSUPPORT=1" + runtimes.NeedsStackCopies,
	SetUp:     &setUp,
	FrameType: "cpython",
	LineEnds:  "\r",
	KnownCode: knownCode,
	NewReader: newReader,
	OpenCode:  runtimes.OpenFacts,
	OffStack:  true,
	Dumps:     runtimes.Dumps{ForkAdvice: "with CPython, use its perf map (PYTHONPERFSUPPORT=1) for perf"},
	Command: runtimes.Command{
		Flags: "-b -B -d -E -i -I -O -OO -P -q -s -S -u -v -x", Valued: "-W -X", Entries: "-m", Inline: "-c",
	},
	Parse: func(symbol string) (runtimes.Name, bool) {
		rest, ok := strings.CutPrefix(symbol, "py::")
		function, file, _ := strings.Cut(rest, ":")
		// The interpreter is CPython's only tier, so it is not ranked as a slow one.
		return runtimes.Name{Function: function, File: file, Tier: model.Tier{Name: "python"}, Managed: true}, ok
	},
	// Garbage collection stays visible, because its cost is not the calling function's doing.
	Plumbing: func(symbol string) bool {
		return !strings.HasPrefix(symbol, "gc_collect_main") && !strings.HasPrefix(symbol, "_PyGC_Collect")
	},

	NativeRoles: nativeRoles,
}

// trampolines holds every shape of the stub that CPython copies for each
// function. Within an architecture they differ in size.
var trampolines = map[string][]string{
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

// knownCode is needed because a perf map has no code, and CPython salts that in its dump.
func knownCode(symbol, arch string, size uint64) []byte {
	if !strings.HasPrefix(symbol, "py::") {
		return nil
	}
	for _, code := range trampolines[arch] {
		if uint64(len(code)) == size {
			return []byte(code)
		}
	}
	return nil
}

// The map is the better file: trampolines are never reused, and a forked child loses the end of its dump.
var setUp = runtimes.SetUp{
	Settings: func(l *runtimes.Launch, _ string) []runtimes.Setting {
		if !l.JITLogs && !l.Unread {
			return nil // Trampolines can damage a program's files, and overflow its stack.
		}
		// Python 3.12 knows only this variable, and later versions prefer the dump if both are set.
		return []runtimes.Setting{{Name: "PYTHONPERFSUPPORT", Value: "1"}}
	},
	Writes: func(l *runtimes.Launch) runtimes.Files {
		command := strings.Join(l.Args, " ")
		asked := strings.Contains(command, "-X perf") || strings.Contains(command, "-Xperf")
		return runtimes.FilesIf(asked || runtimes.IsOn(l.Get("PYTHONPERFSUPPORT")), runtimes.Map)
	},
	MapStart: "py::",
}
