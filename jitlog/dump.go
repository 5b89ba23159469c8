package jitlog

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/jitscope/jitscope/jitdump"
)

// Records are encoded here, in place, and not by a jitdump.Writer: the copies and
// checks that its general form needs would cost as much as the write itself.

const (
	magic = 0x4A695444
	// signature fills the header's pad. It marks a dump that several writers may append to.
	signature = 0x4A4C4F47

	headerSize = 40
	// Readers take a larger record for damage.
	maxRecordSize = 256 << 20
	// Linux cuts a write short just under 2 GiB.
	maxWriteSize = 1 << 30
)

var native = binary.NativeEndian

var machines = map[string]elf.Machine{
	"386": elf.EM_386, "amd64": elf.EM_X86_64, "arm": elf.EM_ARM, "arm64": elf.EM_AARCH64,
	"loong64": elf.EM_LOONGARCH, "ppc64": elf.EM_PPC64, "ppc64le": elf.EM_PPC64, "riscv64": elf.EM_RISCV, "s390x": elf.EM_S390,
}

// noTable is an .eh_frame_hdr without entries, which sends perf to the frame pointer.
var noTable = [tableHeaderSize]byte{1, pcRelative, unsigned32, dataRelative}

// A dumpFile encodes functions into a jitdump.
type dumpFile struct {
	*file
	pid  uint32
	last uint64 // the last code index given out
	time uint64 // of the records in buf
	buf  []byte
}

func openDump(path string) (*dumpFile, error) {
	d := &dumpFile{pid: uint32(os.Getpid())}
	var header []byte
	for _, v := range []uint32{magic, 1, headerSize, uint32(machines[runtime.GOARCH]), signature, d.pid} {
		header = native.AppendUint32(header, v)
	}
	header = native.AppendUint64(native.AppendUint64(header, monotonic()), 0)
	var err error
	if d.file, err = openFile(path, header); err != nil {
		return nil, err
	}
	// Writers share no memory, so each takes a range of indexes. Those open at the
	// same time differ in their descriptor, and a later one finds a longer file.
	if d.joinedAt > 0 {
		d.last = uint64(d.fd+1)<<40 + uint64(d.joinedAt)
	}
	return d, nil
}

func (d *dumpFile) log(funcs []Func, moved bool) error {
	d.buf, d.time = d.buf[:0], monotonic()
	if moved {
		if f := &funcs[0]; f.loaded.dump == d && f.loaded.size == len(f.Code) && len(f.Unwind) == 0 {
			return d.move(f)
		}
	}
	for i := range funcs {
		if err := d.add(&funcs[i], d.last+1+uint64(i)); err != nil {
			return err
		}
	}
	if _, err := d.Write(d.buf); err != nil {
		return err
	}
	for i := range funcs {
		d.last++
		funcs[i].loaded = placement{d, d.last, funcs[i].addr(), len(funcs[i].Code)}
	}
	return nil
}

func (d *dumpFile) move(f *Func) error {
	b := d.appendPIDs(d.begin(d.buf, jitdump.TypeMove))
	for _, v := range [...]uint64{f.addr(), f.loaded.addr, f.addr(), uint64(len(f.Code)), f.loaded.index} {
		b = native.AppendUint64(b, v)
	}
	d.buf = finish(b, 0)
	_, err := d.Write(d.buf)
	if err == nil {
		f.loaded.addr = f.addr()
	}
	return err
}

// add encodes a function. Its tables come first, since readers give them to the next load.
func (d *dumpFile) add(f *Func, index uint64) error {
	if len(f.Code) > maxRecordSize {
		return f.fault(fmt.Sprintf("it is larger than %d bytes", maxRecordSize))
	}
	b := d.appendLoad(d.appendUnwinding(d.appendLines(d.buf, f), f), f, index)
	if len(b)-len(d.buf) > maxRecordSize {
		return f.fault(fmt.Sprintf("with its tables it is larger than %d bytes", maxRecordSize))
	}
	if d.buf = b; len(b) > maxWriteSize {
		d.buf = nil
		return errors.New("the functions are too large for one call")
	}
	return nil
}

