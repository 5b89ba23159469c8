package jitlog

import (
	"cmp"
	"fmt"
	"math"

	"github.com/jitscope/jitscope/jitdump"
)

// A note says what the jitdump format has no field for. It is a line table without entries, with
// more bytes after it: other readers skip that in silence, where perf would warn of each unknown record.
// docs/writing-a-jit.md has the layout.

// The kinds of note.
const (
	detailsNote = 1 + iota
	movedNote
	unloadNote
)

const (
	// noteSize is the size of a note with two numbers, and a bound on the fixed part of the other.
	noteSize = linesSize + 8 + 16
	// inlineSize counts an Inline's numbers, and the NULs after its two texts.
	inlineSize = 14
)

// measureNote checks f's inlined calls, and returns a bound on the size of its note.
func (f *Func) measureNote() (int64, error) {
	size := noteSize + int64(len(f.Tier))
	for i := range f.Inlined {
		in := &f.Inlined[i]
		if in.Name == "" || in.Start < 0 || in.Start > in.End || in.End > len(f.Code) ||
			uint(in.CallLine) > math.MaxInt32 {
			return 0, f.fault(fmt.Sprintf("Inlined[%d] has no name, is outside the code, or has an impossible line", i))
		}
		size += inlineSize + int64(len(in.Name)) + int64(len(cmp.Or(in.CallFile, f.File)))
	}
	return size, nil
}

// beginNote starts a note in b's storage.
func beginNote(b []byte, kind uint32, addr uint64) []byte {
	b = native.AppendUint64(native.AppendUint64(b[:16], addr), 0)
	return native.AppendUint32(native.AppendUint32(b, signature), kind)
}

func appendText(b []byte, s string) []byte { return append(append(b, oneLine(s)...), 0) }

func (d *dumpFile) putDetails(b []byte, f *Func) int {
	if f.Tier == "" && len(f.Inlined) == 0 {
		return 0
	}
	b = appendText(beginNote(b, detailsNote, f.addr()), f.Tier)
	b = native.AppendUint32(b, uint32(len(f.Inlined)))
	for i := range f.Inlined {
		in := &f.Inlined[i]
		for _, v := range [...]int{in.Start, in.End, in.CallLine} {
			b = native.AppendUint32(b, uint32(v))
		}
		b = appendText(appendText(b, in.Name), cmp.Or(in.CallFile, f.File))
	}
	return d.putPrefix(b, jitdump.TypeDebugInfo, len(b))
}

func (d *dumpFile) putNumbers(b []byte, kind uint32, addr, first, second uint64) int {
	b = native.AppendUint64(native.AppendUint64(beginNote(b, kind, addr), first), second)
	return d.putPrefix(b, jitdump.TypeDebugInfo, len(b))
}

func (d *dumpFile) unload(f *Func) error {
	d.begin(noteSize)
	n := d.putNumbers(d.buf, unloadNote, f.addr(), uint64(len(f.Code)), d.ids>>32)
	_, err := d.Write(d.buf[:n])
	if err == nil {
		f.loaded = placement{}
	}
	return err
}
