package jitlog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
)

const (
	tableHeaderSize = 20
	cieSize         = 24
	slotSize        = 8
	maxFrameSize    = 1 << 29

	// DWARF's pointer encodings.
	unsigned32   = 0x03
	pcRelative   = 0x1b
	dataRelative = 0x3b

	// DWARF's call frame instructions.
	cfaAdvance4 = 0x04
	cfaDefine   = 0x0c
	cfaAdvance  = 0x40
	cfaOffset   = 0x80
	cfaRestore  = 0xc0
)

var little = binary.LittleEndian

// A machine is an instruction set's calling convention. Its registers are numbered as in machine code.
type machine struct {
	sp, fp, link int
	dwarf        string // DWARF's number for each register
	entry, push  int    // the bytes that a call and a push put on the stack
	ret          string
	rules        string // those of the CIE, after the return address's column
}

var (
	amd64 = machine{
		sp: 4, fp: 5, entry: 8, push: 8, ret: "\xc3",
		dwarf: "\x00\x02\x01\x03\x07\x06\x04\x05\x08\x09\x0a\x0b\x0c\x0d\x0e\x0f",
		// The return address is column 16. CFA = rsp+8, and that address is at CFA-8.
		rules: "\x10\x01\x1b\x0c\x07\x08\x90\x01\x00\x00",
	}
	arm64 = machine{
		sp: 31, fp: 29, link: 30, push: 16, ret: "\xc0\x03\x5f\xd6",
		dwarf: "\x00\x01\x02\x03\x04\x05\x06\x07\x08\x09\x0a\x0b\x0c\x0d\x0e\x0f" +
			"\x10\x11\x12\x13\x14\x15\x16\x17\x18\x19\x1a\x1b\x1c\x1d\x1e\x1f",
		// The return address is in x30. CFA = sp.
		rules: "\x1e\x01\x1b\x0c\x1f\x00\x00\x00\x00\x00",
	}
)

func (a Arch) machine() (*machine, error) {
	switch {
	case a == AMD64, a == HostArch && runtime.GOARCH == "amd64":
		return &amd64, nil
	case a == ARM64, a == HostArch && runtime.GOARCH == "arm64":
		return &arm64, nil
	}
	return nil, fmt.Errorf("unwind tables are only built for x86-64 and arm64: %w", errors.ErrUnsupported)
}

// AppendTable appends to dst the unwind table of code, for [Func.Unwind]: an
// .eh_frame and its header. The table holds wherever the code lies. With an
// error, dst is returned as it was.
func (f Frame) AppendTable(dst []byte, code []byte) ([]byte, error) {
	m, err := f.Arch.machine()
	if err != nil {
		return dst, wrap(err)
	}
	if len(code) == 0 || len(code) > maxRecordSize {
		return dst, wrap(fmt.Errorf("cannot build a table for %d bytes of code", len(code)))
	}
	// Profilers assume the table to lie this far from the start of the code.
	distance := (len(code) + 7) &^ 7
	b := little.AppendUint32(dst, cieSize-4)
	// Id 0, version 1, code alignment 1, data alignment -8.
	b = append(append(b, "\x00\x00\x00\x00\x01zR\x00\x01\x78"...), m.rules...)
	b = append(appendInts(b, 0, cieSize+4, -(distance+cieSize+8), len(code)), 0)
	b, err = f.appendRules(b, m, code)
	if err != nil {
		return dst, wrap(err)
	}
	for (len(b)-len(dst))%8 != 0 {
		b = append(b, 0)
	}
	little.PutUint32(b[len(dst)+cieSize:], uint32(len(b)-len(dst)-cieSize-4))
	b = appendInts(b, 0)
	size := len(b) - len(dst)
	return appendInts(append(b, noTable[:4]...), -(size + 4), 1, -(distance + size), -(size - cieSize)), nil
}

func appendInts(b []byte, values ...int) []byte {
	for _, v := range values {
		b = little.AppendUint32(b, uint32(v))
	}
	return b
}

func (f *Frame) appendRules(b []byte, m *machine, code []byte) ([]byte, error) {
	var space [4]Step
	prologue, err := f.prologue(space[:0], m, code)
	if err != nil {
		return nil, err
	}
	entry := layout{depth: m.entry}
	t := tracker{m: m, now: entry, written: entry, size: len(code)}
	for _, s := range prologue {
		b, err = t.step(b, s)
		if err != nil {
			return nil, errPrologue
		}
	}
	for i, s := range f.Steps {
		b, err = t.step(b, s)
		if err != nil {
			return nil, fmt.Errorf("the frame's Steps[%d] %w", i, err)
		}
	}
	if bytes.HasSuffix(code, []byte(m.ret)) && t.at <= len(code)-len(m.ret) {
		return t.step(b, Step{End: len(code), Op: Return})
	}
	return t.appendRow(b), nil
}

