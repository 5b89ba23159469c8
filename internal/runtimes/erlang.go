package runtimes

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
)

var erlang = Runtime{
	Name:     "Erlang",
	Binaries: []string{"beam"},
	Switch:   "run it with ERL_FLAGS='+JPperf true'",
	setUp:    &erlangSetUp,
	parse: func(symbol string) (Name, bool) {
		function := strings.TrimSuffix(strings.TrimPrefix(symbol, "$"), "-CodeInfoPrologue")
		if strings.HasPrefix(function, "global::") || strings.HasSuffix(function, "::codeHeader") || strings.HasSuffix(function, "::codeFooter") {
			return Name{Function: function, Tier: stubTier}, true
		}
		qualified, _, hasArity := cutNumber(function, '/')
		return Name{Function: function, Managed: true}, hasArity && strings.Contains(qualified, ":")
	},
}

var erlangSetUp = setUp{
	settings: func(l *Launch, _ string) []setting {
		if erlangMentions(l, "+JPperf") || erlangMentions(l, "-emu_flavor emu") || !erlangHasJIT(l) {
			return nil
		}
		return []setting{{"ERL_FLAGS", "+JPperf true", " "}}
	},
	writes: func(l *Launch) Files {
		// The emulator's arguments repeat ERL_FLAGS, so only a second -JPperf there is the user's.
		return filesIf(erlangMentions(l, "+JPperf") || strings.Count(strings.Join(l.Args, " "), "-JPperf") > 1, Dump|Map)
	},
}

func erlangMentions(l *Launch, text string) bool {
	joined := Launch{Args: []string{strings.Join(l.Args, " ")}, Env: l.Env}
	return joined.mentions(text, "ERL_FLAGS", "ERL_AFLAGS", "ERL_ZFLAGS")
}

// erlangHasJIT looks into the emulator, because one without the JIT refuses to start with +JPperf.
// A release brings its own. If none is found, it is taken to be a current one.
func erlangHasJIT(l *Launch) bool {
	for _, program := range []string{realPath(l.Args[0]), l.program("erl")} {
		emulators, _ := filepath.Glob(filepath.Join(program, "../../erts-*/bin/beam.smp")) // a bad pattern matches nothing
		if program != "" && len(emulators) > 0 {
			return fileContains(emulators[len(emulators)-1], "/jit-%d.dump")
		}
	}
	return true
}

func fileContains(path, text string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	buf := make([]byte, 128<<10)
	for at := int64(0); ; at += int64(len(buf) - len(text)) {
		n, err := f.ReadAt(buf, at)
		if found := bytes.Contains(buf[:n], []byte(text)); found || err != nil {
			return found
		}
	}
}
