package debuginfo

import (
	"bytes"
	"compress/zlib"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/jitscope/jitscope/internal/format/objfile"
	"github.com/jitscope/jitscope/internal/testkit"
)

const text = 0x1000

type noFiles struct{}

func (noFiles) Shared() *objfile.File                  { return nil }
func (noFiles) Bundle(func(*objfile.File) bool)        {}
func (noFiles) Split(string, func(*objfile.File) bool) {}

func open(t testing.TB, sections []testkit.Section) *Info {
	t.Helper()
	file := testkit.ELF{TextOffset: text, TextAddr: text, Sections: sections}.Bytes()
	object, err := objfile.Open(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		t.Fatal(err)
	}
	return New(object, noFiles{})
}

func show(spans []Span) string {
	var b strings.Builder
	for _, s := range spans {
		fmt.Fprintf(&b, "%x-%x", s.Start, s.End)
		for _, f := range s.Frames {
			fmt.Fprintf(&b, " %s%s@%s:%d", f.Function.Scope, f.Function.Name, f.File, f.Line)
		}
		b.WriteString("\n")
	}
	return b.String()
}

const wantSpans = `1000-1010 outer@/src/main.cc:10
1010-1018 outer@/src/main.cc:11 ns::twice@/src/lib/util.h:3
1018-1020 outer@/src/main.cc:11 ns::twice@/src/lib/util.h:4 add@/src/lib/util.h:7
1020-1040 outer@/src/main.cc:12
1040-1050 ns::twice@/src/lib/util.h:3
`

func compress(sections []testkit.Section, kind elf.CompressionType) []testkit.Section {
	for i := range sections {
		s := &sections[i]
		header, _ := binary.Append(nil, binary.LittleEndian, elf.Chdr64{
			Type: uint32(kind), Size: uint64(len(s.Content)),
		})
		packed := bytes.NewBuffer(header)
		if kind == elf.COMPRESS_ZSTD {
			packed.Write(zstd.EncodeTo(nil, s.Content))
		} else {
			w := zlib.NewWriter(packed)
			_, _ = w.Write(s.Content)
			_ = w.Close()
		}
		s.Content, s.Header.Flags = packed.Bytes(), uint64(elf.SHF_COMPRESSED)
	}
	return sections
}

func TestSpans(t *testing.T) {
	for name, sections := range map[string][]testkit.Section{
		"plain":                    testkit.DWARF(text, 0),
		"entries across a window":  testkit.DWARF(text, walkWindow-walkMargin-60),
		"an entry beyond a window": testkit.DWARF(text, 3*walkWindow),
		"zlib":                     compress(testkit.DWARF(text, 1<<20), elf.COMPRESS_ZLIB),
		"zstd":                     compress(testkit.DWARF(text, 1<<20), elf.COMPRESS_ZSTD),
	} {
		in := open(t, sections)
		if got := show(joined(in.Spans(0, 1<<40))); got != wantSpans || in.Err() != nil {
			t.Errorf("%s: %v\n%s", name, in.Err(), got)
		}
	}
}

func TestCopiesAreEqual(t *testing.T) {
	in := open(t, testkit.DWARF(text, 0))
	want := Function{Name: "twice", Scope: "ns::", File: "/src/lib/util.h", Line: 2}
	if inlined, own := in.Frames(text + 0x10)[1].Function, in.Frames(text + 0x40)[0].Function; inlined != want ||
		own != want {
		t.Errorf("inlined %+v, out of line %+v", inlined, own)
	}
	if got, _ := in.Symbol(text + 0x18); got != (objfile.Symbol{Name: "outer", Addr: text, Size: 0x40}) {
		t.Errorf("symbol %+v", got)
	}
}

func TestDroppedCodeIsIgnored(t *testing.T) {
	// The linker has put it before the code, into which its end reaches.
	if spans := joined(open(t, testkit.DWARF(text-0x20, 0)).Spans(0, 1<<40)); spans != nil {
		t.Error(show(spans))
	}
}

func TestTableGivesBackWhatItHolds(t *testing.T) {
	in := open(t, testkit.DWARF(text, 0))
	table := Table{
		Lines: joined(in.Spans(0, 1<<40)), Symbols: []objfile.Symbol{
			{Name: "outer", Addr: text, Size: 0x40}, {Name: "label", Addr: text + 8, Size: 1},
		},
	}
	for addr := uint64(text - 2); addr < text+0x52; addr++ {
		if !slices.Equal(table.Frames(addr), in.Frames(addr)) ||
			!reflect.DeepEqual(joined(table.Spans(addr, addr+9)), joined(in.Spans(addr, addr+9))) {
			t.Errorf("%#x: %v, want %v", addr, joined(table.Spans(addr, addr+9)), joined(in.Spans(addr, addr+9)))
		}
	}
	for addr, want := range map[uint64]string{
		text - 1: "", text: "outer", text + 8: "label", text + 9: "outer", text + 0x40: "",
	} {
		if got, _ := table.Symbol(addr); got.Name != want {
			t.Errorf("%#x is in %q, want %q", addr, got.Name, want)
		}
	}
}

