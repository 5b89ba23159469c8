package check

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/runtimes/all"
	v8 "github.com/jitscope/jitscope/internal/runtimes/v8"
	"github.com/jitscope/jitscope/jitdump"
)

const (
	f1, f2 = 0x10000, 0x20000
	size   = 0x100
)

var written = time.Unix(1_800_000_000, 0)

// A builder writes a dump, and notes the faults that it should have.
type builder struct {
	bytes.Buffer
	w     *jitdump.Writer
	time  uint64
	index uint64
	want  []string
}

func build(h jitdump.Header) *builder {
	b := &builder{time: 5e12}
	h.Machine, h.PID = 62, 7
	b.w = jitdump.NewWriter(&b.Buffer, h)
	b.done(nil)
	return b
}

func (b *builder) done(err error) {
	if err != nil || b.w.Flush() != nil {
		panic(err)
	}
}

// fault says that the next record has a fault.
func (b *builder) fault(code string) *builder { return b.faultAt(code, b.Len()) }

func (b *builder) faultAt(code string, offset int) *builder {
	b.want = append(b.want, fmt.Sprint(code, "@", offset))
	return b
}

func (b *builder) load(addr uint64) { b.loadCode(addr, "f", bytes.Repeat([]byte{0x90}, size)) }

func (b *builder) loadCode(addr uint64, name string, code []byte) {
	b.index++
	b.done(b.w.WriteLoad(b.time, jitdump.Load{
		PID: 7, TID: 7, VMA: addr, Addr: addr, Index: b.index, Name: name, Code: code,
	}))
}

func (b *builder) move(index, from, to, size uint64) {
	b.done(b.w.WriteMove(b.time, jitdump.Move{PID: 7, TID: 7, OldAddr: from, NewAddr: to, Size: size, Index: index}))
}

func (b *builder) lines(addr uint64, entries ...uint64) {
	info := jitdump.DebugInfo{Addr: addr}
	for _, at := range entries {
		info.Entries = append(info.Entries, jitdump.DebugEntry{Addr: at, Line: 1, File: "x"})
	}
	b.done(b.w.WriteDebugInfo(b.time, info))
}

// unwind writes a table for length bytes from start, which counts from the next load's address.
func (b *builder) unwind(start, length int, headerFirst bool) {
	le := binary.LittleEndian
	frames := []byte("\x14\x00\x00\x00\x00\x00\x00\x00\x01zR\x00\x01\x78\x10\x01\x1b\x0c\x07\x08\x90\x01\x00\x00" +
		"\x10\x00\x00\x00\x1c\x00\x00\x00")
	frames = append(le.AppendUint32(le.AppendUint32(frames, uint32(start-size-len(frames))), uint32(length)),
		make([]byte, 8)...)
	header := append([]byte{1, 0x1b, 3, 0x3b}, make([]byte, 16)...)
	data := slices.Concat(frames, header)
	if headerFirst {
		data = slices.Concat(header, frames)
	}
	b.done(b.w.WriteUnwindingInfo(b.time, jitdump.UnwindingInfo{Data: data, HeaderSize: 20, MappedSize: 72}))
}

// patch sets the byte at offset, which counts from the end if it is negative.
func (b *builder) patch(offset int, value byte) { b.Bytes()[(offset+b.Len())%b.Len()] = value }

// grow pads the record at offset, which is the last.
func (b *builder) grow(offset, padding int) {
	b.Write(make([]byte, padding))
	binary.LittleEndian.PutUint32(b.Bytes()[offset+4:], uint32(b.Len()-offset))
}

func faultsOf(t *testing.T, name string, content []byte) (faults []string) {
	t.Helper()
	f := locate.InMemory(name, content)
	f.ModTime = written
	r, err := File(f, all.Runtimes())
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range r.Faults {
		faults = append(faults, fmt.Sprint(f.Code, "@", f.Offset))
	}
	return faults
}

func sound(b *builder) {
	b.lines(f1, f1, f1+0x50, f1+size)
	b.unwind(0, size-3, false)
	b.load(f1)
	b.move(1, f1, f2, size)
	b.lines(f1, f1+8)
	b.load(f1)
	b.move(1, f2, f2+size, size)
	b.done(b.w.WriteClose(b.time))
}

