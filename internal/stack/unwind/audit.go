package unwind

// maxAudited bounds the instructions that an audit follows.
const maxAudited = 4096

// Disagreement compares a table with the instructions up to the code's first call, jump or return.
// It returns an offset at which the table would give a wrong caller. rules may return nil.
//
// A table may be inexact for a few instructions, but not at a call or a branch, nor for most of them.
func (a *Arch) Disagreement(code []byte, rules func(offset int) *Rule) (offset int, found bool) {
	offset, found = a.disagreement(code, rules, a.entry)
	first := rules(0)
	if !found || first == nil || first.row != nil {
		return offset, found
	}
	// The code may be entered with the frame that its table starts with.
	built := frame{sp: -first.offset, fp: unknown, savedFP: first.fp, savedRA: first.ra}
	if first.base == a.FP {
		built.sp, built.fp = unknown, -first.offset
	}
	_, found = a.disagreement(code, rules, built)
	return offset, found
}

func (a *Arch) disagreement(code []byte, rules func(int) *Rule, f frame) (first int, found bool) {
	wrong, all := 0, 0
	for at := 0; at < len(code) && all < maxAudited; {
		before := f
		in := a.decode(code[at:], &f)
		if in.flow != onward && in.flow != branches && in.flow != calls {
			break
		}
		all++
		if a.contradicts(rules(at), before) {
			if in.flow != onward {
				return at, true
			}
			if wrong == 0 {
				first = at
			}
			wrong++
		}
		if in.flow == calls { // It may never return.
			break
		}
		at += in.size
	}
	const prologue = 3
	return first, wrong > max(all/2, prologue)
}

func (a *Arch) contradicts(r *Rule, f frame) bool {
	switch {
	case r == nil || r.row != nil || r.Root:
		return false
	case r.base == a.SP && f.sp != unknown && r.offset != -f.sp,
		r.base == a.FP && f.fp != unknown && r.offset != -f.fp,
		r.base == a.FP && f.fp == unknown && f.savedFP == inRegister:
		return true
	}
	misplaces := func(slot, actual int32) bool {
		return slot != inRegister && actual != inRegister && actual != unknown && slot != actual
	}
	// Once the frame pointer is set, its register no longer has the caller's.
	return misplaces(r.ra, f.savedRA) || misplaces(r.fp, f.savedFP) || f.fp != unknown && r.fp == inRegister
}

// IsFrameless reports whether code is a whole function that sets no frame pointer,
// and either uses the stack or has a loop. One that does neither is left too soon to matter.
func (a *Arch) IsFrameless(code []byte) bool {
	f, matters := a.entry, false
	for at, n := 0, 0; at < len(code) && n < maxAudited && f.fp == unknown; n++ {
		in := a.decode(code[at:], &f)
		switch in.flow {
		case returns:
			return matters && f.sp == a.entry.sp
		case invalid, traps, jumpsFar:
			return false
		}
		target := int64(at) + in.target
		loops := (in.flow == branches || in.flow == jumps) && in.target <= 0 && target >= 0
		matters = matters || loops || f.sp != a.entry.sp
		switch {
		case in.flow != jumps || loops:
			at += in.size
		case target > 0 && target < int64(len(code)):
			at = int(target)
		default:
			return false
		}
	}
	return false
}
