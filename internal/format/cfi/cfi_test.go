package cfi_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/format/cfi"
)

const (
	start, size = 0x1000, 0x20000
	framesAddr  = 0x90000
)

var le = binary.LittleEndian

func entry(parts ...[]byte) []byte {
	body := slices.Concat(parts...)
	return append(le.AppendUint32(nil, uint32(len(body))), body...)
}

// ehFrame describes one x86-64 function with the given instructions.
func ehFrame(addr uint64, program string) []byte {
	cie := entry([]byte("\x00\x00\x00\x00\x01zPLR\x00\x01\x78\x10\x07\x9b\x01\x02\x03\x04\x1b\x1b\x0c\x07\x08\x90\x01"))
	head := le.AppendUint32(nil, uint32(len(cie)+4))
	head = le.AppendUint32(le.AppendUint32(head, uint32(start-addr-uint64(len(cie)+8))), size)
	return slices.Concat(cie, entry(head, []byte("\x04LSDA"+program)), make([]byte, 4))
}

func table(program string) *cfi.Table {
	return cfi.EHFrame(cfi.Section{Data: ehFrame(framesAddr, program), Addr: framesAddr}, cfi.Section{})
}

func spell(row *cfi.Row) string {
	rule := func(r cfi.Rule) string {
		return [...]string{
			cfi.Undefined: "undefined", cfi.AtOffset: fmt.Sprintf("[%d]", r.Offset), cfi.IsOffset: fmt.Sprint(r.Offset),
			cfi.InRegister: fmt.Sprintf("r%d%+d", r.Reg, r.Offset), cfi.AtExpression: fmt.Sprintf("[{%x}]", r.Expr),
			cfi.IsExpression: fmt.Sprintf("{%x}", r.Expr),
		}[r.Kind]
	}
	parts := []string{rule(row.CFA)}
	for reg, r := range row.Regs {
		if r.Kind != cfi.Unchanged {
			parts = append(parts, fmt.Sprintf("%d=%s", reg, rule(r)))
		}
	}
	return strings.Join(parts, " ")
}

var programs = []struct {
	name, program string
	offset        uint64
	want          string
}{
	{"before an advance", "\x41\x0e\x10\x86\x02", 0, "r7+8 16=[-8]"},
	{"at an advance", "\x41\x0e\x10\x86\x02", 1, "r7+16 6=[-16] 16=[-8]"},
	{"long advances", "\x02\x10\x03\x00\x01\x04\x00\x00\x01\x00\x0e\x20\x41\x0e\x28", 0x10110, "r7+32 16=[-8]"},
	{"a remembered state has the CFA", "\x0e\x20\x0a\x41\x0e\x08\x83\x02\x41\x0b", 2, "r7+32 16=[-8]"},
	{"restore goes back to the CIE", "\x90\x03\x83\x02\xd0\x06\x03", 0, "r7+8 16=[-8]"},
	{"signed operands", "\x12\x06\x7e\x11\x03\x7f\x15\x0c\x7e\x2f\x0d\x01", 0, "r6+16 3=[8] 12=16 13=[8] 16=[-8]"},
	{
		"other registers", "\x09\x10\x05\x07\x03\x14\x07\x01\x05\x0c\x02\x08\x0c\x13\x7c", 0,
		"r7+32 3=undefined 7=-8 16=r5+0",
	},
	{"expressions", "\x0f\x02\x76\x78\x10\x06\x01\x30\x16\x03\x01\x31", 0, "{7678} 3={31} 6=[{30}] 16=[-8]"},
	{"a register after an expression", "\x0e\x30\x0f\x01\x30\x0d\x07", 0, "r7+48 16=[-8]"},
	{
		"vector registers, signing and argument sizes are skipped",
		"\x05\x48\x02\x2d\x2e\x10\x0e\x18", 0, "r7+24 16=[-8]",
	},
	{"damage after the row", "\x41\x3f", 0, "r7+8 16=[-8]"},
	{"an unknown instruction", "\x3f", 0, cfi.ErrDamaged.Error()},
	{"nothing remembered", "\x0b", 0, cfi.ErrDamaged.Error()},
	{"too much remembered", strings.Repeat("\x0a", 1000), 0, cfi.ErrDamaged.Error()},
	{"a cut expression", "\x0f\x7f", 0, cfi.ErrDamaged.Error()},
	{"past the end", "", size, cfi.ErrNotCovered.Error()},
	{"before the start", "", 1<<64 - 1, cfi.ErrNotCovered.Error()},
}

func find(t *cfi.Table, addr uint64) string {
	row := new(cfi.Row)
	if err := t.Find(addr, row); err != nil {
		return err.Error()
	}
	return spell(row)
}

