package sampler

import (
	"math/bits"

	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/record/procfs"
	"github.com/jitscope/jitscope/internal/record/spool"
)

const (
	// A thread's stack is looked up after so many full copies, so that short-lived threads cost nothing.
	copiesBeforeLookup = 8
	mostStacks         = 1 << 14
)

// A trimmer ends stack copies where their thread's stack does. The kernel copies on into whatever
// lies above, and to spool that is half of the cost of recording a JVM.
type trimmer struct {
	stacks  map[int32]*stack
	found   chan foundStack
	trimmed []byte
}

type stack struct {
	copies     int
	start, end uint64 // 0 until they are known
}

type foundStack struct {
	of         *stack
	start, end uint64
}

func newTrimmer() *trimmer {
	return &trimmer{stacks: map[int32]*stack{}, found: make(chan foundStack, 256)}
}

// trim returns the sample, or a shorter one that is valid until the next call.
func (t *trimmer) trim(event *perfdata.Event, sample []byte) []byte {
	o := spool.Order
	at, hasCopy := stackOffset(event, sample)
	if !hasCopy {
		return sample
	}
	used := o.U64(sample[len(sample)-8:])
	pid, tid := int32(o.U32(sample[sampleTID-4:])), int32(o.U32(sample[sampleTID:]))
	// Nothing lies above a main thread's stack.
	if used != o.U64(sample[at:]) || tid == pid {
		return sample
	}
	sp := o.U64(sample[at-8*bits.OnesCount64(event.RegsUser>>UserRegisters.SP):])
	s := t.stackOf(tid, sp)
	if sp < s.start || sp >= s.end || s.end-sp+8 >= used {
		return sample
	}
	kept := (s.end - sp + 7) &^ 7
	e := perfdata.Encoder{Buf: append(t.trimmed[:0], sample[:at]...), Order: o}
	e.U64(kept)
	e.Buf = append(e.Buf, sample[at+8:][:kept]...)
	e.U64(kept)
	e.End(0)
	t.trimmed = e.Buf
	return e.Buf
}

func (t *trimmer) stackOf(tid int32, sp uint64) *stack {
	for len(t.found) > 0 {
		found := <-t.found
		found.of.start, found.of.end = found.start, found.end
	}
	if len(t.stacks) == mostStacks {
		clear(t.stacks)
	}
	s := t.stacks[tid]
	if s == nil {
		s = new(stack)
		t.stacks[tid] = s
	}
	s.copies++
	if s.copies == copiesBeforeLookup {
		go t.lookUp(s, tid, sp) // It can block, and must not hold up the rings.
	}
	return s
}

// lookUp takes only a mapping with a guard below it, since a heap that holds coroutines' stacks can grow.
func (t *trimmer) lookUp(s *stack, tid int32, sp uint64) {
	const largestGuard = 1 << 20
	mappings, _ := procfs.Mappings(tid, tid) // There are none if it has ended.
	for i := 1; i < len(mappings); i++ {
		guard, m := &mappings[i-1], &mappings[i]
		if sp-m.Addr < m.Size && guard.End() == m.Addr && guard.Prot == 0 && guard.Size <= largestGuard {
			select {
			case t.found <- foundStack{s, m.Addr, m.End()}:
			default: // Its copies stay whole.
			}
		}
	}
}
