package inspect

import (
	"github.com/jitscope/jitscope/internal/format/jitnote"
	"github.com/jitscope/jitscope/jitdump"
)

// note begins the line of one of jitlog's notes, and returns what is wrong with it.
func (p *Printer) note(r *jitdump.Record, bigEndian bool) error {
	n, err := jitnote.Read(r, bigEndian)
	p.begin(r.Offset, n.Kind.String())
	p.int("size", r.Size())
	p.uint("time", r.Time)
	p.hex("addr", n.Addr)
	p.fault(err)
	switch {
	case err != nil:
	case n.Kind == jitnote.Moved:
		p.hex("old_addr", n.OldAddr)
		p.uint("old_index", n.Index)
	case n.Kind == jitnote.Unload:
		p.uint("pid", uint64(n.PID))
		p.uint("code_size", n.Size)
	case n.Kind == jitnote.Details:
		var calls []jitnote.Inline
		calls, err = n.Inlined()
		p.text("tier", n.Tier)
		p.fault(err)
		p.list("inlined", len(calls), func(i int) {
			in := &calls[i]
			p.uint("start", uint64(in.Start))
			p.uint("end", uint64(in.End))
			p.text("name", in.Name)
			p.int("call_line", int64(in.CallLine))
			p.text("call_file", in.CallFile)
		})
	}
	return err
}
