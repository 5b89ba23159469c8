package luajit

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/jitscope/jitscope/internal/format/facts"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// The notes of a trace's code.
const (
	slotsNote  = iota // how many bytes it adds to the interpreter's frame
	traceNote         // the address of its object
	numberNote        // its place in the state's table
	startNote         // the bytecode at which it starts
	noteCount
)

// These are the offsets in LuaJIT 2.1's objects, with the 64-bit references that are its default.
const (
	typeAt                           = 9
	stringType, protoType, traceType = 4, 7, 9

	startProtoAt, startAt, codeSizeAt, codeAt, slotsAt, numberAt = 64, 72, 84, 88, 102, 104

	bytecodesAt, chunkAt, firstLineAt, lineCountAt, linesAt, protoSize = 12, 64, 72, 76, 80, 104

	textAt = 24
)

const (
	maxTraces, maxStates, maxCode = 1 << 16, 256, 1 << 20
	// stateSize bounds the part of a state that lies before the address in the dispatch register.
	stateSize = 8 << 10
	// A new trace may have taken a freed one's very address. So all are read again this often if one is missing.
	rereadTime = uint64(250 * time.Millisecond)
)

// A trace is what its object said when it was read. It is zero if that was none.
type trace struct{ object, number, code, size, start, slots uint64 }

// A state is one of a process's virtual machines.
type state struct {
	// tableAt is the address of the pointer to its table of traces.
	tableAt uint64
	traces  []trace
	// round is when the table was last read, and time when all its traces were.
	round int
	time  uint64
}

// A reader implements runtimes.Reader.
type reader struct {
	runtimes.Idle
	*runtimes.Process
	states map[uint64]*state // by their dispatch registers
	// refused has the round in which the last search for a state failed.
	refused int
}

func newReader(p *runtimes.Process) runtimes.Reader {
	return &reader{Process: p, states: map[uint64]*state{}}
}

// Ran implements runtimes.Reader.
func (r *reader) Ran(addr uint64) { r.KeepBytes(addr) }

// Object takes the dispatch register, and looks for the table of traces. Its offset differs with every version.
func (r *reader) Object(dispatch uint64) {
	if known := r.states[dispatch]; known != nil && r.isTable(known.tableAt) || r.refused == r.Journal.Round() {
		return
	}
	delete(r.states, dispatch)
	for at := dispatch - 16; dispatch > stateSize && dispatch%8 == 0 && at > dispatch-stateSize; at -= 8 {
		if !r.isTable(at) {
			continue
		}
		if len(r.states) == maxStates {
			clear(r.states)
		}
		r.states[dispatch] = &state{tableAt: at}
		return
	}
	r.refused = r.Journal.Round()
}

// table returns the words of what may be a table of traces. Its pointer is followed by a free index and its size.
func (r *reader) table(at uint64) (objects []uint64) {
	m := r.Memory
	addr, free, size := m.Word(at), m.Uint(at+8, 4), m.Uint(at+12, 4)
	if addr == 0 || addr%8 != 0 || size < 2 || size > maxTraces || free > size {
		return nil
	}
	for word := range slices.Chunk(m.Bytes(addr, 8*size), 8) {
		objects = append(objects, binary.LittleEndian.Uint64(word))
	}
	return objects
}

func (r *reader) isTable(at uint64) bool {
	const tries = 4 // The trace that is being compiled has a number, but no code.
	objects, tried := r.table(at), 0
	for number, object := range objects {
		if object == 0 {
			continue
		}
		if number == 0 || tried == tries {
			break
		}
		if r.readTrace(object, uint64(number)).size != 0 {
			return true
		}
		tried++
	}
	return false
}

