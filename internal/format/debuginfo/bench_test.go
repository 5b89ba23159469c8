package debuginfo

import (
	"bytes"
	"debug/dwarf"
	"os"
	"slices"
	"testing"

	"github.com/jitscope/jitscope/internal/format/objfile"
)

// BenchmarkAgainstTheStandardLibrary looks up 300 addresses, spread over the code of the file in $BINARY.
// The standard library does less: it reads the ranges of each sampled unit's functions, but no names.
func BenchmarkAgainstTheStandardLibrary(b *testing.B) {
	content, err := os.ReadFile(os.Getenv("BINARY"))
	if err != nil {
		b.Skip("set BINARY to the path of an ELF file with DWARF")
	}
	for name, lookUp := range map[string]func(*objfile.File, []uint64) int{"own": ownLines, "standard": standardLines} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				object, err := objfile.Open(bytes.NewReader(content), int64(len(content)))
				if err != nil {
					b.Fatal(err)
				}
				code, addrs := object.ELF.Section(".text"), make([]uint64, 300)
				for i := range addrs {
					addrs[i] = code.Addr + code.Size*uint64(i)/uint64(len(addrs))
				}
				b.ReportMetric(float64(lookUp(object, addrs)), "found")
			}
		})
	}
}

func ownLines(object *objfile.File, addrs []uint64) (found int) {
	info := New(object, noFiles{})
	for _, addr := range addrs {
		found += min(len(info.Frames(addr)), 1)
	}
	return found
}

func standardLines(object *objfile.File, addrs []uint64) (found int) {
	data, err := object.ELF.DWARF()
	if err != nil {
		return 0
	}
	for units := data.Reader(); ; units.SkipChildren() {
		unit, _ := units.Next()
		if unit == nil {
			return found
		}
		ranges, _ := data.Ranges(unit)
		var lines *dwarf.LineReader
		for _, addr := range addrs {
			if !slices.ContainsFunc(ranges, func(r [2]uint64) bool { return r[0] <= addr && addr < r[1] }) {
				continue
			}
			if lines == nil {
				lines, _ = data.LineReader(unit)
				readFunctions(data, unit)
			}
			if lines != nil {
				_ = lines.SeekPC(addr, new(dwarf.LineEntry))
				found++
			}
		}
	}
}

// readFunctions is the least that it takes to find a unit's inlined calls.
func readFunctions(data *dwarf.Data, unit *dwarf.Entry) {
	entries := data.Reader()
	entries.Seek(unit.Offset)
	for depth := 0; ; {
		e, _ := entries.Next()
		switch {
		case e == nil:
			return
		case e.Tag == 0:
			depth--
		case e.Children:
			depth++
		}
		if e.Tag == dwarf.TagSubprogram || e.Tag == dwarf.TagInlinedSubroutine {
			_, _ = data.Ranges(e)
		}
		if depth == 0 {
			return
		}
	}
}