// A layout is the frame at one instruction, in bytes below the CFA: the stack pointer before the call.
type layout struct {
	depth   int     // of the stack pointer
	pointer int     // of the frame pointer
	framed  bool    // the frame pointer is set
	saved   [32]int // of each register's copy, or 0
}

func (l *layout) base(m *machine) (reg, offset int) {
	if l.framed {
		return m.fp, l.pointer
	}
	return m.sp, l.depth
}

// A tracker follows steps, and writes a row wherever the layout changed.
type tracker struct {
	m             *machine
	size          int
	now, written  layout
	at, writtenAt int    // the offsets from which they hold
	body          layout // as it was before the epilogue
	inEpilogue    bool
}

func (t *tracker) step(b []byte, s Step) ([]byte, error) {
	if s.End < t.at || s.End > t.size {
		return nil, errors.New("is out of order or outside the code")
	}
	if s.Reg < 0 || s.Reg >= len(t.m.dwarf) || s.Reg == t.m.sp || s.N < -maxFrameSize || s.N > maxFrameSize {
		return nil, errors.New("has an impossible Reg or N")
	}
	if s.Op >= Free && !t.inEpilogue {
		t.body = t.now
	}
	t.inEpilogue = s.Op >= Free && s.Op != Return
	if s.Op != Return {
		b = t.advance(b, s.End)
		return b, t.now.apply(s, t.m)
	}
	if s.N == 0 {
		s.N = len(t.m.ret)
	}
	if s.N < 0 || s.End-s.N < t.at {
		return nil, errors.New("starts before the previous step ends")
	}
	b = t.advance(b, s.End-s.N)
	t.now = layout{depth: t.m.entry}
	b = t.advance(b, s.End)
	t.now = t.body
	return b, nil
}

func (l *layout) apply(s Step, m *machine) error {
	switch s.Op {
	case Grow:
		l.depth += s.N
	case Free:
		l.depth -= s.N
	case Push:
		l.depth, s.N = l.depth+m.push, 0
		fallthrough
	case Save:
		slot := l.depth - s.N
		if slot <= m.entry || slot%slotSize != 0 {
			return errors.New("saves a register outside the frame, or unaligned")
		}
		l.saved[s.Reg] = slot
	case SetPointer:
		l.pointer, l.framed = l.depth-s.N, true
		if l.pointer < 0 || l.saved[m.fp] == 0 {
			return errors.New("sets the frame pointer outside the frame, or before it is saved")
		}
	case Pop, Restore:
		if l.saved[s.Reg] == 0 {
			return errors.New("restores a register that is not saved")
		}
		if s.Op == Pop {
			l.depth = l.saved[s.Reg] - m.push
		}
		l.saved[s.Reg], l.framed = 0, l.framed && s.Reg != m.fp
	default:
		return errors.New("has no known Op")
	}
	if l.depth < m.entry || l.depth > maxFrameSize {
		return errors.New("frees more than the frame holds, or makes it too large")
	}
	return nil
}

func (t *tracker) advance(b []byte, to int) []byte {
	if to > t.at {
		b, t.at = t.appendRow(b), to
	}
	return b
}

func (t *tracker) appendRow(b []byte) []byte {
	reg, offset := t.now.base(t.m)
	oldReg, oldOffset := t.written.base(t.m)
	sameBase := reg == oldReg && offset == oldOffset
	if t.at == t.size || sameBase && t.now.saved == t.written.saved {
		return b
	}
	if delta := t.at - t.writtenAt; delta < cfaAdvance {
		b = append(b, cfaAdvance|byte(delta))
	} else {
		b = appendInts(append(b, cfaAdvance4), delta)
	}
	if !sameBase {
		b = binary.AppendUvarint(append(b, cfaDefine, t.m.dwarf[reg]), uint64(offset))
	}
	for r, slot := range t.now.saved {
		switch slot {
		case t.written.saved[r]:
		case 0:
			b = append(b, cfaRestore|t.m.dwarf[r])
		default:
			b = binary.AppendUvarint(append(b, cfaOffset|t.m.dwarf[r]), uint64(slot/slotSize))
		}
	}
	t.written, t.writtenAt = t.now, t.at
	return b
}
