// Package pcre describes the JIT of PCRE2, which compiles the regular expressions of PHP, grep -P and many others.
// It lists its code nowhere, but its registers tell its frames from any other.
package pcre

import (
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
	"github.com/jitscope/jitscope/internal/stack/unwind"
)

const symbol = "PCRE regular expression"

// Runtime is the description.
var Runtime = &runtimes.Runtime{
	Name:   "PCRE",
	Switch: "since only they tell its regular expressions",
	Engine: &runtimes.Engine{Library: "libpcre2-", Symbol: symbol},
	Infer:  infer,
	Parse: func(s string) (runtimes.Name, bool) {
		return runtimes.Name{Function: symbol, Tier: runtimes.RegExp}, s == symbol
	},
}

// These registers, by their DWARF numbers, keep their meaning throughout a match.
const (
	subjectEnd     = 3  // rbx
	arguments      = 6  // rbp, which points at a struct in a caller's frame
	backtrackLimit = 14 // r14
	backtrackTop   = 15 // r15
)

const (
	// Unless it is given other memory for backtracking, the caller has this much in its own frame.
	ownBacktrackSize = 32 << 10
	// The frames of PCRE's C functions are smaller than this, apart from that.
	smallFrame = 512
	// Compiled code saves five registers, of which the frame pointer is the last.
	savedFP = 5 * 8
	// The locals of compiled code are limited to this.
	largestFrame = 64<<10 + smallFrame
)

// infer implements runtimes.Inference. The size of a frame depends on the pattern,
// so its end is found from something that lies in the caller's frame.
func infer(c runtimes.Clues) (step runtimes.Step, isOwn bool) {
	if c.Arch() != unwind.X8664 {
		return step, false
	}
	frame, _ := c.Frame()
	anchor := inCallersFrame(c, frame.SP)
	if anchor == 0 {
		return step, false
	}
	// A call leaves its return address just below a multiple of 16.
	for slot := anchor&^15 - 8; slot >= frame.SP+savedFP && anchor-slot < smallFrame; slot -= 16 {
		if _, copied := c.Word(slot); !copied {
			return runtimes.Step{Cut: model.CutStackCopy}, true
		}
		caller, found := runtimes.CallerAt(c, slot, savedFP)
		if found && !isDirect(c.CallBefore(caller.PC)) {
			return runtimes.Step{Caller: caller}, true
		}
	}
	return step, false
}

// inCallersFrame returns an address in the caller's frame if the registers are those of a match, and else 0.
func inCallersFrame(c runtimes.Clues, sp uint64) uint64 {
	args, limit, top := c.Register(arguments), c.Register(backtrackLimit), c.Register(backtrackTop)
	if limit == 0 || top < limit {
		return 0
	}
	// The copy often ends within that memory, where a page has never been used. So only registers count here.
	if limit-sp < largestFrame && top-limit <= ownBacktrackSize && args-(limit+ownBacktrackSize) < smallFrame {
		return limit
	}
	if args-sp >= largestFrame {
		return 0
	}
	// The struct starts with the memory for backtracking, and three places in the subject.
	start, _ := c.Word(args + 8) // A word that is not in the copy is 0, and fails below.
	begin, _ := c.Word(args + 16)
	end, _ := c.Word(args + 24)
	if last := c.Register(subjectEnd); begin == 0 || begin > start || start > end || last < begin || last > end {
		return 0
	}
	return args
}

// isDirect reports whether code ends in a call of a fixed address, which generated code does not have.
func isDirect(code []byte) bool {
	const size, opcode = 5, 0xe8
	return len(code) >= size && code[len(code)-size] == opcode
}