func (d *dumpFile) appendLines(b []byte, f *Func) []byte {
	if len(f.Lines) == 0 {
		return b
	}
	start, addr, count := len(b), f.addr(), len(f.Lines)
	b = append(native.AppendUint64(d.begin(b, jitdump.TypeDebugInfo), addr), make([]byte, 8)...)
	countAt := len(b) - 8
	first, last := &f.Lines[0], &f.Lines[len(f.Lines)-1]
	file := oneLine(f.File)
	fileOf := func(line *Line) string { return cmp.Or(oneLine(line.File), file) }
	// A table that starts late looks like one from a writer that adds 0x40 to its addresses.
	if first.Offset > 0 {
		b, count = appendEntry(b, addr, 0, fileOf(first)), count+1
	}
	for i := range f.Lines {
		line, name := &f.Lines[i], file
		if line.File != "" {
			name = oneLine(line.File)
		}
		b = appendEntry(b, addr+uint64(line.Offset), line.Line, name)
	}
	// perf gives no line to the code after the last entry.
	if last.Offset < len(f.Code) {
		b, count = appendEntry(b, addr+uint64(len(f.Code)), last.Line, fileOf(last)), count+1
	}
	native.PutUint64(b[countAt:], uint64(count))
	return finish(b, start)
}

func appendEntry(b []byte, addr uint64, line int, file string) []byte {
	b = native.AppendUint32(native.AppendUint32(native.AppendUint64(b, addr), uint32(line)), 0)
	return append(append(b, file...), 0)
}

func (d *dumpFile) appendUnwinding(b []byte, f *Func) []byte {
	start, table, mapped := len(b), f.Unwind, 0
	if len(table) == 0 {
		table = noTable[:]
	} else if f.Room >= -len(f.Code)&7+len(table) {
		// perf lays the table over what follows the code, and would hide a function there.
		mapped = len(table)
	}
	b = native.AppendUint64(d.begin(b, jitdump.TypeUnwindingInfo), uint64(len(table)))
	b = native.AppendUint64(native.AppendUint64(b, tableHeaderSize), uint64(mapped))
	return finish(append(b, table...), start)
}

func (d *dumpFile) appendLoad(b []byte, f *Func, index uint64) []byte {
	start, addr := len(b), f.addr()
	b = d.appendPIDs(d.begin(b, jitdump.TypeLoad))
	b = native.AppendUint64(native.AppendUint64(b, addr), addr)
	b = native.AppendUint64(native.AppendUint64(b, uint64(len(f.Code))), index)
	b = append(append(b, oneLine(f.Name)...), 0)
	return finish(append(b, f.Code...), start)
}

// appendPIDs gives the process as the thread too: no reader needs more, and asking costs a system call.
func (d *dumpFile) appendPIDs(b []byte) []byte {
	return native.AppendUint32(native.AppendUint32(b, d.pid), d.pid)
}

// begin starts a record, whose size finish fills in.
func (d *dumpFile) begin(b []byte, t jitdump.Type) []byte {
	return native.AppendUint64(native.AppendUint32(native.AppendUint32(b, uint32(t)), 0), d.time)
}

func finish(b []byte, start int) []byte {
	native.PutUint32(b[start+4:], uint32(len(b)-start))
	return b
}

// oneLine turns line breaks and NULs into spaces.
func oneLine(s string) string {
	var clean []byte
	for i := range len(s) {
		if c := s[i]; c <= '\r' && (c == 0 || c == '\n' || c == '\r') {
			if clean == nil {
				clean = []byte(s)
			}
			clean[i] = ' '
		}
	}
	if clean == nil {
		return s
	}
	return string(clean)
}
