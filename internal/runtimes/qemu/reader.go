package qemu

import (
	"debug/elf"

	"github.com/jitscope/jitscope/internal/format/facts"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// The notes of a block's code.
const (
	headerNote = iota // the address of its header
	guestNote         // that of the guest's code
)

// Each translated block follows its header, which starts with the guest's address and has the block's own place.
const (
	headerAlignment, largestHeader, largestBlock = 64, 512, 64 << 10
	codeAt                                       = 32
	// Before QEMU 8.1, a 32-bit guest has shorter fields.
	narrowCodeAt = 24
)

// A function is translated a block at a time. The level keeps these from counting as its recompilations.
var guestTier = model.Tier{Name: "guest", Level: model.Stub}

type block struct{ header, guest, code, size uint64 }

// A reader implements runtimes.Reader.
type reader struct {
	runtimes.Idle
	*runtimes.Process
	// baseAt is the address of the offset of the guest's memory, or 0 if QEMU was stripped of that symbol.
	baseAt   uint64
	searched bool
}

func newReader(p *runtimes.Process) runtimes.Reader { return &reader{Process: p} }

// Ran implements runtimes.Reader.
func (r *reader) Ran(addr uint64) { r.KeepBytes(addr) }

// Code implements runtimes.Reader.
func (r *reader) Code(addr uint64) {
	id, confirmed := r.Journal.Placed(addr)
	if confirmed || !r.IsGenerated(addr) {
		return
	}
	if id >= 0 {
		d := r.Journal.Codes[id].Details()
		// Once the process has ended, its last samples are of what it had.
		hasEnded := r.Memory.Bytes(addr, 1) == nil
		known := block{d.Notes[headerNote], d.Notes[guestNote], d.Addr, d.Size}
		if hasEnded || r.blockOf(known.header) == known {
			r.Journal.Confirm(id)
			return
		}
		r.Journal.Free(id)
	}
	if b := r.blockBefore(addr); addr-b.code < b.size {
		r.Journal.Load(facts.Code{
			Addr: b.code, Size: b.size, Function: r.Journal.Function(facts.Function{Symbol: r.nameOf(b.guest)}),
			Tier: guestTier, Notes: []uint64{headerNote: b.header, guestNote: b.guest},
		})
	}
}

// blockBefore returns the block with the nearest header below an address. It is zero if there is none.
func (r *reader) blockBefore(addr uint64) (b block) {
	faults := r.Memory.Faults()
	for at := addr &^ (headerAlignment - 1); addr-at < largestBlock+largestHeader; at -= headerAlignment {
		b = r.blockOf(at)
		if b.size != 0 || r.Memory.Faults() > faults {
			break
		}
	}
	return b
}

func (r *reader) blockOf(header uint64) block {
	for _, at := range [...]uint64{codeAt, narrowCodeAt} {
		b := block{header: header, code: r.Memory.Word(header + at), size: r.Memory.Word(header + at + 8)}
		if b.code%headerAlignment != 0 || b.code-header-1 >= largestHeader || b.size-1 >= largestBlock {
			continue
		}
		b.guest = r.Memory.Word(header)
		if at == narrowCodeAt {
			b.guest = uint64(uint32(b.guest))
		}
		return b
	}
	return block{}
}

// nameOf returns the guest's symbol at one of its addresses, or else says where that is.
func (r *reader) nameOf(guest uint64) string {
	if !r.searched {
		r.baseAt, r.searched = r.Addresses("qemu", "guest_base")["guest_base"], true
	}
	if r.baseAt != 0 {
		guest += r.Memory.Word(r.baseAt)
	}
	// A 64-bit guest has the host's addresses, unless it is told otherwise. A 32-bit one seldom has.
	file := r.FileAt(guest)
	if file.Object == nil || r.baseAt == 0 && file.Object.ELF.Class != elf.ELFCLASS64 {
		return "[guest code]"
	}
	if symbol, named := file.Object.Lookup(file.Addr); named {
		return symbol.Name
	}
	return "[guest code in " + file.Name + "]"
}
