package perfdata

import (
	"slices"

	"github.com/jitscope/jitscope/internal/format/binread"
)

// jitscope needs both a sample's user callchain and its stack copy, but perf would
// show the stack once for each. So one of them is set aside, behind the sample's
// last field, where perf does not look. The sample's last word says which.
const (
	// The copy's used size is 0, and its true one comes before this mark.
	copyAside = 0x3159_504f_4353_4a00
	// The callchain lacks its user part. Those entries and their number come before this mark.
	chainAside = 0x314e_4148_4353_4a00
	asideSize  = 16
)

// headFields are the 8-byte fields with which a sample starts.
const headFields = SampleIdentifier | SampleIP | SampleTID | SampleTime | SampleAddr | SampleID | SampleStreamID |
	SampleCPU | SamplePeriod

// CopiedSample appends a sample of e.Event from the kernel, whose last field is a stack copy
// with its size at stackAt. The bytes that the kernel did not fill are dropped.
// perf will see only the callchain if showChain is set, and else only the copy.
func (e *Encoder) CopiedSample(record []byte, stackAt int, showChain bool) {
	used := e.Order.U64(record[len(record)-8:])
	kept := min(int(used+7)&^7, len(record)-stackAt-16)
	countAt, user := e.userChain(record)
	if kept <= 0 || stackAt+kept+16+asideSize > maxRecord {
		user = span{}
	}
	start := len(e.Buf)
	if user.empty() || showChain {
		e.Buf = append(e.Buf, record[:stackAt]...)
	} else {
		e.Buf = append(e.Buf, record[:countAt]...)
		e.U64(uint64(user.start-countAt-8) / 8)
		e.Buf = append(e.Buf, record[countAt+8:user.start]...)
		e.Buf = append(e.Buf, record[user.end:stackAt]...)
	}
	e.U64(uint64(max(kept, 0)))
	if kept > 0 {
		e.Buf = append(e.Buf, record[stackAt+8:][:kept]...)
		switch {
		case user.empty():
			e.U64(used)
		case showChain:
			e.U64(0, used, copyAside)
		default:
			e.U64(used)
			e.Buf = append(e.Buf, record[user.start:user.end]...)
			e.U64(uint64(user.end-user.start)/8, chainAside)
		}
	}
	e.End(start)
}

type span struct{ start, end int }

func (s span) empty() bool { return s.start == s.end }

// userChain finds the callchain's length in a sample, and its user part with the marker.
func (e *Encoder) userChain(record []byte) (countAt int, user span) {
	if e.Event.SampleType&(SampleCallchain|SampleRead) != SampleCallchain {
		return 0, span{}
	}
	countAt = headerSize + e.Event.size(headFields)
	end := countAt + 8 + 8*int(e.Order.U64(record[countAt:]))
	for at := countAt + 8; at < end; at += 8 {
		if e.Order.U64(record[at:]) == ContextUser {
			return countAt, span{at, end}
		}
	}
	return countAt, span{}
}

// takeBack undoes CopiedSample. rest is what follows the copy's used size.
func (s *Sample) takeBack(stack, rest []byte, o binread.Order) {
	if len(rest) < asideSize {
		return
	}
	entries, value, mark := rest[:len(rest)-asideSize], o.U64(rest[len(rest)-16:]), o.U64(rest[len(rest)-8:])
	switch {
	case mark == copyAside:
		s.Stack = stack[:min(value, uint64(len(stack)))]
	case mark == chainAside && value == uint64(len(entries)/8):
		s.Callchain = slices.Grow(s.Callchain, int(value))
		for ; len(entries) >= 8; entries = entries[8:] {
			s.Callchain = append(s.Callchain, o.U64(entries))
		}
	}
}
