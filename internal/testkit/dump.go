package testkit

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"path/filepath"

	"github.com/jitscope/jitscope/internal/format/jitnote"
	"github.com/jitscope/jitscope/jitdump"
)

// Dump is a jitdump under construction.
type Dump struct {
	*jitdump.Writer
	Path string
	// Edit, if set, changes the file's bytes before they are saved.
	Edit func([]byte) []byte

	r     *Recording
	pid   uint32
	loads uint64
	file  bytes.Buffer
}

// Dump has a process map a new dump. A header without a PID gets the process's.
func (r *Recording) Dump(ms float64, pid int32, h jitdump.Header) *Dump {
	if h.PID == 0 {
		h.PID = uint32(pid)
	}
	if h.Machine == 0 {
		h.Machine = uint32(elf.EM_X86_64)
	}
	name := fmt.Sprintf("jit-%d.dump", h.PID)
	d := &Dump{Path: filepath.Join(r.Dir, name), r: r, pid: h.PID}
	d.Writer, r.dumps[name] = jitdump.NewWriter(&d.file, h), d
	r.Map(ms, pid, 0x7d00_0000_0000, 4096, d.Path, 0)
	return d
}

// Runtime starts process PID with a dump, at time 0.
func (r *Recording) Runtime() *Dump {
	r.Start(0, PID)
	return r.Dump(0, PID, jitdump.Header{})
}

// Load announces a function of size no-op bytes, and returns its index.
func (d *Dump) Load(ms float64, addr uint64, size int, name string) uint64 {
	return d.LoadCode(ms, addr, bytes.Repeat([]byte{0x90}, size), name)
}

// LoadCode announces a function, and returns its index.
func (d *Dump) LoadCode(ms float64, addr uint64, code []byte, name string) uint64 {
	d.loads++
	d.r.check(d.WriteLoad(At(ms), jitdump.Load{
		PID: d.pid, TID: d.pid, VMA: addr, Addr: addr, Index: d.loads, Name: name, Code: code,
	}))
	return d.loads
}

// Lines writes the line table of the function that is next loaded at addr.
func (d *Dump) Lines(ms float64, addr uint64, entries ...jitdump.DebugEntry) {
	d.r.check(d.WriteDebugInfo(At(ms), jitdump.DebugInfo{Addr: addr, Entries: entries}))
}

// Move moves the function with an index.
func (d *Dump) Move(ms float64, index, from, to, size uint64) {
	d.r.check(d.WriteMove(At(ms), jitdump.Move{
		PID: d.pid, TID: d.pid, VMA: to, OldAddr: from, NewAddr: to, Size: size, Index: index,
	}))
}

// Bytes returns the file so far.
func (d *Dump) Bytes() []byte {
	d.r.check(d.Flush())
	content := bytes.Clone(d.file.Bytes())
	if d.Edit != nil {
		return d.Edit(content)
	}
	return content
}

// Details gives a tier and inlined calls to the function that is next loaded at addr.
func (d *Dump) Details(ms float64, addr uint64, tier string, calls ...jitnote.Inline) {
	d.r.check(d.Flush())
	d.file.Write(jitnote.DetailsRecord(At(ms), addr, tier, calls))
}

// Note writes a note whose content is two numbers.
func (d *Dump) Note(ms float64, kind jitnote.Kind, addr, first, second uint64) {
	d.r.check(d.Flush())
	content := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, first), second)
	d.file.Write(jitnote.Record(At(ms), kind, addr, content))
}
