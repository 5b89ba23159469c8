package walk

import (
	"cmp"
	"debug/elf"
	"strings"
	"sync"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/format/cfi"
	"github.com/jitscope/jitscope/internal/format/objfile"
)

// frameTables lists where a binary may have call frame information, cheapest first.
func frameTables(b *image.Binary, object *objfile.File) []func() *cfi.Table {
	return []func() *cfi.Table{
		sync.OnceValue(func() *cfi.Table { return ehFrame(object) }),
		sync.OnceValue(func() *cfi.Table { return debugFrame(object) }),
		sync.OnceValue(func() *cfi.Table { return debugFrame(b.DebugFile()) }),
	}
}

func ehFrame(object *objfile.File) *cfi.Table {
	var header, frames cfi.Section
	for _, p := range object.ELF.Progs {
		if p.Type == elf.PT_GNU_EH_FRAME {
			header.Addr = p.Vaddr
			header.Data, _ = object.Read(p.Off, p.Filesz) // it only saves time
		}
	}
	if s := object.ELF.Section(".eh_frame"); s != nil {
		frames.Addr = s.Addr
		frames.Data = objfile.EHFrame(object)
	} else if addr, ok := cfi.FramesAddr(header); ok {
		// Without section headers, all that is known of its end is that of its segment.
		for _, p := range object.ELF.Progs {
			if p.Type == elf.PT_LOAD && addr-p.Vaddr < p.Filesz {
				frames.Addr = addr
				frames.Data, _ = object.ReadAddr(addr, p.Vaddr+p.Filesz-addr)
			}
		}
	}
	return cfi.EHFrame(frames, header)
}

func debugFrame(object *objfile.File) *cfi.Table {
	if object == nil {
		return nil
	}
	s := cmp.Or(object.ELF.Section(".debug_frame"), object.ELF.Section(".zdebug_frame"))
	if s == nil {
		return nil
	}
	data, _ := object.SectionData(s) // if it is unreadable, the table is empty
	return cfi.DebugFrame(data)
}

// isFragment reports whether a symbol is the part of a function that the
// compiler moved away. It is entered by a jump, with the frame already built.
func isFragment(symbol string) bool { return strings.Contains(symbol, ".cold") }