func TestInstructions(t *testing.T) {
	for _, c := range programs {
		if got := find(table(c.program), start+c.offset); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func debugFrame64() []byte {
	wide := func(body []byte) []byte {
		return append(le.AppendUint64([]byte("\xff\xff\xff\xff"), uint64(len(body))), body...)
	}
	cie := wide([]byte(strings.Repeat("\xff", 8) + "\x04\x00\x08\x00\x04\x78\x1e\x0c\x1f\x00"))
	return append(cie, wide(append(le.AppendUint64(le.AppendUint64(make([]byte, 8), start), 16), "\x41\x0e\x10"...))...)
}

func TestDebugFrameVersion4In64Bits(t *testing.T) {
	frames := cfi.DebugFrame(debugFrame64())
	if got := find(frames, start+3) + ", " + find(frames, start+4); got != "r31+0, r31+16" {
		t.Errorf("got %s", got)
	}
}

func header(fde uint32) []byte {
	const addr = framesAddr - 20
	b := le.AppendUint32(le.AppendUint32([]byte("\x01\x1b\x03\x3b"), 16), 1)
	return le.AppendUint32(le.AppendUint32(b, 1<<32+start-addr), 20+fde)
}

func TestHeaderOnlySavesTime(t *testing.T) {
	frames := cfi.Section{Data: ehFrame(framesAddr, ""), Addr: framesAddr}
	right := 4 + le.Uint32(frames.Data)
	for name, data := range map[string][]byte{
		"right": header(right), "wrong": header(right + 5), "cut": header(right)[:14], "junk": []byte("junk"),
	} {
		if got := find(cfi.EHFrame(frames, cfi.Section{Data: data, Addr: framesAddr - 20}),
			start); got != "r7+8 16=[-8]" {
			t.Errorf("with a %s header: %s", name, got)
		}
	}
}

func TestJITTable(t *testing.T) {
	const after = start + size
	for name, data := range map[string][]byte{
		"header last":              append(ehFrame(after, "\x41\x0e\x10"), header(0)...),
		"header first":             append(header(0), ehFrame(after, "\x41\x0e\x10")...),
		"header first and counted": append(header(0), ehFrame(after+20, "\x41\x0e\x10")...),
	} {
		frames, base := cfi.JITTable(data, 20, start, size)
		if frames == nil || find(frames, base) != "r7+8 16=[-8]" || find(frames, base+1) != "r7+16 16=[-8]" {
			t.Errorf("%s: the table does not start at the code", name)
		}
	}
	if frames, _ := cfi.JITTable(header(0), 20, start, size); frames != nil {
		t.Error("a header alone gave a table")
	}
}

// A frame has 0x100 times its number in each of 17 registers, and the complement of each address below 0x1000.
type frame struct{}

func (frame) Register(n uint64) (uint64, bool) { return n << 8, n <= 16 }

func (frame) Load(addr uint64, size int) (uint64, bool) {
	return ^addr & (1<<(8*size) - 1), addr < 0x1000
}

func TestEvaluate(t *testing.T) {
	for expr, want := range map[string]int64{
		"\x77\x08\x80\x00\x3f\x1a\x3b\x2a\x33\x24\x22": 0x708, // early in a PLT entry
		"\x77\x08\x80\x0b\x3f\x1a\x3b\x2a\x33\x24\x22": 0x710, // after its push
		"\x76\x78\x06":                     ^0x5f8, // a realigned stack
		"\x92\x02\x01\x94\x01":             0xfe,
		"\x23\x05":                         1005,
		"\x09\xf8\x32\x1b":                 -4,
		"\x0b\xf0\xff\x32\x26\x19":         4,
		"\x31\x32\x33\x17\x1c\x1e":         -3,
		"\x31\x32\x16\x1c\x14\x27":         1001,
		"\x37\x34\x1d\x15\x01\x21\x20\x1f": 1004,
		"\x31\x28\x01\x00\x35":             1000,
		"\x30\x28\x01\x00\x35":             5,
		"\x11\x7f\x30\x2d\x12\x13\x96":     1,
	} {
		if got, ok := cfi.Evaluate([]byte(expr), frame{}, 1000); !ok || int64(got) != want {
			t.Errorf("%x: got %d, %t; want %d", expr, int64(got), ok, want)
		}
	}
	for _, expr := range []string{
		"", "\x22", "\x2f\xfd\xff", "\x30\x2f\x09\x00", "\x31\x30\x1b", "\x81\x00", "\x80\x00\x06", "\x0c\x01",
		"\x30\x30\xe0", strings.Repeat("\x30", 99),
	} {
		if got, ok := cfi.Evaluate([]byte(expr), frame{}); ok {
			t.Errorf("%x: got %d, want a failure", expr, got)
		}
	}
}

func FuzzTable(f *testing.F) {
	for _, c := range programs {
		f.Add(ehFrame(framesAddr, c.program), header(30), start+c.offset)
	}
	f.Add(debugFrame64(), []byte{}, uint64(start))
	f.Fuzz(func(t *testing.T, data, header []byte, addr uint64) {
		tables := []*cfi.Table{
			cfi.EHFrame(cfi.Section{Data: data, Addr: framesAddr}, cfi.Section{Data: header, Addr: framesAddr - 20}),
			cfi.DebugFrame(data),
		}
		if jit, _ := cfi.JITTable(data, uint64(len(header)), start, size); jit != nil {
			tables = append(tables, jit)
		}
		for _, table := range tables {
			var row cfi.Row
			switch err := table.Find(addr, &row); {
			case errors.Is(err, cfi.ErrDamaged), errors.Is(err, cfi.ErrNotCovered):
			case row.RA >= cfi.Registers || row.CFA.Kind != cfi.InRegister && row.CFA.Kind != cfi.IsExpression:
				t.Fatalf("an unusable row: %+v", row)
			default:
				for _, rule := range append(row.Regs[:], row.CFA) {
					cfi.Evaluate(rule.Expr, frame{}, addr)
				}
			}
		}
	})
}
