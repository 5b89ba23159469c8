// Package erlang describes Erlang's BeamAsm.
package erlang

import (
	"path/filepath"
	"strings"

	"github.com/jitscope/jitscope/internal/runtimes"
)

// Runtime is the description.
var Runtime = &runtimes.Runtime{
	Name:      "Erlang",
	Binaries:  []string{"beam"},
	Switch:    "run it with ERL_FLAGS='+JPperf true'",
	SetUp:     &setUp,
	FrameType: "beam",
	Command:   runtimes.Command{Inline: "--"},
	Parse:     parse,
	StandIn:   standIn,
	Gateway:   gateway,

	NativeRoles: runtimes.Roles{
		Collector: []string{"erts_garbage_collect", "erts_gc_after_bif_call"},
		Compiler:  []string{"erts_prepare_loading"},
	},
}

var setUp = runtimes.SetUp{
	Settings: func(l *runtimes.Launch, _ string) []runtimes.Setting {
		if mentions(l, "+JPperf") || mentions(l, "-emu_flavor emu") || !hasJIT(l) {
			return nil
		}
		return []runtimes.Setting{{Name: "ERL_FLAGS", Value: "+JPperf true", Separator: " "}}
	},
	Writes: func(l *runtimes.Launch) runtimes.Files {
		// The emulator's arguments repeat ERL_FLAGS, so only a second -JPperf there is the user's.
		repeated := strings.Count(strings.Join(l.Args, " "), "-JPperf") > 1
		return runtimes.FilesIf(repeated || mentions(l, "+JPperf"), runtimes.Dump|runtimes.Map)
	},
}

func mentions(l *runtimes.Launch, text string) bool {
	joined := runtimes.Launch{Args: []string{strings.Join(l.Args, " ")}, Env: l.Env}
	return joined.Mentions(text, "ERL_FLAGS", "ERL_AFLAGS", "ERL_ZFLAGS")
}

// hasJIT looks into the emulator, because one without the JIT refuses to start with +JPperf.
// A release brings its own. If none is found, it is taken to be a current one.
func hasJIT(l *runtimes.Launch) bool {
	for _, program := range []string{runtimes.RealPath(l.Args[0]), l.Program("erl")} {
		// A bad pattern matches nothing.
		emulators, _ := filepath.Glob(filepath.Join(program, "../../erts-*/bin/beam.smp"))
		if program != "" && len(emulators) > 0 {
			return runtimes.FileContains(emulators[len(emulators)-1], "/jit-%d.dump")
		}
	}
	return true
}
