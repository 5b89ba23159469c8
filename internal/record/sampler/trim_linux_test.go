package sampler

import (
	"bytes"
	"math/bits"
	"testing"

	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/record/spool"
)

func TestACopyEndsWithItsStack(t *testing.T) {
	if UserRegisters.Mask == 0 {
		t.Skip("stacks are not copied on this architecture")
	}
	const start, end, size, tid = 0x10000, 0x20000, 4096, 2
	event := &perfdata.Event{Attr: perfdata.Attr{
		SampleType: sampleFields | perfdata.SampleRegsUser | perfdata.SampleStackUser, RegsUser: UserRegisters.Mask,
	}}
	trimmer := newTrimmer(nil)
	trimmer.stacks[tid] = &stack{copies: copiesBeforeLookup, fullCopies: copiesBeforeLookup, start: start, end: end}
	memory := bytes.Repeat([]byte("stack..."), size/8)
	// The last two are deep in the stack, and on another.
	for sp, want := range map[uint64]int{end - 256: 256, end - 2*size: size, start - 256: size} {
		s := perfdata.Sample{PID: 1, TID: tid, RegsABI: 2, Stack: memory}
		s.Regs = make([]uint64, bits.OnesCount64(event.RegsUser))
		s.Regs[UserRegisters.SP] = sp
		e := perfdata.Encoder{Order: spool.Order, Event: event}
		e.Sample(perfdata.ModeUser, &s)
		record := Frame(event, trimmer.trim(event, e.Buf))
		var got perfdata.Sample
		if err := record.Sample(&got); err != nil || !bytes.Equal(got.Stack, memory[:want]) {
			t.Errorf("from %#x: %d bytes, not %d: %v", sp, len(got.Stack), want, err)
		}
	}
}

func TestAWholeCallchainNeedsLittleOfTheCopy(t *testing.T) {
	const tid, size, root = 7, 4 * chainedCopy, 0x7000
	event := &perfdata.Event{Attr: perfdata.Attr{
		SampleType: sampleFields | perfdata.SampleRegsUser | perfdata.SampleStackUser, RegsUser: UserRegisters.Mask,
	}}
	trimmer := newTrimmer(nil)
	trimmer.stacks[tid] = &stack{isChained: true}
	whole, astray := []uint64{perfdata.ContextUser, 1, 2, 3, 4, root}, []uint64{perfdata.ContextUser, 1, 2, 3, 4, 5}
	for i, test := range []struct {
		chain []uint64
		want  int
	}{{whole, size}, {whole, chainedCopy}, {whole[3:], size}, {whole, chainedCopy}, {astray, size}} {
		s := perfdata.Sample{PID: 1, TID: tid, RegsABI: 2, Callchain: test.chain, Stack: make([]byte, size)}
		s.Regs = make([]uint64, bits.OnesCount64(event.RegsUser))
		e := perfdata.Encoder{Order: spool.Order, Event: event}
		e.Sample(perfdata.ModeUser, &s)
		record := Frame(event, trimmer.trim(event, e.Buf))
		if err := record.Sample(&s); err != nil || len(s.Stack) != test.want {
			t.Errorf("sample %d keeps %d bytes, not %d: %v", i, len(s.Stack), test.want, err)
		}
	}
}
