package debuginfo

// bytesPerMark is about how much of a line program a lookup runs again.
const bytesPerMark = 192

// A row is the state of a line program.
type row struct {
	addr               uint64
	file, line, column uint32
}

// A mark is a row, and the position after the opcode that made it.
type mark struct {
	row
	pos int
}

// A lineTable keeps a line program as it is, with marks from which to resume it.
// That is a tenth of the size of its rows.
type lineTable struct {
	*lineHeader
	program cursor
	special [256]struct{ addr, line int32 }
	code    index // into marks
	marks   []mark
}

type stop uint8

const (
	atRow stop = iota
	atSequenceEnd
	atProgramEnd
)

func (u *unit) readLines() *lineTable {
	h := u.header()
	if h == nil {
		return &lineTable{}
	}
	t := &lineTable{lineHeader: h, program: u.info.lines.cursor(h.start, h.end-h.start)}
	for op := int(h.firstSpecial); op < len(t.special); op++ {
		n := int32(op) - int32(h.firstSpecial)
		t.special[op].addr, t.special[op].line = n/int32(h.lineRange)*int32(h.step), int32(h.lineBase)+
			n%int32(h.lineRange)
	}
	likely := len(t.program.data) / bytesPerMark * 5 / 4
	t.marks = make([]mark, 0, likely)
	code, c := make([]extent, 0, likely), t.program
	for c.more() {
		code = t.markSequence(&c, code, u.info)
	}
	if c.short {
		u.info.lines.damaged(h.start, "an incomplete program")
	}
	t.code = newIndex(code)
	return t
}

func (t *lineTable) markSequence(c *cursor, code []extent, in *Info) []extent {
	r := row{file: 1, line: 1}
	why := t.run(c, &r, true)
	last, keep := mark{r, c.pos}, in.isCode(r.addr)
	for why == atRow {
		previous := r.addr
		why = t.run(c, &r, true)
		if why == atProgramEnd || r.addr < previous {
			if why == atRow { // it jumps back, so the previous row has no known end
				code = t.addMark(code, last, previous+1, keep)
				last = mark{r, c.pos}
			}
			continue
		}
		if why == atSequenceEnd || (c.pos-last.pos >= bytesPerMark && r.addr > previous) {
			code = t.addMark(code, last, r.addr, keep)
			last = mark{r, c.pos}
		}
	}
	return code
}

func (t *lineTable) addMark(code []extent, m mark, end uint64, keep bool) []extent {
	if !keep || end <= m.addr {
		return code
	}
	item := int32(len(t.marks))
	t.marks = append(t.marks, m)
	return append(code, extent{start: m.addr, end: end, item: item, rank: -item})
}

// A resumption is where a lookup has stopped, so that one of the next address need not go back to a mark.
type resumption struct {
	table *lineTable
	item  int32
	mark
}

// find returns the row for an address, and where that answer ends.
func (t *lineTable) find(addr uint64, last *resumption) (found row, end uint64, ok bool) {
	item, end := t.code.find(addr)
	if item == none {
		return found, end, false
	}
	from := t.marks[item]
	if last.table == t && last.item == item && last.addr <= addr {
		from = last.mark
	}
	c, r := t.program, from.row
	for c.pos = from.pos; ; {
		found = r // of several rows for one address, the last counts
		*last = resumption{t, item, mark{r, c.pos}}
		why := t.run(&c, &r, false)
		if r.addr > addr {
			return found, min(end, r.addr), true
		}
		if why != atRow || r.addr < found.addr {
			return found, end, true
		}
	}
}

// run executes the program up to its next row. Only the first run may add files.
func (t *lineTable) run(c *cursor, r *row, first bool) stop {
	const (
		extended, copyRow, advancePC, advanceLine, setFile, setColumn, negateStatement = 0, 1, 2, 3, 4, 5, 6
		constAddPC, fixedAdvancePC                                                     = 8, 9
		endSequence, setAddress, defineFile                                            = 1, 2, 3
	)
	for c.more() {
		op := c.u8()
		if op >= t.firstSpecial {
			r.addr, r.line = r.addr+uint64(t.special[op].addr), r.line+uint32(t.special[op].line)
			return atRow
		}
		switch op {
		case copyRow:
			return atRow
		case advancePC:
			r.addr += c.uleb() * t.step
		case advanceLine:
			r.line += uint32(c.sleb())
		case setFile:
			r.file = uint32(c.uleb())
		case setColumn:
			r.column = uint32(c.uleb())
		case negateStatement:
		case constAddPC:
			r.addr += uint64(t.special[255].addr)
		case fixedAdvancePC:
			r.addr += c.fixed(2)
		case extended:
			operands := cursor{data: c.bytes(c.uleb()), order: c.order}
			switch operands.u8() {
			case endSequence:
				return atSequenceEnd
			case setAddress:
				r.addr = operands.fixed(uint8(min(len(operands.data)-1, 8)))
			case defineFile:
				if first {
					t.readOldFile(&operands, t.start+uint64(c.pos-len(operands.data)))
				}
			}
		default:
			for range t.operands[op] {
				c.uleb()
			}
		}
	}
	return atProgramEnd
}
