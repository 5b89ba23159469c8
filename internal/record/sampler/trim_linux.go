package sampler

import (
	"math/bits"

	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/record/procfs"
	"github.com/jitscope/jitscope/internal/record/spool"
)

const (
	// A thread is looked up after so many copies, so that short-lived threads cost nothing.
	copiesBeforeLookup = 8
	mostStacks         = 1 << 14
	// chainedCopy holds the frames of the C library that a thread with frame pointers may be in.
	chainedCopy = 3 << 10
)

// A trimmer leaves out the part of each stack copy that no walk needs. To spool that is half of the cost of
// recording a JVM.
type trimmer struct {
	// isChained may be nil.
	isChained func(threadName string) bool
	stacks    map[int32]*stack
	found     chan func()
	trimmed   []byte
}

type stack struct {
	copies, fullCopies int
	// The kernel copies on into whatever lies above end. Both are 0 until they are known.
	start, end uint64
	// isChained is set if the thread's code keeps frame pointers. root is where its last callchain ended.
	isChained bool
	root      uint64
}

func newTrimmer(isChained func(threadName string) bool) *trimmer {
	return &trimmer{isChained: isChained, stacks: map[int32]*stack{}, found: make(chan func(), 256)}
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
	sp := o.U64(sample[at-8*bits.OnesCount64(event.RegsUser>>UserRegisters.SP):])
	s := t.stackOf(tid)
	s.copies++
	// Lookups can block, and must not hold up the rings.
	if s.copies == copiesBeforeLookup {
		go t.lookUpThread(s, pid, tid)
	}
	if used == o.U64(sample[at:]) && tid != pid {
		s.fullCopies++
		if s.fullCopies == copiesBeforeLookup {
			go t.lookUpMapping(s, tid, sp)
		}
	}
	kept := used
	if sp >= s.start && sp < s.end {
		kept = (s.end - sp + 7) &^ 7
	}
	if s.isChained && s.hasWholeChain(sample) {
		kept = min(kept, chainedCopy)
	}
	if kept+8 >= used {
		return sample
	}
	e := perfdata.Encoder{Buf: append(t.trimmed[:0], sample[:at]...), Order: o}
	e.U64(kept)
	e.Buf = append(e.Buf, sample[at+8:][:kept]...)
	e.U64(kept)
	e.End(0)
	t.trimmed = e.Buf
	return e.Buf
}

// hasWholeChain believes a callchain of some length that ends where the thread's last one did.
func (s *stack) hasWholeChain(sample []byte) bool {
	const fewest = 6
	count, last := spool.Order.U64(sample[sampleChain:]), s.root
	if count < fewest {
		return false
	}
	s.root = spool.Order.U64(sample[sampleChain+8*count:])
	return s.root == last && s.root>>63 == 0
}

func (t *trimmer) stackOf(tid int32) *stack {
	for len(t.found) > 0 {
		note := <-t.found
		note()
	}
	if len(t.stacks) == mostStacks {
		clear(t.stacks)
	}
	if t.stacks[tid] == nil {
		t.stacks[tid] = new(stack)
	}
	return t.stacks[tid]
}

// report has the goroutine that trims run a function.
func (t *trimmer) report(note func()) {
	select {
	case t.found <- note:
	default: // The thread's copies stay whole.
	}
}

func (t *trimmer) lookUpThread(s *stack, pid, tid int32) {
	if t.isChained != nil && t.isChained(procfs.Name(tid)) {
		t.report(func() { s.isChained = true })
	}
	if tid != pid {
		return
	}
	// Above its first frame, a main thread's stack has the arguments and the environment.
	const firstFrame = 64
	if base := procfs.StackBase(pid); base > maxCopy {
		t.report(func() { s.start, s.end = base-maxCopy, base+firstFrame })
	}
}

// lookUpMapping takes only a mapping with a guard below it, since a heap that holds coroutines' stacks can grow.
func (t *trimmer) lookUpMapping(s *stack, tid int32, sp uint64) {
	const largestGuard = 1 << 20
	mappings, _ := procfs.Mappings(tid, tid) // There are none if it has ended.
	for i := 1; i < len(mappings); i++ {
		guard, m := &mappings[i-1], mappings[i]
		if sp-m.Addr < m.Size && guard.End() == m.Addr && guard.Prot == 0 && guard.Size <= largestGuard {
			t.report(func() { s.start, s.end = m.Addr, m.End() })
		}
	}
}
