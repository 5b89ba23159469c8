package check

import (
	"debug/elf"

	"github.com/jitscope/jitscope/internal/format/cfi"
	"github.com/jitscope/jitscope/internal/format/jitnote"
	"github.com/jitscope/jitscope/internal/stack/unwind"
	"github.com/jitscope/jitscope/jitdump"
)

var arches = map[elf.Machine]*unwind.Arch{elf.EM_X86_64: unwind.X8664, elf.EM_AARCH64: unwind.ARM64}

// arch returns nil if the dump's machine code cannot be followed.
func (c *dumpChecker) arch() *unwind.Arch {
	if c.header.BigEndian {
		return nil
	}
	return arches[elf.Machine(c.header.Machine)]
}

// checkPrologue compares a table with the code that it describes.
func (c *dumpChecker) checkPrologue(t *unwindTable, table *cfi.Table, l *load, code []byte) {
	arch := c.arch()
	if arch == nil {
		return
	}
	offset, found := arch.Disagreement(code, func(offset int) *unwind.Rule {
		var row cfi.Row
		if table.Find(l.addr+uint64(offset), &row) != nil {
			return nil
		}
		return arch.FromRow(&row)
	})
	if found {
		c.add(unwindDisagrees, t.offset,
			"the unwind table of %s does not describe the frame that its code has at offset %#x", l.name, offset)
	}
}

// checkRoom follows perf, which maps a table after its code and reads it from there.
func (c *dumpChecker) checkRoom(t *unwindTable, l *load) {
	if t != nil && t.MappedSize == 0 {
		c.add(unwindNoRoom, t.offset, "the unwind table of %s is not mapped: it needs %d free bytes after the code",
			l.name, -l.size&7+uint64(len(t.Data)))
	} else if t != nil {
		l.tableEnd = l.addr + (l.size+7)&^7 + t.MappedSize
	}
	if c.last == nil {
		return
	}
	// Only neighbours in the file are compared, since a dump need not say that older code was freed.
	for _, pair := range [][2]*load{{c.last, l}, {l, c.last}} {
		if low, high := pair[0], pair[1]; high.addr >= low.addr+low.size && high.addr < low.tableEnd {
			c.add(unwindNoRoom, l.offset, "%s lies where perf maps the unwind table of %s", high.name, low.name)
		}
	}
}

// checkFrameless looks at code without a table. A known runtime's user cannot change that code.
func (c *dumpChecker) checkFrameless(this *load, l jitdump.Load) {
	arch := c.arch()
	if arch == nil || c.writer.Mark != 0 && c.writer.Mark != jitnote.Mark || !arch.IsFrameless(l.Code) {
		return
	}
	if c.writer.Mark == jitnote.Mark || c.known.Parse(l.Name).Runtime == nil {
		c.add(noUnwindTable, this.offset, "%s sets no frame pointer, and has no unwind table", this.name)
	}
}
