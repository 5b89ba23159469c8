package jitcode

import (
	"errors"
	"io"
	"slices"
	"sort"
	"strings"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/binread"
	"github.com/jitscope/jitscope/internal/format/jitnote"
	"github.com/jitscope/jitscope/jitdump"
)

// An indexer links each record of a dump to the code that it is about.
type indexer struct {
	*Dump
	lines   map[uint64]int64 // tables that wait for their load, by address
	latest  waitingTable     // one more, since nearly every table is for the next load
	unwind  int64
	note    jitnote.Note // for the next load
	indexes []uint64     // each code's index in the dump
	places  *places
	votes   biasVotes
}

type waitingTable struct {
	addr   uint64
	offset int64 // 0 for none
}

func (x *indexer) shelve() {
	if x.latest.offset != 0 {
		x.lines[x.latest.addr] = x.latest.offset
		x.latest = waitingTable{}
	}
}

// takeLines returns the offset of the table that waits for code at addr, or 0.
func (x *indexer) takeLines(addr uint64) int64 {
	offset := x.lines[addr]
	if offset != 0 {
		delete(x.lines, addr)
	}
	if x.latest.offset != 0 && x.latest.addr == addr {
		offset, x.latest = x.latest.offset, waitingTable{}
	}
	return offset
}

// ReadDump indexes a dump, past any damage. It fails only without a header.
// The events keep the writer's times and the order of the file.
func ReadDump(f *locate.File, dialectOf func(mark uint32) Dialect) (*Dump, error) {
	r, err := jitdump.NewReader(f.Reader())
	if err != nil {
		return nil, err
	}
	h := r.Header()
	d := &Dump{Header: h, file: f, dialect: dialectOf(h.Pad)}
	d.Catalog = Catalog{
		Source: d, Rank: RankDump, Path: f.Path, Machine: h.Machine, BigEndian: h.BigEndian, Writer: h.PID,
	}
	if d.dialect.NewScreen != nil {
		d.screen = d.dialect.NewScreen(&d.Catalog, d.writtenLines)
	}
	if d.dialect.NewRepairer != nil {
		d.repairer = d.dialect.NewRepairer(&d.Catalog)
	}
	x := indexer{Dump: d, lines: map[uint64]int64{}}
	for {
		record, err := r.Next()
		if err == nil {
			x.damaged(x.add(record))
			continue
		}
		if !errors.Is(err, io.ErrUnexpectedEOF) && errors.Is(err, io.EOF) {
			break
		}
		x.damaged(err)
		if _, isDamage := errors.AsType[*jitdump.DamageError](err); !isDamage || errors.Is(err, io.ErrUnexpectedEOF) {
			break
		}
	}
	x.adoptLateTables()
	d.bias = x.votes.decide(d)
	return d, nil
}

func (x *indexer) damaged(err error) {
	if err == nil {
		return
	}
	// The load that these tables were for may be lost, and another must not get them.
	x.unwind, x.note = 0, jitnote.Note{}
	if x.Damage == nil {
		x.Damage = err
	}
}

func (x *indexer) add(r *jitdump.Record) error {
	switch r.Type {
	case jitdump.TypeLoad:
		load, err := r.Load()
		if err != nil {
			return err
		}
		x.addLoad(r, load)
	case jitdump.TypeMove:
		move, err := r.Move()
		if err != nil {
			return err
		}
		x.addMove(r.Time, move)
	case jitdump.TypeDebugInfo:
		if jitnote.Is(r, x.Header.BigEndian) {
			return x.addNote(r)
		}
		// Only the start is decoded, since few tables are ever needed.
		c := binread.New(r.Body, binread.Order(x.Header.BigEndian))
		if addr, count, first := c.U64(), c.U64(), c.U64(); count > 0 && c.OK() {
			x.shelve()
			x.latest = waitingTable{addr, r.Offset}
			x.votes.add(int64(first-addr), x.Header)
		}
	case jitdump.TypeUnwindingInfo:
		x.unwind = r.Offset
	case jitdump.TypeClose:
		x.Events = append(x.Events, Event{Time: r.Time, PID: x.Header.PID, Action: Close})
	}
	return nil
}

func (x *indexer) addLoad(r *jitdump.Record, l jitdump.Load) {
	id := int32(len(x.Codes))
	code := Code{Catalog: &x.Catalog, Addr: l.Addr, Size: uint64(len(l.Code)), Number: id}
	records := load{r.Offset, x.takeLines(l.Addr), x.unwind, l.Name}
	if len(l.Name) > maxName {
		records.name = strings.Clone(l.Name[:maxName])
	}
	x.unwind = 0
	moved := x.note.Kind != 0 && x.applyNote(r, l)
	if moved || code.Size == 0 {
		return
	}
	if len(x.Codes) == cap(x.Codes) {
		x.reserve(r.Offset)
	}
	x.Codes = append(x.Codes, code)
	x.loads = append(x.loads, records)
	x.indexes = append(x.indexes, l.Index)
	x.Events = append(x.Events, Event{Time: r.Time, Addr: l.Addr, Code: id, PID: l.PID, Action: Load})
	x.Shared = x.Shared || l.PID != x.Events[0].PID
	if x.places != nil {
		x.places.put(id, l.Index, l.Addr)
	}
}

// reserve sizes the index from the part of the file read so far, to spare the copies of growing it.
func (x *indexer) reserve(read int64) {
	n := len(x.Codes)
	more := 256 + min(int(float64(n)*(1.1*float64(x.file.Size)/float64(read)-1)), 63*n)
	x.Codes = slices.Grow(x.Codes, more)
	x.loads = slices.Grow(x.loads, more)
	x.Events = slices.Grow(x.Events, more)
	x.indexes = slices.Grow(x.indexes, more)
}

// places finds the code that a move means, even where a writer repeats or omits indexes.
type places struct {
	byIndex, byAddr map[uint64]int32
	addr            map[int32]uint64
}

func (p *places) put(id int32, index, addr uint64) {
	p.byIndex[index], p.byAddr[addr], p.addr[id] = id, id, addr
}

func (x *indexer) addMove(time uint64, m jitdump.Move) {
	if id, found := x.findMoved(m.OldAddr, m.Index); found {
		x.move(id, time, m)
	}
}

// findMoved returns the code that now lies at an address.
func (x *indexer) findMoved(addr, index uint64) (id int32, found bool) {
	if x.places == nil { // most runtimes never move code
		x.places = &places{map[uint64]int32{}, map[uint64]int32{}, map[int32]uint64{}}
		for id, index := range x.indexes {
			x.places.put(int32(id), index, x.Codes[id].Addr)
		}
	}
	p := x.places
	if indexed, ok := p.byIndex[index]; ok && p.addr[indexed] == addr {
		return indexed, true
	}
	id, found = p.byAddr[addr]
	return id, found && p.addr[id] == addr
}

func (x *indexer) move(id int32, time uint64, m jitdump.Move) {
	x.places.put(id, x.indexes[id], m.NewAddr)
	x.Events = append(x.Events, Event{Time: time, Addr: m.NewAddr, From: m.OldAddr, Code: id, PID: m.PID, Action: Move})
}

// adoptLateTables serves writers that put a line table right after its load.
func (x *indexer) adoptLateTables() {
	x.shelve()
	for addr, offset := range x.lines {
		i := sort.Search(len(x.Codes), func(i int) bool { return x.loads[i].offset >= offset })
		if i > 0 && x.Codes[i-1].Addr == addr && x.loads[i-1].lines == 0 {
			x.loads[i-1].lines = offset
		}
	}
}
