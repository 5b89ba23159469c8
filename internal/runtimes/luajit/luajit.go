// Package luajit describes LuaJIT, and reads its traces from its memory.
package luajit

import (
	"fmt"
	"path"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
	"github.com/jitscope/jitscope/internal/stack/unwind"
)

// Runtime is the description.
var Runtime = &runtimes.Runtime{
	Name:     "LuaJIT",
	Binaries: []string{"luajit", "libluajit"},
	Switch: "on x86-64, use jitscope record with its defaults, which reads the traces from memory; " +
		"or build LuaJIT with XCFLAGS=-DLUAJIT_USE_PERFTOOLS",
	Command:   runtimes.Command{Flags: "-i -v -E", Valued: "-l -j", Inline: "-e"},
	Parse:     parse,
	NewReader: newReader,
	OpenCode:  runtimes.OpenFacts,
	Infer:     infer,
}

const symbolStart = "TRACE_"

var traceTier = model.Tier{Name: "trace", Level: model.Optimized}

// parse reads "TRACE_3::app.lua:12". Lua's functions have no names, and a trace runs through any number of them.
func parse(symbol string) (runtimes.Name, bool) {
	rest, starts := strings.CutPrefix(symbol, symbolStart)
	_, place, _ := strings.Cut(rest, "::")
	file, line, placed := runtimes.CutNumber(place, ':')
	if !starts || !placed {
		return runtimes.Name{}, false
	}
	function := fmt.Sprintf("trace from %s:%d", path.Base(file), line)
	return runtimes.Name{Function: function, File: file, Line: line, Tier: traceTier, Managed: true}, true
}

// A trace runs in the interpreter's frame, which it extends by some slots of its own.
const (
	dispatchRegister = 14   // r14, which points into the state
	returnSlot       = 0x58 // without the trace's slots
	savedFP          = 8
)

// infer implements runtimes.Inference.
func infer(c runtimes.Clues) (step runtimes.Step, isOwn bool) {
	if c.Arch() != unwind.X8664 {
		return step, false
	}
	addr := runtimes.Place(c)
	code, _ := c.Code(addr)
	if code == nil {
		c.Object(c.Register(dispatchRegister))
		code, _ = c.Code(addr)
	}
	// A trace has other slots than its own as it starts and ends, and a map does not say how many it has.
	// Up to this many bytes of them, a wrong guess hits only the interpreter's own slots, which are never stale.
	extras := []uint64{0, 16, 32, 48, 64}
	if details := code.Details(); details != nil && len(details.Notes) == noteCount {
		extras = append([]uint64{details.Notes[slotsNote]}, extras...)
	} else if code == nil || !strings.HasPrefix(code.Name(), symbolStart) {
		return step, false
	}
	frame, _ := c.Frame()
	for _, extra := range extras {
		if caller, found := runtimes.CallerAt(c, frame.SP+extra+returnSlot, savedFP); found {
			return runtimes.Step{Shown: addr, Caller: caller}, true
		}
	}
	return runtimes.Step{Shown: addr, Cut: model.CutRuntimeLimit}, true
}