var dumps = map[string]func(*builder){
	"sound":         sound,
	"magic":         func(b *builder) { b.faultAt("bad-header", 0).patch(0, 'X') },
	"version":       func(b *builder) { b.faultAt("bad-header", 4).patch(4, 2) },
	"header size":   func(b *builder) { b.faultAt("bad-header", 8).patch(8, 8) },
	"flags":         func(b *builder) { b.faultAt("bad-header", 32).patch(32, 2) },
	"machine":       func(b *builder) { b.faultAt("no-machine", 12).patch(12, 0) },
	"pid":           func(b *builder) { b.faultAt("other-pid", 20).patch(20, 8) },
	"empty":         func(b *builder) { b.faultAt("cut-off", 0).Reset() },
	"half a header": func(b *builder) { b.faultAt("cut-off", 0).Truncate(20) },
	"cut record":    func(b *builder) { b.lines(f1, f1); b.fault("cut-off").load(f1); b.Truncate(b.Len() - 1) },
	"junk": func(b *builder) {
		b.load(f1)
		b.fault("damaged").WriteString(strings.Repeat("junk", 9))
		b.load(f2)
	},
	"junk last":    func(b *builder) { b.load(f1); b.fault("damaged").WriteString(strings.Repeat("junk", 9)) },
	"zeros last":   func(b *builder) { b.load(f1); b.fault("zero-tail").Write(make([]byte, 4000)) },
	"short table":  func(b *builder) { b.fault("malformed").lines(f1, f1); b.patch(-1, 'x'); b.load(f1) },
	"unknown type": func(b *builder) { b.fault("unknown-record").done(b.w.WriteClose(b.time)); b.patch(-16, 9) },
	"after close":  func(b *builder) { b.done(b.w.WriteClose(b.time)); b.fault("after-close").load(f1); b.load(f2) },
	"fork": func(b *builder) {
		b.load(f1)
		again := bytes.Clone(b.Bytes()[40:])
		b.fault("damaged").load(f2 + size)
		b.Truncate(b.Len() - 100)
		b.fault("written-twice").Write(again)
		b.load(f2)
	},
	"real time": func(b *builder) {
		b.time = uint64(written.UnixNano())
		b.fault("wrong-clock").load(f1)
		b.load(f2)
	},
	"microseconds":   func(b *builder) { b.time = uint64(written.UnixMicro()); b.fault("wrong-clock").load(f1) },
	"long uptime":    func(b *builder) { b.time = 17e14; b.load(f1) },
	"no time":        func(b *builder) { b.time = 0; b.fault("wrong-clock").load(f1) },
	"counter":        func(b *builder) { b.faultAt("counter-clock", 32).patch(32, 1); b.time = 2e18; b.load(f1) },
	"backwards":      func(b *builder) { b.load(f1); b.time--; b.fault("time-goes-back").load(f2) },
	"index":          func(b *builder) { b.load(f1); b.index--; b.fault("repeated-index").load(f2) },
	"move":           func(b *builder) { b.load(f1); b.fault("unknown-move").move(9, f2, f1, size) },
	"move from":      func(b *builder) { b.load(f1); b.fault("unknown-move").move(1, f2, f1, size) },
	"move size":      func(b *builder) { b.load(f1); b.fault("move-mismatch").move(1, f1, f2, 1) },
	"padding":        func(b *builder) { b.fault("padded-load").load(f1); b.grow(40, 6) },
	"zero code":      func(b *builder) { b.fault("zero-code").loadCode(f1, "f", make([]byte, 8)) },
	"no code":        func(b *builder) { b.fault("empty-code").loadCode(f1, "f", nil) },
	"no name":        func(b *builder) { b.fault("no-name").loadCode(f1, "", []byte{1}) },
	"no address":     func(b *builder) { b.fault("bad-address").load(0) },
	"late lines":     func(b *builder) { b.load(f1); b.fault("lines-after-load").lines(f1, f1); b.load(f2) },
	"late and last":  func(b *builder) { b.load(f1); b.fault("lines-after-load").lines(f1, f1) },
	"reused address": func(b *builder) { b.load(f1); b.lines(f1, f1); b.load(f1) },
	"batched lines":  func(b *builder) { b.fault("lines-without-load").lines(f2, f2); b.lines(f1, f1); b.load(f1) },
	"offsets":        func(b *builder) { b.fault("lines-miss-code").lines(f1, 0, 8); b.load(f1) },
	"far lines":      func(b *builder) { b.fault("lines-miss-code").lines(f1, f2, f2+8); b.load(f1) },
	"one line out":   func(b *builder) { b.fault("lines-outside-code").lines(f1, f1, f1+size+1); b.load(f1) },
	"bias":           func(b *builder) { b.fault("line-bias").lines(f1, f1+0x40, f1+size+0x30); b.load(f1) },
	"marker": func(b *builder) {
		b.fault("file-name-marker").lines(f1, f1, f1+1)
		b.patch(-2, 0xff)
		b.load(f1)
	},
	"garbled": func(b *builder) {
		binary.LittleEndian.PutUint32(b.Bytes()[16:], v8.Runtime.Dumps.Mark)
		b.fault("garbled-file-name").lines(f1, f1+0x40)
		b.patch(-2, 0x84)
		b.load(f1)
	},
	"garbled into entries": func(b *builder) {
		binary.LittleEndian.PutUint32(b.Bytes()[16:], v8.Runtime.Dumps.Mark)
		b.fault("garbled-file-name").lines(f1, f1+0x40, 0xc056339a9f000000)
		b.load(f1)
	},
	"unwind elsewhere": func(b *builder) { b.fault("unwind-misses-code").unwind(0x4000, size, false); b.load(f1) },
	"unwind shifted":   func(b *builder) { b.fault("unwind-misses-code").unwind(-8, size, false); b.load(f1) },
	"unwind short":     func(b *builder) { b.fault("unwind-short").unwind(0, size/2, false); b.load(f1) },
	"unwind order":     func(b *builder) { b.fault("unwind-header-first").unwind(0, size, true); b.load(f1) },
	"unwind late":      func(b *builder) { b.load(f1); b.fault("unwind-without-load").unwind(0, size, false) },
}

