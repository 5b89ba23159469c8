package check

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/binread"
	"github.com/jitscope/jitscope/internal/format/jitnote"
	"github.com/jitscope/jitscope/internal/runtimes"
	"github.com/jitscope/jitscope/jitdump"
)

const (
	headerSize = 40
	loadSize   = 40 // of a load's fixed fields
)

// A dumpChecker reads a dump as perf does: each load takes the tables that wait for one.
type dumpChecker struct {
	*Result
	file   *locate.File
	header jitdump.Header
	known  runtimes.List
	// writer is zero unless the header tells the runtime.
	writer                     runtimes.Dumps
	garbledFile, damagedByFork *Kind
	clock                      clock
	tables                     tables
	loads                      map[loadKey]*load
	last                       *load
	closed                     int64 // the offset of a CLOSE that nothing has followed yet
	// damage is the index in Faults of damage that no load has followed yet, or -1.
	damage int
	// repeating is set within a run of records that were written before.
	repeating bool
}

type loadKey struct {
	pid   uint32
	index uint64
}

type load struct {
	offset           int64
	time, addr, size uint64
	now              uint64 // its address after moves
	tableEnd         uint64 // of the unwind table that perf maps after it, or 0
	name             string
	hasLines         bool
}

func checkDump(r *Result, f *locate.File, known runtimes.List) error {
	reader, err := jitdump.NewReader(f)
	switch {
	case errors.Is(err, jitdump.ErrNotJitdump):
		r.add(badHeader, 0, "the file does not start with the magic number of a jitdump")
		return nil
	case errors.Is(err, io.ErrUnexpectedEOF):
		r.add(cutOff, 0, "the header is cut off after %d of its %d bytes", f.Size, headerSize)
		return nil
	case err != nil:
		return err
	}
	source, err := jitcode.ReadDump(f, known.Dialect)
	if err != nil {
		return err
	}
	c := &dumpChecker{Result: r, file: f, header: reader.Header(), loads: map[loadKey]*load{}, damage: -1}
	if writer := known.OfDump(c.header.Pad); writer != nil {
		c.writer = writer.Dumps
	}
	c.known, c.garbledFile, c.damagedByFork = known, garbledFile(c.writer.GarbledNames), damagedByFork(known)
	c.tables.bias = source.LineBias()
	c.checkHeader()
	for {
		record, err := reader.Next()
		var damage *jitdump.DamageError
		switch {
		case err == nil:
			c.checkRecord(record)
			continue
		case errors.As(err, &damage):
			c.checkDamage(damage)
			if !errors.Is(err, io.ErrUnexpectedEOF) {
				continue
			}
		case !errors.Is(err, io.EOF):
			return err
		}
		c.finishTables()
		c.finishClock()
		return nil
	}
}

var dumpName = regexp.MustCompile(`^jit-(\d+)\.dump$`)

func (c *dumpChecker) checkHeader() {
	h := &c.header
	if h.Version > 1 {
		c.add(badHeader, 4, "the version is %d", h.Version)
	}
	if b := c.read(8, 4); len(b) == 4 {
		if size := binread.Order(h.BigEndian).U32(b); size < headerSize || int64(size) > min(c.file.Size, 4096) {
			c.add(badHeader, 8, "the header gives its size as %d", size)
		}
	}
	if h.Machine == 0 {
		c.add(noMachine, 12, "the header names no processor")
	}
	if m := dumpName.FindStringSubmatch(filepath.Base(c.Path)); m != nil &&
		m[1] != strconv.FormatUint(uint64(h.PID), 10) {
		c.add(otherPID, 20, "the header has pid %d, and the file's name has %s", h.PID, m[1])
	}
	if h.Flags&^jitdump.FlagCounterTime != 0 {
		c.add(badHeader, 32, "the flags are %#x", h.Flags)
	}
}

func (c *dumpChecker) read(offset, size int64) []byte {
	b := make([]byte, size)
	n, _ := c.file.ReadAt(b, offset) // the Reader reports a failure
	return b[:n]
}

func (c *dumpChecker) checkDamage(d *jitdump.DamageError) {
	c.tables.forget() // their load may be what was lost
	c.last = nil
	switch {
	case !errors.Is(d, io.ErrUnexpectedEOF):
		c.damage = len(c.Faults)
		c.add(damaged, d.Offset, "%d damaged bytes hold no sound record", d.Size)
	case d.Size >= 16 && c.allZero(d.Offset, d.Size):
		c.add(zeroTail, d.Offset, "the file ends with %d zero bytes", d.Size)
	default:
		c.checkTail(d)
	}
}

func (c *dumpChecker) allZero(offset, size int64) bool {
	const step = 64 << 10
	for end := offset + size; offset < end; offset += step {
		if !isZero(c.read(offset, min(step, end-offset))) {
			return false
		}
	}
	return true
}

func isZero(b []byte) bool { return len(bytes.TrimLeft(b, "\x00")) == 0 }