func (r *reader) readTrace(object, number uint64) trace {
	m := r.Memory
	if object == 0 || m.Uint(object+typeAt, 1) != traceType || m.Uint(object+numberAt, 2) != number {
		return trace{}
	}
	t := trace{
		object: object, number: number, code: m.Word(object + codeAt), size: m.Uint(object+codeSizeAt, 4),
		start: m.Word(object + startAt), slots: m.Uint(object+slotsAt, 2),
	}
	if t.size == 0 || t.size > maxCode || !r.IsGenerated(t.code) {
		return trace{}
	}
	return t
}

// Code implements runtimes.Reader.
func (r *reader) Code(addr uint64) {
	id, confirmed := r.Journal.Placed(addr)
	if confirmed {
		return
	}
	if id >= 0 {
		d, faults := r.Journal.Codes[id].Details(), r.Memory.Faults()
		now := r.readTrace(d.Notes[traceNote], d.Notes[numberNote])
		// Once the process has ended, its last samples are of what it had.
		hasEnded := r.Memory.Faults() > faults && r.Memory.Bytes(addr, 1) == nil
		if hasEnded || now.code == d.Addr && now.size == d.Size && now.start == d.Notes[startNote] {
			r.Journal.Confirm(id)
			return
		}
		r.Journal.Free(id)
	}
	for _, s := range r.states {
		r.update(s, id >= 0)
		i := slices.IndexFunc(s.traces, func(t trace) bool { return addr-t.code < t.size })
		if i >= 0 && r.readTrace(s.traces[i].object, uint64(i)) == s.traces[i] {
			r.load(s.traces[i])
			return
		}
	}
}

// update reads a state's new traces, or all of them if some are known to have gone.
func (r *reader) update(s *state, outdated bool) {
	if s.round == r.Journal.Round() {
		return
	}
	s.round = r.Journal.Round()
	earlier := s.traces
	if outdated || r.Journal.Time() > s.time+rereadTime {
		earlier, s.time = nil, r.Journal.Time()
	}
	s.traces = nil
	for number, object := range r.table(s.tableAt) {
		if number < len(earlier) && earlier[number].object == object {
			s.traces = append(s.traces, earlier[number])
		} else {
			s.traces = append(s.traces, r.readTrace(object, uint64(number)))
		}
	}
}

func (r *reader) load(t trace) {
	proto := r.Memory.Word(t.object + startProtoAt)
	line, inProto := r.lineOf(proto, t.start)
	if !inProto {
		return
	}
	symbol := fmt.Sprintf("%s%d::%s:%d", symbolStart, t.number, r.chunkName(proto), line)
	r.Journal.Load(facts.Code{
		Addr: t.code, Size: t.size, Function: r.Journal.Function(facts.Function{Symbol: symbol}),
		Notes: []uint64{slotsNote: t.slots, traceNote: t.object, numberNote: t.number, startNote: t.start},
	})
}

// lineOf returns the line of a function's bytecode, which is 0 if the lines were stripped.
func (r *reader) lineOf(proto, bytecode uint64) (line uint64, inProto bool) {
	m, index := r.Memory, (bytecode-proto-protoSize)/4
	if m.Uint(proto+typeAt, 1) != protoType || index >= m.Uint(proto+bytecodesAt, 4) {
		return 0, false
	}
	first, lines := m.Uint(proto+firstLineAt, 4), m.Word(proto+linesAt)
	if lines == 0 {
		return 0, true
	}
	if index == 0 { // The function's header has no entry.
		return first, true
	}
	width := 4
	switch count := m.Uint(proto+lineCountAt, 4); {
	case count < 1<<8:
		width = 1
	case count < 1<<16:
		width = 2
	}
	return first + m.Uint(lines+(index-1)*uint64(width), width), true
}

// chunkName returns a function's file. Without a mark, the name is the text that was loaded, and may be data.
func (r *reader) chunkName(proto uint64) string {
	const longest = 4096
	m := r.Memory
	name := m.Word(proto + chunkAt)
	if mark := m.Uint(name+textAt, 1); m.Uint(name+typeAt, 1) != stringType || mark != '@' && mark != '=' {
		return "(string)"
	}
	return m.CString(name+textAt+1, longest)
}
