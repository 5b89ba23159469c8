package walk

import (
	"math/bits"

	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/stack/unwind"
)

const (
	abi64 = 2
	// The bits of Attr.RegsUser for the stack pointer and the pc.
	x86Pointers   = 1<<7 | 1<<8
	arm64Pointers = 1<<31 | 1<<32
	arm64LR       = 1 << 30
	noColumn      = 0xff
)

// x86Columns gives the DWARF number for each of perf's. On arm64 the two agree.
var x86Columns = [...]uint8{
	0, 3, 2, 1, 4, 5, 6, 7, 16, noColumn, noColumn, noColumn, noColumn, noColumn, noColumn, noColumn,
	8, 9, 10, 11, 12, 13, 14, 15,
}

// archOf returns the architecture of an event, or nil if its stacks cannot be
// unwound. An unfinished recording names none, but its choice of registers tells.
func archOf(e *perfdata.Event, name string) *unwind.Arch {
	const x86Segments, arm64Granule = 0xf << 12, 1 << unwind.Granule
	switch mask := e.RegsUser; {
	case name == "x86_64",
		name == "" && mask>>len(x86Columns) == 0 && mask&(x86Pointers|x86Segments) == x86Pointers:
		return unwind.X8664
	case name == "aarch64", name == "arm64", name == "" && (mask&^arm64Granule)>>31 == arm64Pointers>>31:
		return unwind.ARM64
	}
	return nil
}

// Unwinds reports whether an event's stack copies are unwound.
func Unwinds(e *perfdata.Event, archName string) bool {
	const both = perfdata.SampleRegsUser | perfdata.SampleStackUser
	arch := archOf(e, archName)
	hasPointers := arch == unwind.X8664 && e.RegsUser&x86Pointers == x86Pointers ||
		arch == unwind.ARM64 && e.RegsUser&arm64Pointers == arm64Pointers
	return e.SampleType&both == both && hasPointers
}

// UserPC returns where a sample's thread last ran user code, or 0.
func UserPC(record *perfdata.Record, s *perfdata.Sample, archName string) uint64 {
	const x86PC, arm64PC = 1 << 8, 1 << 32
	if record.Mode() == perfdata.ModeUser {
		return s.IP
	}
	if s.RegsABI != abi64 || !Unwinds(record.Event, archName) {
		return 0
	}
	bit := uint64(x86PC)
	if archOf(record.Event, archName) == unwind.ARM64 {
		bit = arm64PC
	}
	return s.Regs[bits.OnesCount64(record.Event.RegsUser&(bit-1))]
}

// loadRegisters puts the cursor at the current sample's innermost user frame.
func (w *Walker) loadRegisters(arch *unwind.Arch, mask uint64) {
	// The kernel maps the vdso and the libraries just under the highest address.
	const fewestAddressBits, mostAddressBits = 36, 48
	addressBits := w.space.AddressBits()
	if addressBits < fewestAddressBits || addressBits > mostAddressBits+4 {
		addressBits = mostAddressBits
	}
	w.cursor.Reset(arch, w.sample.Stack, addressBits)
	w.regsMask = mask
	for _, value := range w.sample.Regs {
		reg := uint8(bits.TrailingZeros64(mask))
		mask &= mask - 1
		if arch == unwind.X8664 && int(reg) < len(x86Columns) {
			reg = x86Columns[reg]
		}
		if reg <= arch.PC || arch == unwind.ARM64 && reg == unwind.Granule {
			w.cursor.Set(reg, value)
		}
	}
}