// checkTail tells a record that ends too soon from one that makes no sense.
func (c *dumpChecker) checkTail(d *jitdump.DamageError) {
	head := c.read(d.Offset, 128)
	if len(head) < 8 {
		c.add(cutOff, d.Offset, "the last record is cut off after %d bytes", d.Size)
		return
	}
	order, kind := binread.Order(c.header.BigEndian), cutOff
	t, size := jitdump.Type(order.U32(head)), int64(order.U32(head[4:]))
	for _, r := range c.known {
		if halt := r.Dumps.Halt; halt != nil && bytes.Contains(head, []byte(halt.Sign)) {
			kind = cutOffBy(halt)
		}
	}
	if t <= jitdump.TypeUnwindingInfo && size > d.Size {
		c.add(kind, d.Offset, "the last record, a %v, is cut off after %d of its %d bytes", t, d.Size, size)
	} else {
		c.add(damaged, d.Offset, "the last %d bytes are damaged: their record type would be %v, and their size %d",
			d.Size, t, size)
	}
}

func (c *dumpChecker) checkRecord(r *jitdump.Record) {
	if c.closed != 0 {
		c.add(afterClose, r.Offset, "records follow the CLOSE at byte %d", c.closed)
		c.closed = 0
	}
	var err error
	switch r.Type {
	case jitdump.TypeLoad:
		err = c.checkLoad(r)
	case jitdump.TypeMove:
		err = c.checkMove(r)
	case jitdump.TypeDebugInfo:
		if jitnote.Is(r, c.header.BigEndian) {
			c.addNote(r)
		} else {
			err = c.addLines(r)
		}
	case jitdump.TypeUnwindingInfo:
		err = c.addUnwind(r)
	case jitdump.TypeClose:
		c.closed = r.Offset
	default:
		c.add(unknownRecord, r.Offset, "a record has the unknown type %d", uint32(r.Type))
	}
	if err != nil {
		c.add(malformed, r.Offset, "the %v", err)
	}
}

func (c *dumpChecker) checkLoad(r *jitdump.Record) error {
	l, err := r.Load()
	if err != nil {
		c.tables.forget()
		return err
	}
	key := loadKey{l.PID, l.Index}
	earlier, this := c.loads[key], &load{
		offset: r.Offset, time: r.Time, addr: l.Addr, size: uint64(len(l.Code)), now: l.Addr, name: quote(l.Name),
	}
	if earlier != nil && earlier.time == this.time && earlier.addr == this.addr && earlier.name == this.name {
		c.noteRepeat(earlier, this)
		return nil
	}
	c.Functions++
	if earlier != nil {
		c.add(repeatedIndex, r.Offset, "%s repeats the code index %d of %s at byte %d", this.name, l.Index,
			earlier.name, earlier.offset)
	}
	c.checkCode(r, l, this)
	c.checkTime(r, l.PID, l.TID)
	c.attachNote(this, l.PID)
	c.attachTables(this, l)
	c.loads[key], c.last, c.damage, c.repeating = this, this, -1, false
	return nil
}

func (c *dumpChecker) checkCode(r *jitdump.Record, l jitdump.Load, this *load) {
	switch {
	case this.size == 0:
		c.add(emptyCode, r.Offset, "%s has no code", this.name)
	case l.Addr == 0 || l.Addr+this.size < l.Addr:
		c.add(badAddress, r.Offset, "%s has the impossible address %#x", this.name, l.Addr)
	case isZero(l.Code):
		c.add(zeroCode, r.Offset, "the %d code bytes of %s are all zero", this.size, this.name)
	}
	if l.Name == "" {
		c.add(noName, r.Offset, "the code at %#x has an empty name", l.Addr)
	}
	if padding := len(r.Body) - loadSize - len(l.Name) - 1 - len(l.Code); padding > 0 && this.size > 0 {
		c.add(paddedLoad, r.Offset, "the load of %s has %d bytes of padding", this.name, padding)
	}
}

// noteRepeat reports a run of records that are in the file already. It explains the damage before it.
func (c *dumpChecker) noteRepeat(earlier, this *load) {
	if c.damage >= 0 {
		f := &c.Faults[c.damage]
		f.Kind = c.damagedByFork
		f.Message += ", and earlier records follow again, as when a child flushes its parent's buffer after a fork"
	}
	if !c.repeating {
		c.repeating = true
		c.add(writtenTwice, this.offset, "the records from %s on were written before, at byte %d",
			this.name, earlier.offset)
	}
	c.tables.forget()
	c.last, c.damage = nil, -1
}

func (c *dumpChecker) checkMove(r *jitdump.Record) error {
	m, err := r.Move()
	if err != nil {
		return err
	}
	c.checkTime(r, m.PID, m.TID)
	l := c.loads[loadKey{m.PID, m.Index}]
	switch {
	case l == nil:
		c.add(unknownMove, r.Offset,
			"a move from %#x to %#x is of unknown code: no earlier load of pid %d has index %d", m.OldAddr,
			m.NewAddr, m.PID, m.Index)
		return nil
	case l.now != m.OldAddr:
		c.add(unknownMove, r.Offset, "a move from %#x has the index of %s, which is at %#x", m.OldAddr, l.name, l.now)
	case l.size != m.Size:
		c.add(moveMismatch, r.Offset, "the move of %s gives its size as %d, and its load as %d", l.name, m.Size, l.size)
	}
	l.now = m.NewAddr
	if c.last == l {
		c.last = nil
	}
	return nil
}
