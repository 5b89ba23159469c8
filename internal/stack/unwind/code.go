package unwind

import "sort"

// MaxCode is how much of a function ReadCode looks at.
const MaxCode = 4 << 20

// A frame is what is known before an instruction runs. Its numbers are offsets
// from the canonical frame address, or unknown.
type frame struct {
	sp, fp           int32 // what the two registers point at
	savedFP, savedRA int32 // the caller's values; also inRegister
	// poppedFP is the slot from which an epilogue took a frame pointer that this code never saved, or 0.
	poppedFP int32
	// size is a constant on its way to the stack pointer, for a frame too large for an immediate.
	size int32
	// afterBareCall is set from a call that is made with nothing on the stack. The callee may build this frame.
	afterBareCall bool
	// borrowed is set once the code has used a frame pointer that it did not set to leave a frame.
	borrowed bool
}

// moved returns the offset that lies delta bytes above at.
func moved(at int32, delta int64) int32 {
	if sum := int64(at) + delta; at != unknown && sum > -maxOffset && sum < maxOffset {
		return int32(sum)
	}
	return unknown
}

// setFP notes a write to the frame pointer.
func (f *frame) setFP(to int32) {
	f.fp = to
	if f.savedFP == inRegister {
		f.savedFP = unknown
	}
}

// storeFP and loadFP note that the frame pointer goes to, or comes from, a stack slot.
func (f *frame) storeFP(at int32) {
	if f.savedFP == inRegister && at != unknown {
		f.savedFP = at
	}
}

func (f *frame) loadFP(at int32) {
	if at == f.savedFP && at != unknown {
		f.fp, f.savedFP = unknown, inRegister
		return
	}
	f.setFP(unknown)
	if at != unknown {
		f.poppedFP = at
	}
}

func (f *frame) setSPFromFP(delta int64) {
	f.borrowed = f.borrowed || f.savedFP == inRegister
	f.sp = moved(f.fp, delta)
}

type flow uint8

const (
	onward   flow = iota
	calls         // and probably comes back
	branches      // to target, or onward
	jumps         // to target
	jumpsFar      // through a register: a switch or a tail call
	returns
	traps
	invalid
)

type instruction struct {
	size   int
	flow   flow
	target int64 // from the instruction's start
	// pointsAtFunction is set if it calls target, or takes its address.
	pointsAtFunction bool
}

// Layout gives the rules for a function without tables.
type Layout struct {
	arch *Arch
	runs []run // by start
}

type run struct {
	start int32
	frame frame
}

var unknownFrame = frame{sp: unknown, fp: unknown, savedFP: unknown, savedRA: unknown}

// A tracer follows every path through a function.
type tracer struct {
	arch    *Arch
	code    []byte
	covered []bool
	runs    []run
	// Paths after calls wait in late: a call that never returns is followed by unrelated code.
	early, late []run
	exits       []frame // at each return
	farJump     *frame  // the deepest frame at a jump through a register
	framed      bool    // some path builds a frame
	fellOff     bool    // a path without a frame runs into what is no code
	borrowed    bool
}

// ReadCode follows a function's instructions from its first, to learn the frame at each.
func (a *Arch) ReadCode(code []byte) *Layout {
	code = code[:min(len(code), MaxCode)]
	t := tracer{arch: a, code: code, covered: make([]bool, len(code))}
	t.follow(run{0, a.entry})
	verdict := t.judge()
	// What is left is reached through a jump table, if there is one.
	if seed := t.farJump; seed != nil && (*seed != a.entry || !t.framed) {
		for at := range code {
			if !t.covered[at] {
				t.follow(run{int32(at), *seed})
			}
		}
	}
	for at, covered := range t.covered {
		if !covered && (at == 0 || t.covered[at-1]) {
			t.runs = append(t.runs, run{int32(at), unknownFrame})
		}
	}
	sort.Slice(t.runs, func(i, j int) bool { return t.runs[i].start < t.runs[j].start })
	l := &Layout{arch: a}
	for _, r := range t.runs {
		r.frame = verdict(r.frame)
		if len(l.runs) == 0 || l.runs[len(l.runs)-1].frame != r.frame {
			l.runs = append(l.runs, r)
		}
	}
	return l
}

func (t *tracer) follow(first run) {
	for t.early = append(t.early, first); len(t.early)+len(t.late) > 0; {
		list := &t.early
		if len(t.early) == 0 {
			list = &t.late
		}
		next := (*list)[len(*list)-1]
		*list = (*list)[:len(*list)-1]
		t.trace(int(next.start), next.frame)
	}
}

