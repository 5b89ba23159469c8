package walk

import (
	"math/bits"

	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
)

// followBranches appends the user frames from the calls that the CPU saw no return for (LBR).
func (w *Walker) followBranches(event *perfdata.Event, chain []uint64) model.Cut {
	const entrySize, smallestBuffer, largestBuffer = 24, 16, 32
	entries, order := w.sample.Branches, w.order
	add := func(addr uint64) {
		if int64(addr) > 0 { // neither an empty entry nor the kernel's
			w.addFrame(w.space.Site(addr), addr)
		}
	}
	if len(chain) > 0 {
		add(chain[0])
	} else {
		add(order.U64(entries[8:])) // the start of the function that was called last
	}
	for at := 0; at < len(entries); at += entrySize {
		add(order.U64(entries[at:]))
	}
	depth := len(entries) / entrySize
	w.branchDepth = max(w.branchDepth, depth)
	full := depth == w.branchDepth && (depth == smallestBuffer || depth == largestBuffer)
	if book := w.rulesFor(event); book != nil && w.rebuilt() > 0 {
		// A buffer that overflowed once has lost its oldest calls for good, however shallow the stack is now.
		end := book.ending(w.last().Site)
		full = end == goesOn || full && end == mayEnd
	}
	if full {
		return model.CutBranchStack
	}
	return model.NotCut
}

// followLinkRegister appends an arm64 callchain. That skips the caller of a
// function without a frame record, for which perf records the link register.
func (w *Walker) followLinkRegister(event *perfdata.Event, chain []uint64) model.Cut {
	book := w.rulesFor(event)
	w.loadRegisters(book.arch, event.RegsUser)
	w.addFrame(w.space.Site(chain[0]), chain[0])
	lr := w.cursor.Strip(w.sample.Regs[bits.OnesCount64(event.RegsUser&(arm64LR-1))])
	if book.rule(w.last().Site).InLinkRegister() {
		if site := w.space.Site(lr - 1); w.isCode(site) {
			w.addFrame(site, lr-1)
		}
	}
	cut := w.extend(chain[1:])
	if w.chainIsFull(event) {
		return model.CutDepthLimit
	}
	return cut
}
