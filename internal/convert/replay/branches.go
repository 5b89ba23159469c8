package replay

import (
	"math/bits"

	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
)

// followBranches appends the user frames from the calls that the CPU saw no return for (LBR).
func (r *replayer) followBranches(p *process, event *perfdata.Event, chain []uint64) model.Cut {
	const entrySize, smallestBuffer, largestBuffer = 24, 16, 32
	entries, order := r.sample.Branches, r.file.Order
	add := func(addr uint64) {
		if int64(addr) > 0 { // neither an empty entry nor the kernel's
			r.addFrame(r.userSite(p, addr), addr)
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
	r.branchDepth = max(r.branchDepth, depth)
	full := depth == r.branchDepth && (depth == smallestBuffer || depth == largestBuffer)
	if book := r.rulesFor(event); book != nil && len(r.addrs) > 0 {
		// A buffer that overflowed once has lost its oldest calls for good, however shallow the stack is now.
		end := book.ending(r.frames[len(r.frames)-1])
		full = end == goesOn || full && end == mayEnd
	}
	if full {
		return model.CutBranchStack
	}
	return model.NotCut
}

// followLinkRegister appends an arm64 callchain. That skips the caller of a
// function without a frame record, for which perf records the link register.
func (r *replayer) followLinkRegister(p *process, event *perfdata.Event, chain []uint64) model.Cut {
	book := r.rulesFor(event)
	r.loadRegisters(book.arch, event.RegsUser)
	r.addFrame(r.userSite(p, chain[0]), chain[0])
	if lr := r.cursor.Strip(r.sample.Regs[bits.OnesCount64(event.RegsUser&(arm64LR-1))]); book.rule(r.frames[len(r.frames)-1]).InLinkRegister() {
		if site := r.userSite(p, lr-1); r.isCode(site) {
			r.addFrame(site, lr-1)
		}
	}
	cut := r.extend(p, chain[1:])
	if r.chainIsFull(event) {
		return model.CutDepthLimit
	}
	return cut
}
