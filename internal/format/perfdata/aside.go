package perfdata

import "github.com/jitscope/jitscope/internal/format/binread"

// jitscope needs both a sample's user callchain and its stack copy, but perf would
// show the stack once for each. So the copy is set aside, behind the sample's
// last field, where perf does not look.
const (
	// The copy's used size is 0, and its true one comes before this mark.
	copyAside = 0x3159_504f_4353_4a00
	asideSize = 16
)

// headFields are the 8-byte fields with which a sample starts.
const headFields = SampleIdentifier | SampleIP | SampleTID | SampleTime | SampleAddr | SampleID | SampleStreamID |
	SampleCPU | SamplePeriod

// CopiedSample appends a sample of e.Event from the kernel, whose last field is a stack copy
// with its size at stackAt. The bytes that the kernel did not fill are dropped.
// perf will see the copy only if the callchain has no user part.
func (e *Encoder) CopiedSample(record []byte, stackAt int) {
	used := e.Order.U64(record[len(record)-8:])
	kept := min(int(used+7)&^7, len(record)-stackAt-16)
	start := len(e.Buf)
	e.Buf = append(e.Buf, record[:stackAt]...)
	e.U64(uint64(max(kept, 0)))
	if kept > 0 {
		e.Buf = append(e.Buf, record[stackAt+8:][:kept]...)
		if stackAt+kept+16+asideSize <= maxRecord && e.hasUserChain(record) {
			e.U64(0, used, copyAside)
		} else {
			e.U64(used)
		}
	}
	e.End(start)
}

func (e *Encoder) hasUserChain(record []byte) bool {
	if e.Event.SampleType&(SampleCallchain|SampleRead) != SampleCallchain {
		return false
	}
	countAt := headerSize + e.Event.size(headFields)
	end := countAt + 8 + 8*int(e.Order.U64(record[countAt:]))
	for at := countAt + 8; at < end; at += 8 {
		if e.Order.U64(record[at:]) == ContextUser {
			return true
		}
	}
	return false
}

// takeBack undoes CopiedSample. rest is what follows the copy's used size.
func (s *Sample) takeBack(stack, rest []byte, o binread.Order) {
	if len(rest) < asideSize {
		return
	}
	used, mark := o.U64(rest[len(rest)-16:]), o.U64(rest[len(rest)-8:])
	if mark == copyAside {
		s.Stack = stack[:min(used, uint64(len(stack)))]
	}
}
