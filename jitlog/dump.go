package jitlog

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"os"
	"runtime"
	"strings"

	"github.com/jitscope/jitscope/jitdump"
)

// Records are encoded here, in place, and not by a jitdump.Writer: the copies and
// checks that its general form needs would cost as much as the write itself.

const (
	magic = 0x4A695444
	// signature fills the header's pad. It marks a dump that several writers may append to.
	signature = 0x4A4C4F47

	// The sizes of the header, of each record's fixed part, and of a line entry's.
	headerSize    = 40
	loadSize      = 56
	moveSize      = 64
	linesSize     = 32
	unwindingSize = 40
	entrySize     = 16

	// Readers take a larger record for damage.
	maxRecordSize = 256 << 20
	// Linux cuts a write short just under 2 GiB.
	maxWriteSize = 1 << 30
)

var native = binary.NativeEndian

var machines = map[string]elf.Machine{
	"386": elf.EM_386, "amd64": elf.EM_X86_64, "arm": elf.EM_ARM, "arm64": elf.EM_AARCH64,
	"loong64": elf.EM_LOONGARCH, "ppc64": elf.EM_PPC64, "ppc64le": elf.EM_PPC64, "riscv64": elf.EM_RISCV,
	"s390x": elf.EM_S390,
}

// noTable is an .eh_frame_hdr without entries, which sends perf to the frame pointer.
var noTable = [tableHeaderSize]byte{1, pcRelative, unsigned32, dataRelative}

// A dumpFile encodes functions into a jitdump.
type dumpFile struct {
	*file
	ids  uint64 // the pid, as process and as thread: no reader needs more, and asking is a system call
	last uint64 // the last code index given out
	time uint64 // of the records in buf
	buf  []byte

	// Every line entry repeats its file's name, so the current one is kept in blocks, padded with NULs.
	source string
	blocks []block
}

// A block is small enough to be copied without a call.
type block [blockSize]byte

const blockSize = 32

// askedFlag is set in the header's time if $JITLOG asked for the dump. jitscope record
// sets that variable, and must remove no dump that the program chose to write.
const askedFlag = 1

func openDump(path string, asked bool) (*dumpFile, error) {
	pid := uint32(os.Getpid())
	d := &dumpFile{ids: uint64(pid)<<32 | uint64(pid), blocks: make([]block, 1)}
	var header []byte
	for _, v := range []uint32{magic, 1, headerSize, uint32(machines[runtime.GOARCH]), signature, pid} {
		header = native.AppendUint32(header, v)
	}
	opened := (monotonic() - askedFlag) &^ askedFlag // With the flag, it is still no later than now.
	if asked {
		opened |= askedFlag
	}
	header = native.AppendUint64(native.AppendUint64(header, opened), 0)
	var err error
	d.file, err = openFile(path, header)
	if err != nil {
		return nil, err
	}
	// Writers share no memory, so each takes a range of indexes. Those open at the
	// same time differ in their descriptor, and a later one finds a longer file.
	if d.joinedAt > 0 {
		d.last = uint64(d.fd+1)<<40 + uint64(d.joinedAt)
	}
	return d, nil
}

// begin prepares a write of size bytes at most.
func (d *dumpFile) begin(size int) {
	if len(d.buf) < size+blockSize {
		d.buf = make([]byte, size+size/2+blockSize)
	}
	d.time = monotonic()
}

// log writes the functions, whose records take size bytes at most.
func (d *dumpFile) log(funcs []Func, size int, moved bool) error {
	d.begin(size)
	moved = moved && funcs[0].loaded.dump == d && funcs[0].loaded.size == len(funcs[0].Code)
	if moved && len(funcs[0].Unwind) == 0 {
		return d.move(&funcs[0])
	}
	n := 0
	for i := range funcs {
		// The tables come first, since readers give them to the next load.
		f := &funcs[i]
		if moved && f.loaded.table == len(f.Unwind) {
			n += d.putNumbers(d.buf[n:], movedNote, f.addr(), f.loaded.addr, f.loaded.index)
		} else {
			n += d.putDetails(d.buf[n:], f)
		}
		n += d.putLines(d.buf[n:], f)
		n += d.putUnwinding(d.buf[n:], f)
		n += d.putLoad(d.buf[n:], f, d.last+1+uint64(i))
	}
	if _, err := d.Write(d.buf[:n]); err != nil {
		return err
	}
	for i := range funcs {
		d.last++
		funcs[i].loaded = placement{d, d.last, funcs[i].addr(), len(funcs[i].Code), len(funcs[i].Unwind)}
	}
	return nil
}

func (d *dumpFile) move(f *Func) error {
	b := d.buf[:moveSize]
	d.putPrefix(b, jitdump.TypeMove, moveSize)
	for i, v := range [...]uint64{d.ids, f.addr(), f.loaded.addr, f.addr(), uint64(len(f.Code)), f.loaded.index} {
		native.PutUint64(b[16+8*i:], v)
	}
	_, err := d.Write(b)
	if err == nil {
		f.loaded.addr = f.addr()
	}
	return err
}

