package unwind

import (
	"math"

	"github.com/jitscope/jitscope/internal/format/cfi"
)

// Method says where a Rule came from.
type Method uint8

// The methods, from the surest down.
const (
	Table Method = iota
	MachineCode
	FramePointer
)

// Rule says how to step out of the frame of one instruction.
type Rule struct {
	Method Method
	// Signal marks the frame that the kernel builds for a signal handler.
	Signal bool
	// Root marks the outermost frame of a thread.
	Root bool
	// Unsure marks a rule for a function whose start was only inferred. The caller that it gives must be checked.
	Unsure bool

	// Nearly every frame has its address at an offset from a register, and all else at offsets from that.
	base     uint8
	offset   int32
	ra, fp   int32 // slots, or inRegister
	others   []slot
	lost     uint64   // a bit for each register whose value is gone
	row      *cfi.Row // set instead, for the other frames
	byFP     bool
	isRecord bool // the slots of fp and ra are a frame record
}

type slot struct {
	offset int32
	reg    uint8
}

// Two values that no offset has.
const (
	unknown    = math.MinInt32
	inRegister = math.MaxInt32
)

// maxOffset keeps sums of offsets from overflowing.
const maxOffset = 1 << 29

// UsesFramePointer reports whether the frame is found through the frame pointer.
func (r *Rule) UsesFramePointer() bool { return r.byFP }

// InLinkRegister reports whether the return address has not been stored yet.
func (r *Rule) InLinkRegister() bool { return r.row == nil && !r.Root && r.ra == inRegister }

// FromRow turns a row of call frame information into a Rule.
func (a *Arch) FromRow(row *cfi.Row) *Rule {
	if row.Regs[row.RA].Kind == cfi.Undefined {
		return &Rule{Root: true}
	}
	if rule := a.compact(row); rule != nil {
		return rule
	}
	kept := *row
	return &Rule{Signal: row.Signal, row: &kept}
}

func (a *Arch) compact(row *cfi.Row) *Rule {
	small := func(n int64) bool { return n > -maxOffset && n < maxOffset }
	cfa := row.CFA
	if row.Signal || row.RA != a.RA || cfa.Kind != cfi.InRegister || cfa.Reg >= cfi.Registers || !small(cfa.Offset) {
		return nil
	}
	rule := &Rule{
		base: uint8(cfa.Reg), offset: int32(cfa.Offset), ra: inRegister, fp: inRegister, byFP: cfa.Reg == uint64(a.FP),
	}
	for i := range row.Regs {
		switch reg, r := uint8(i), &row.Regs[i]; {
		case r.Kind == cfi.Unchanged:
		case reg == a.SP:
			if r.Kind != cfi.IsOffset || r.Offset != 0 {
				return nil
			}
		case r.Kind == cfi.Undefined:
			rule.lost |= 1 << reg
		case r.Kind != cfi.AtOffset || !small(r.Offset):
			return nil
		case reg == a.RA:
			rule.ra = int32(r.Offset)
		case reg == a.FP:
			rule.fp = int32(r.Offset)
		case reg != a.PC:
			rule.others = append(rule.others, slot{int32(r.Offset), reg})
		}
	}
	a.markRecord(rule)
	return rule
}

// markRecord notes an arm64 frame that stores fp and lr as a pair. Such code points fp at the pair before it calls.
func (a *Arch) markRecord(r *Rule) {
	r.isRecord = a.hasLinkRegister() && r.fp != inRegister && r.ra == r.fp+8
	r.byFP = r.byFP || r.isRecord
}

// ruleOf returns the rule for a frame that was read from machine code, or nil if too little is known.
func (a *Arch) ruleOf(f frame) *Rule {
	rule := &Rule{Method: MachineCode, base: a.SP, offset: -f.sp, ra: f.savedRA, fp: f.savedFP}
	rule.lost = ^uint64(0) &^ (1<<a.SP | 1<<a.FP | 1<<a.PC)
	if f.savedFP == unknown {
		rule.fp, rule.lost = inRegister, rule.lost|1<<a.FP
	}
	switch {
	case f.savedRA == unknown:
		return nil
	case f.fp != unknown:
		rule.base, rule.offset, rule.byFP = a.FP, -f.fp, true
	case f.sp == unknown || f.sp > 0 || f.sp > f.savedRA:
		return nil
	}
	a.markRecord(rule)
	return rule
}

// Preserving returns the rule, which may be nil, for code that is known to leave its caller's registers alone.
func (r *Rule) Preserving() *Rule {
	if r == nil {
		return nil
	}
	kept := *r
	kept.lost = 0
	return &kept
}
