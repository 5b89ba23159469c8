// Package pypy describes PyPy. It writes no perf map, but a log with the same facts.
package pypy

import (
	"github.com/jitscope/jitscope/internal/runtimes"
	"github.com/jitscope/jitscope/internal/stack/unwind"
)

// logSetting makes each process write that log where its map would be.
const logSetting = section + ":/tmp/perf-%d.map"

// Runtime is the description.
var Runtime = &runtimes.Runtime{
	Name:         "PyPy",
	Binaries:     []string{"pypy", "libpypy"},
	Switch:       "use jitscope record --jit-logs, or run it with PYPYLOG=" + logSetting + runtimes.NeedsStackCopies,
	SetUp:        &setUp,
	LineEnds:     "\r",
	Command:      runtimes.Command{Flags: "-B -E -I -O -s -S -u", Valued: "-W -X --jit", Entries: "-m", Inline: "-c"},
	Parse:        parse,
	TranslateMap: translate,
	Infer:        infer,
}

var setUp = runtimes.SetUp{
	Settings: func(l *runtimes.Launch, _ string) []runtimes.Setting {
		if !l.JITLogs {
			return nil // If a program closes the log's descriptor, the log goes into the next file that it opens.
		}
		return []runtimes.Setting{{Name: "PYPYLOG", Value: logSetting}}
	},
	Writes: func(l *runtimes.Launch) runtimes.Files {
		return runtimes.FilesIf(l.Get("PYPYLOG") == logSetting, runtimes.Map)
	},
}

// Every loop and bridge runs in a frame of one size, in which these are the offsets of two slots.
const returnSlot, savedFPSlot = 0xb8, 0x60

// infer implements runtimes.Inference. PyPy keeps a pointer into its heap in the frame pointer.
func infer(c runtimes.Clues) (step runtimes.Step, isOwn bool) {
	if c.Arch() != unwind.X8664 {
		return step, false
	}
	frame, _ := c.Frame()
	// A call to the runtime may have put some arguments on the stack, and its stubs have small frames of their own.
	const mostExtra = 64
	for sp := frame.SP; sp <= frame.SP+mostExtra; sp += 8 {
		// The frame holds its own address, for PyPy's profiler.
		const ownAddressSlot = 0xa0
		if own, _ := c.Word(sp + ownAddressSlot); own != sp {
			continue
		}
		if caller, found := runtimes.CallerAt(c, sp+returnSlot, returnSlot-savedFPSlot); found {
			return runtimes.Step{Caller: caller}, true
		}
		pc, _ := c.Word(sp + returnSlot) // 0 is no generated code.
		if _, generated := c.Code(pc - 1); generated {
			return runtimes.Step{Caller: unwind.Frame{PC: pc, SP: sp + returnSlot + 8}}, true
		}
	}
	return step, false
}