func TestDumps(t *testing.T) {
	for name, write := range dumps {
		b := build(jitdump.Header{})
		write(b)
		if got := faultsOf(t, "jit-7.dump", b.Bytes()); !slices.Equal(got, b.want) {
			t.Errorf("%s: got %v, want %v", name, got, b.want)
		}
	}
	b := build(jitdump.Header{BigEndian: true})
	sound(b)
	if got := faultsOf(t, "big", b.Bytes()); got != nil {
		t.Errorf("big-endian: %v", got)
	}
}

func TestMaps(t *testing.T) {
	for text, want := range map[string]string{
		"": "", "10 10 one\n0x20 0x10 two words\n\n10 10 one\n": "",
		"10 10 one\noops\n20 two\n30 10\n": "bad-line@10 bad-line@15 bad-line@22",
		"10 10 one\n20 10 two":             "no-final-newline@10",
		"\uFEFF10 10 one\r\n20 10 two\r\n": "windows-text@0 windows-text@12",
		"10 0 one\n20 10 f\n":              "empty-code@0 short-name@9",
		"10 10 one\n8 9 two\n":             "overlap@10",
	} {
		if got := strings.Join(faultsOf(t, "perf-7.map", []byte(text)), " "); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzFile(f *testing.F) {
	for _, write := range dumps {
		b := build(jitdump.Header{})
		write(b)
		f.Add(b.Bytes())
	}
	f.Add([]byte("10 10 one\r\n8 9 two"))
	f.Fuzz(func(t *testing.T, content []byte) {
		r, _ := File(locate.InMemory("file", content), all.Runtimes())
		for _, fault := range r.Faults {
			if fault.Offset < 0 || fault.Offset > int64(len(content)) {
				t.Fatalf("%+v is outside the file", fault)
			}
		}
		if err := r.Write(io.Discard, 0); err != nil {
			t.Fatal(err)
		}
	})
}
