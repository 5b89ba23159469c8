package walk_test

import (
	"testing"

	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/testkit"
)

const nameless, library = testkit.Code + 0x8000, 0x10_0000

// withLibrary maps a function that calls through a register and then directly, and returns the two return addresses.
func (s *scene) withLibrary(name string) (afterIndirect, afterDirect uint64) {
	file := testkit.ELF{
		TextOffset: 0x1000, TextAddr: 0x1000, Symbols: []testkit.Symbol{{Name: "_start", Addr: 0x1000, Size: 24}},
	}.Bytes()
	copy(file[0x1010:], "\xff\xd6\xe8\x00\x01\x00\x00\xc3")
	s.Map(s.tick(), pid, library, 0x1000, s.WriteFile(name, file), 0x1000)
	return library + 18, library + 23
}

func TestPCREIsToldByItsRegisters(t *testing.T) {
	const subject, heap, named = 0x5000, 0x9000, "PCRE regular expression < _start"
	for name, c := range map[string]struct {
		rbx, rbp, r14, r15 uint64
		want               string
	}{
		"backtracking on the heap":   {subject + 9, sp + 96, heap, heap + 64, named},
		"backtracking on the stack":  {subject + 9, sp + 96 + 32<<10 + 80, sp + 96, sp + 4096, named},
		"another JIT's registers":    {subject + 10, sp + 96, heap, heap + 64, "? < ..."},
		"arguments on another stack": {subject + 9, heap, heap, heap + 64, "? < ..."},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "x86_64")
			s.Event.RegsUser |= 1<<1 | 3<<22
			s.plain()
			indirect, direct := s.withLibrary("program")
			// Stale return addresses lie both among its locals and in its caller's frame.
			stack := list{0, indirect, 0, 0, 0, 0, 0, 0, 0, indirect, 0, direct, heap, subject, subject, subject + 9}
			s.add(perfdata.ModeUser, perfdata.Sample{
				IP: nameless, RegsABI: 2, Regs: list{c.rbx, c.rbp, sp, nameless, c.r14, c.r15}, Stack: words(stack...),
			})
			if c.want == named {
				s.expect(t, model.NotCut, c.want)
			} else if got := testkit.Stacks(s.convert(t).Profile); got[0] != c.want {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestPyPysFramesLeadToTheirCallers(t *testing.T) {
	s := newScene(t, "x86_64")
	s.plain()
	returns, _ := s.withLibrary("pypy3")
	stack := make(list, 48)
	stack[0xa0/8], stack[0xb8/8] = sp, nameless+8
	stack[(0xc0+0xa0)/8], stack[(0xc0+0xb8)/8] = sp+0xc0, returns
	s.hit(list{junk, sp, nameless}, stack)
	s.expect(t, model.NotCut, "? < ? < _start")
}

func TestCopyThatIsNotFullIsNotBlamed(t *testing.T) {
	for top, cut := range map[uint64]model.Cut{sp - 8: model.CutShortCopy, sp: model.CutStackCopy} {
		s := newScene(t, "x86_64")
		s.sized(leaf, "leaf", 4)
		s.hit(list{junk, top, leaf}, list{0})
		s.expect(t, cut, "leaf < ...")
	}
}
