package inspect

import (
	"errors"
	"io"

	"github.com/jitscope/jitscope/internal/format/jitnote"
	"github.com/jitscope/jitscope/jitdump"
	"github.com/jitscope/jitscope/perfmap"
)

// Dump lists a jitdump, and returns its first damage. If wait is not nil, the
// file is still growing: wait is called at its end, until it returns false or
// the file ends with a CLOSE record.
func (p *Printer) Dump(src io.ReaderAt, wait func() bool) (damage, err error) {
	more := func() bool { return wait != nil && p.Flush() == nil && wait() }
	r, err := jitdump.NewReader(src)
	for errors.Is(err, io.ErrUnexpectedEOF) && more() {
		r, err = jitdump.NewReader(src)
	}
	if err != nil {
		return nil, err
	}
	err = p.dumpHeader(r.Header())
	for closed := false; err == nil; {
		record, failure := r.Next()
		var bad *jitdump.DamageError
		switch cut := errors.Is(failure, io.ErrUnexpectedEOF); {
		case failure == nil:
			closed = record.Type == jitdump.TypeClose
			if big := r.Header().BigEndian; jitnote.Is(record, big) {
				failure = p.note(record, big)
			} else {
				failure = p.dumpRecord(record)
			}
			err = p.end()
		case errors.Is(failure, io.EOF):
			if closed || !more() {
				return damage, nil
			}
			continue
		case cut && more():
			continue
		case cut && wait != nil: // the writer is not done yet
			return damage, nil
		case errors.As(failure, &bad):
			p.begin(bad.Offset, "DAMAGE")
			p.int("size", bad.Size)
			p.fault(bad)
			err = p.end()
			if cut {
				return first(damage, failure), err
			}
		default:
			err = failure
		}
		damage = first(damage, failure)
	}
	return damage, err
}

func first(earlier, later error) error {
	if earlier != nil {
		return earlier
	}
	return later
}

func byteOrder(big bool) string {
	if big {
		return "big"
	}
	return "little"
}

func (p *Printer) dumpHeader(h jitdump.Header) error {
	p.begin(0, "HEADER")
	p.text("format", "jitdump")
	p.text("byte_order", byteOrder(h.BigEndian))
	p.uint("version", uint64(h.Version))
	p.uint("machine", uint64(h.Machine))
	p.uint("pid", uint64(h.PID))
	p.uint("time", h.Timestamp)
	p.hex("pad", uint64(h.Pad))
	p.hex("flags", h.Flags)
	return p.end()
}

// dumpRecord begins a record's line, and returns what is wrong with it.
func (p *Printer) dumpRecord(r *jitdump.Record) (err error) {
	p.begin(r.Offset, r.Type.String())
	p.int("size", r.Size())
	p.uint("time", r.Time)
	switch r.Type {
	case jitdump.TypeLoad:
		var l jitdump.Load
		l, err = r.Load()
		if err == nil {
			p.code(l.PID, l.TID, l.Index, l.VMA, l.Addr, uint64(len(l.Code)))
			p.text("name", l.Name)
		}
	case jitdump.TypeMove:
		var m jitdump.Move
		m, err = r.Move()
		if err == nil {
			p.code(m.PID, m.TID, m.Index, m.VMA, m.NewAddr, m.Size)
			p.hex("old_addr", m.OldAddr)
		}
	case jitdump.TypeUnwindingInfo:
		var u jitdump.UnwindingInfo
		u, err = r.UnwindingInfo()
		if err == nil {
			p.int("unwinding_size", int64(len(u.Data)))
			p.uint("header_size", u.HeaderSize)
			p.uint("mapped_size", u.MappedSize)
		}
	case jitdump.TypeDebugInfo:
		d, err := r.DebugInfo()
		p.hex("addr", d.Addr)
		p.fault(err)
		p.list("entries", len(d.Entries), func(i int) {
			e := &d.Entries[i]
			p.hex("addr", e.Addr)
			p.int("line", int64(e.Line))
			p.int("discriminator", int64(e.Discriminator))
			p.text("file", e.File)
		})
		return err
	}
	p.fault(err)
	return err
}

func (p *Printer) code(pid, tid uint32, index, vma, addr, size uint64) {
	p.uint("pid", uint64(pid))
	p.uint("tid", uint64(tid))
	p.uint("index", index)
	if p.json || vma != addr {
		p.hex("vma", vma)
	}
	p.hex("addr", addr)
	p.uint("code_size", size)
}

// Map lists a perf map, and returns its first bad line.
func (p *Printer) Map(src io.Reader) (damage, err error) {
	for r := perfmap.NewReader(src); err == nil; err = p.end() {
		entry, failure := r.Next()
		line, offset := r.Position()
		switch {
		case failure == nil:
			p.begin(offset, "ENTRY")
			p.int("line", int64(line))
			p.hex("addr", entry.Addr)
			p.uint("code_size", entry.Size)
			p.text("name", entry.Name)
		case errors.As(failure, new(*perfmap.SyntaxError)):
			p.begin(offset, "DAMAGE")
			p.fault(failure)
			damage = first(damage, failure)
		case errors.Is(failure, io.EOF):
			return damage, nil
		default:
			return damage, failure
		}
	}
	return damage, err
}