// atReturn stands for the frame at a return instruction, which is the same however it was reached.
var atReturn = frame{sp: inRegister}

// trace follows one path to its next jump or call.
func (t *tracer) trace(at int, f frame) {
	for first := len(t.runs); at >= len(t.code) || !t.covered[at]; {
		before, in := f, instruction{flow: invalid}
		if at < len(t.code) {
			in = t.arch.decode(t.code[at:], &f)
		}
		switch in.flow {
		case invalid:
			t.fellOff = t.fellOff || before == t.arch.entry
			return
		case returns:
			t.exits = append(t.exits, before)
			before = atReturn
		case calls:
			f.afterBareCall = f.afterBareCall || before == t.arch.entry
			before = f // a sample here is far more often inside the callee than at the call
		}
		if len(t.runs) == first || t.runs[len(t.runs)-1].frame != before {
			t.runs = append(t.runs, run{int32(at), before})
		}
		for i := range in.size {
			t.covered[at+i] = true
		}
		t.framed, t.borrowed = t.framed || f.sp != t.arch.entry.sp, t.borrowed || f.borrowed
		if target := int64(at) + in.target; (in.flow == branches || in.flow == jumps) && target >= 0 &&
			target < int64(len(t.code)) {
			t.early = append(t.early, run{int32(target), f})
		}
		at += in.size
		switch in.flow {
		case onward, branches:
			continue
		case calls:
			t.late = append(t.late, run{int32(at), f})
		case jumpsFar:
			if t.farJump == nil || f.sp < t.farJump.sp {
				seed := f
				t.farJump = &seed
			}
		}
		return
	}
}

// judge returns a function that corrects a frame by what the whole code showed.
func (t *tracer) judge() func(frame) frame {
	entry := t.arch.entry
	// Code that is entered in the middle of a call, to replace a slower tier, pops more than it pushed.
	balanced, shift, poppedFP := false, int32(0), int32(0)
	for _, exit := range t.exits {
		balanced = balanced || exit.sp == entry.sp
		if exit.sp > entry.sp {
			shift, poppedFP = exit.sp-entry.sp, exit.poppedFP
		}
	}
	fellOff, borrowed := t.fellOff, t.borrowed
	return func(f frame) frame {
		switch {
		case f == atReturn:
			return entry
		case borrowed, f == entry && fellOff:
			return unknownFrame
		case shift > 0 && !balanced && !t.arch.hasLinkRegister() && f != unknownFrame:
			f.sp, f.fp = moved(f.sp, int64(-shift)), moved(f.fp, int64(-shift))
			if poppedFP != 0 {
				f.savedFP = moved(poppedFP, int64(-shift))
			} else if f.savedFP != inRegister {
				f.savedFP = moved(f.savedFP, int64(-shift))
			}
		case f.afterBareCall && !balanced && f.fp == unknown:
			return unknownFrame
		}
		if f.fp != unknown {
			f.sp = unknown // it is not needed, and fewer runs remain
		}
		return frame{sp: f.sp, fp: f.fp, savedFP: f.savedFP, savedRA: f.savedRA}
	}
}

// Rule returns the rule for the instruction that holds an offset, or nil if the code does not tell.
func (l *Layout) Rule(offset uint64) *Rule {
	i := sort.Search(len(l.runs), func(i int) bool { return uint64(l.runs[i].start) > offset })
	if i == 0 || offset >= MaxCode {
		return nil
	}
	return l.arch.ruleOf(l.runs[i-1].frame)
}

// ExitRule returns the rule at the start of some code that runs straight to a return, or else nil.
func (a *Arch) ExitRule(code []byte) *Rule {
	const longestEpilogue = 8
	f := a.entry
	for at, n := 0, 0; n < longestEpilogue && at < len(code); n++ {
		in := a.decode(code[at:], &f)
		if in.flow == returns && f.sp != unknown && !a.hasLinkRegister() {
			// f has counted as if the return address lay at the stack pointer.
			shift := int64(a.entry.sp - f.sp)
			here := frame{sp: moved(a.entry.sp, shift), fp: unknown, savedFP: inRegister, savedRA: a.entry.savedRA}
			if f.poppedFP != 0 {
				here.savedFP = moved(f.poppedFP, shift)
			}
			return a.ruleOf(here)
		}
		if in.flow != onward && in.flow != branches {
			break
		}
		at += in.size
	}
	return nil
}