func TestDamageCostsOnlyItsPart(t *testing.T) {
	sections := testkit.DWARF(text, 0)
	info := sections[1].Content
	info[len(info)-15] = 99 // the last function's code
	in := open(t, sections)
	want := strings.Replace(wantSpans, "1050 ns::twice", "1050 ", 1)
	if got := show(joined(in.Spans(0, 1<<40))); got != want || !strings.Contains(fmt.Sprint(in.Err()), ".debug_info") {
		t.Errorf("%v\n%s", in.Err(), got)
	}

	sections = testkit.DWARF(text, 0)
	sections[2].Content = sections[2].Content[:20]
	in = open(t, sections)
	if frames := in.Frames(text + 0x18); len(frames) != 3 || frames[2].Function.Name != "add" ||
		!strings.Contains(fmt.Sprint(in.Err()), ".debug_line") {
		t.Errorf("%v: %v", in.Err(), frames)
	}
}

func TestIndexPicksTheHighestRank(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		extents := make([]extent, random.IntN(12))
		for i := range extents {
			start := random.Uint64N(40)
			extents[i] = extent{start: start, end: start + 1 + random.Uint64N(20), item: int32(i), rank: int32(i)}
		}
		x := newIndex(slices.Clone(extents))
		for addr := range uint64(64) {
			want := int32(none)
			for _, e := range extents {
				if addr >= e.start && addr < e.end {
					want = e.item
				}
			}
			if got, end := x.find(addr); got != want || end <= addr {
				t.Fatalf("%v at %d: %d until %d, want %d", extents, addr, got, end, want)
			}
		}
	}
}

func FuzzDWARF(f *testing.F) {
	seed := testkit.DWARF(text, 0)
	f.Add(seed[0].Content, seed[1].Content, seed[2].Content, []byte("name\x00"))
	version5 := slices.Concat([]byte{seed[1].Content[0] + 1, 0, 0, 0, 5, 0, 1, 8, 0, 0, 0, 0}, seed[1].Content[11:])
	lines5 := []byte("\x34\x00\x00\x00\x05\x00\x08\x00\x17\x00\x00\x00\x01\x01\x01\xfb\x0e\x01" +
		"\x01\x01\x08\x01d\x00\x02\x01\x08\x02\x0b\x02a\x00\x00b\x00\x00")
	f.Add(seed[0].Content, version5, lines5, []byte{7, 0, 0x10, 0, 0, 0, 0, 0, 0, 9, 0})
	f.Fuzz(func(t *testing.T, abbrevs, entries, lines, others []byte) {
		sections := []testkit.Section{
			{Name: ".debug_abbrev", Content: abbrevs}, {Name: ".debug_info", Content: entries},
			{Name: ".debug_line", Content: lines},
		}
		for _, name := range []string{"str", "line_str", "ranges", "rnglists", "addr", "str_offsets", "aranges"} {
			sections = append(sections, testkit.Section{Name: ".debug_" + name, Content: others})
		}
		readShares(cursor{data: others})
		in, last := open(t, sections), uint64(0)
		for _, s := range joined(in.Spans(0, text+testkit.TextSize)) {
			if s.Start < last || s.End <= s.Start || !slices.Equal(in.Frames(s.End-1), s.Frames) {
				t.Fatalf("after %#x: %+v, but its last byte has %+v", last, s, in.Frames(s.End-1))
			}
			last = s.End
			in.Symbol(s.Start)
		}
	})
}

func TestConcurrentLookups(t *testing.T) {
	for _, sections := range [][]testkit.Section{
		testkit.DWARF(text, 1<<20), compress(testkit.DWARF(text, 1<<20), elf.COMPRESS_ZLIB),
	} {
		in := open(t, sections)
		var group sync.WaitGroup
		for range 8 {
			group.Go(func() {
				if got := show(joined(in.Spans(0, 1<<40))); got != wantSpans {
					t.Error(got)
				}
			})
		}
		group.Wait()
	}
}

// joined copies spans, and makes one of neighbours with the same frames.
func joined(all iter.Seq[Span]) (spans []Span) {
	for s := range all {
		last := len(spans) - 1
		if last >= 0 && spans[last].End == s.Start && slices.Equal(spans[last].Frames, s.Frames) {
			spans[last].End = s.End
			continue
		}
		spans = append(spans, Span{s.Start, s.End, slices.Clone(s.Frames)})
	}
	return spans
}

type keptFiles struct {
	noFiles
	content map[string][]byte
}

func (k keptFiles) Kept(section string, _ uint64) (*io.SectionReader, func([]byte)) {
	if content := k.content[section]; content != nil {
		return io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))), nil
	}
	return nil, func(content []byte) { k.content[section] = content }
}

func TestKeptSectionsAreNotUnpackedAgain(t *testing.T) {
	files := keptFiles{content: map[string][]byte{}}
	for run := range 2 {
		object := open(t, compress(testkit.DWARF(text, 1<<16), elf.COMPRESS_ZLIB)).entries.object
		in := New(object, files)
		if got := show(joined(in.Spans(0, 1<<40))); got != wantSpans || in.Err() != nil {
			t.Errorf("run %d: %v\n%s", run, in.Err(), got)
		}
		if isUnpacked := in.entries.unpacked != nil; isUnpacked != (run == 0) {
			t.Errorf("run %d: unpacked is %v", run, isUnpacked)
		}
	}
}