// Each of these encodes a record at the start of b, and returns its size.

func (d *dumpFile) putLines(b []byte, f *Func) int {
	if len(f.Lines) == 0 {
		return 0
	}
	n, addr, count := linesSize, f.addr(), len(f.Lines)
	// A table that starts late looks like one from a writer that adds 0x40 to its addresses.
	if first := &f.Lines[0]; first.Offset > 0 {
		d.setFile(cmp.Or(first.File, f.File))
		n, count = n+d.putEntries(b[n:], addr, []Line{{}}), count+1
	}
	for rest := f.Lines; len(rest) > 0; {
		run := 1
		for run < len(rest) && len(rest[run].File)|len(rest[0].File) == 0 {
			run++
		}
		d.setFile(cmp.Or(rest[0].File, f.File))
		n, rest = n+d.putEntries(b[n:], addr, rest[:run]), rest[run:]
	}
	// perf gives no line to the code after the last entry.
	if last := &f.Lines[len(f.Lines)-1]; last.Offset < len(f.Code) {
		n, count = n+d.putEntries(b[n:], addr, []Line{{Offset: len(f.Code), Line: last.Line}}), count+1
	}
	d.putPrefix(b, jitdump.TypeDebugInfo, n)
	native.PutUint64(b[16:], addr)
	native.PutUint64(b[24:], uint64(count))
	return n
}

// putEntries encodes lines of the file that setFile chose. It may write a block past their end.
func (d *dumpFile) putEntries(b []byte, addr uint64, lines []Line) (n int) {
	first, more, size := d.blocks[0], d.blocks[1:], entrySize+len(d.source)+1
	for i := range lines {
		entry := (*[entrySize + blockSize]byte)(b[n:])
		native.PutUint64(entry[:], addr+uint64(lines[i].Offset))
		native.PutUint32(entry[8:], uint32(lines[i].Line))
		native.PutUint32(entry[12:], 0)
		*(*block)(entry[entrySize:]) = first
		for j, next := range more {
			*(*block)(b[n+len(entry)+j*blockSize:]) = next
		}
		n += size
	}
	return n
}

func (d *dumpFile) setFile(name string) {
	if name == d.source {
		return
	}
	d.source, d.blocks = name, d.blocks[:0]
	for i, clean := 0, oneLine(name); i <= len(clean); i += blockSize {
		d.blocks = append(d.blocks, block{})
		copy(d.blocks[len(d.blocks)-1][:], clean[i:])
	}
}

func (d *dumpFile) putUnwinding(b []byte, f *Func) int {
	table, mapped, fixed := f.Unwind, 0, (*[unwindingSize]byte)(b)
	if len(table) == 0 {
		table = noTable[:]
	} else if f.Room >= -len(f.Code)&7+len(table) {
		// perf lays the table over what follows the code, and would hide a function there.
		mapped = len(table)
	}
	native.PutUint64(fixed[16:], uint64(len(table)))
	native.PutUint64(fixed[24:], tableHeaderSize)
	native.PutUint64(fixed[32:], uint64(mapped))
	return d.putPrefix(b, jitdump.TypeUnwindingInfo, unwindingSize+copy(b[unwindingSize:], table))
}

func (d *dumpFile) putLoad(b []byte, f *Func, index uint64) int {
	addr, fixed := f.addr(), (*[loadSize]byte)(b)
	native.PutUint64(fixed[16:], d.ids)
	native.PutUint64(fixed[24:], addr)
	native.PutUint64(fixed[32:], addr)
	native.PutUint64(fixed[40:], uint64(len(f.Code)))
	native.PutUint64(fixed[48:], index)
	n := loadSize + copy(b[loadSize:], oneLine(f.Name))
	b[n] = 0
	return d.putPrefix(b, jitdump.TypeLoad, n+1+copy(b[n+1:], f.Code))
}

func (d *dumpFile) putPrefix(b []byte, t jitdump.Type, size int) int {
	fixed := (*[16]byte)(b)
	native.PutUint32(fixed[:], uint32(t))
	native.PutUint32(fixed[4:], uint32(size))
	native.PutUint64(fixed[8:], d.time)
	return size
}

var toSpaces = strings.NewReplacer("\x00", " ", "\n", " ", "\r", " ")

// oneLine turns line breaks and NULs into spaces.
func oneLine(s string) string {
	const ones = 0x0101010101010101
	if len(s) < 8 {
		return toSpaces.Replace(s)
	}
	// Test eight bytes at a time for one that is at most '\r'.
	for i := 0; i < len(s); i += 8 {
		if x := native.Uint64([]byte(s[min(i, len(s)-8):][:8])); (x-ones*('\r'+1))&^x&(ones*0x80) != 0 {
			return toSpaces.Replace(s)
		}
	}
	return s
}
