package objfile_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ulikunitz/xz"

	"github.com/jitscope/jitscope/internal/format/objfile"
	"github.com/jitscope/jitscope/internal/testkit"
)

const text = 0x1000

func build(symbols []testkit.Symbol, sections ...testkit.Section) []byte {
	return testkit.ELF{
		TextOffset: 0x400, TextAddr: text, BuildID: []byte("12345678"), Symbols: symbols, Sections: sections,
	}.Bytes()
}

func open(t *testing.T, content []byte) *objfile.File {
	t.Helper()
	f, err := objfile.Open(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func expectNames(t *testing.T, f *objfile.File, want map[uint64]string) {
	t.Helper()
	for addr, name := range want {
		if got, ok := f.Lookup(addr); got.Name != name || ok != (name != "") {
			t.Errorf("%#x is in %q, want %q", addr, got.Name, name)
		}
	}
}

var symbols = []testkit.Symbol{
	{Name: "local", Addr: text, Size: 0x10, Unit: "a.c"},
	{Name: "__alias", Addr: text + 0x20, Size: 0x10},
	{Name: "weak_alias", Addr: text + 0x20, Size: 0x10, Weak: true},
	{Name: "alias", Addr: text + 0x20, Size: 0x10},
	{Name: "outer", Addr: text + 0x40, Size: 0x40},
	{Name: "inner", Addr: text + 0x50, Size: 8},
	{Name: "label", Addr: text + 0x70},
	{Name: "sizeless", Addr: text + 0x100},
	{Name: string(bytes.Repeat([]byte("long"), 500)), Addr: text + 0x200, Size: 1},
	{Name: "last", Addr: text + 0x300},
}

func TestLookup(t *testing.T) {
	f := open(t, build(symbols))
	expectNames(t, f, map[uint64]string{
		text - 1: "", text: "local", text + 0xf: "local", text + 0x10: "", text + 0x20: "alias",
		text + 0x4f: "outer", text + 0x50: "inner", text + 0x58: "outer", text + 0x70: "outer",
		text + 0x1ff: "sizeless", text + 0x200: symbols[8].Name, text + 0x201: "",
		text + testkit.TextSize - 1: "last", text + testkit.TextSize: "",
	})
	if got, _ := f.Lookup(text + 1); got != (objfile.Symbol{Name: "local", Addr: text, Size: 0x10, Unit: "a.c"}) {
		t.Errorf("%+v", got)
	}
	if got, _ := f.Lookup(text + 0x20); got.Unit != "" {
		t.Errorf("a global symbol is of unit %s", got.Unit)
	}
}

func TestLayoutAndIdentity(t *testing.T) {
	f := open(t, build(nil))
	if addr, ok := f.Addr(0x410); addr != text+0x10 || !ok {
		t.Errorf("offset 0x410 is at %#x", addr)
	}
	if _, ok := f.Addr(0x400 + testkit.TextSize); ok {
		t.Error("the byte after the code has an address")
	}
	if code, err := f.ReadAddr(text+testkit.TextSize-2, 2); err != nil || string(code) != "\x90\x90" {
		t.Errorf("%x, %v", code, err)
	}
	if _, err := f.ReadAddr(text+testkit.TextSize-2, 3); err == nil {
		t.Error("read past the segment")
	}
	for id, want := range map[string]bool{
		"12345678": true, "12345678\x00\x00\x00\x00": true, "1234": false, "12345679": false, "": false,
	} {
		if f.HasBuildID([]byte(id)) != want {
			t.Errorf("HasBuildID(%q) is %v", id, !want)
		}
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	if _, err := objfile.Open(bytes.NewReader([]byte("MZ......")), 8); !errors.Is(err, objfile.ErrNotELF) {
		t.Error(err)
	}
	if _, err := objfile.Open(bytes.NewReader(build(nil)), 200); err == nil || errors.Is(err, objfile.ErrNotELF) {
		t.Errorf("a cut file gave %v", err)
	}
}

func encode(values ...any) (b []byte) {
	for _, v := range values {
		b, _ = binary.Append(b, binary.LittleEndian, v)
	}
	return b
}

// withStubs has two stubs, in the other order than their relocations.
func withStubs() []byte {
	const plt, got, symtab = 0x2000, 0x3000, 3
	stub := func(at, slot uint32) []byte { return encode([]byte{0xff, 0x25}, slot-at-6, []byte{0x68}, [9]byte{}) }
	return build(symbols,
		testkit.Section{
			Name: ".plt", Header: elf.Section64{Addr: plt, Flags: uint64(elf.SHF_ALLOC | elf.SHF_EXECINSTR)},
			Content: slices.Concat(make([]byte, 16), stub(plt+16, got+8), stub(plt+32, got)),
		},
		testkit.Section{
			Name: ".rela.plt", Header: elf.Section64{
				Type: uint32(elf.SHT_RELA), Flags: uint64(elf.SHF_ALLOC), Link: symtab,
			},
			Content: encode(elf.Rela64{Off: got, Info: 2 << 32}, elf.Rela64{Off: got + 8, Addend: text + 0x40}),
		})
}

func TestStubs(t *testing.T) {
	expectNames(t, open(t, withStubs()), map[uint64]string{
		0x2000: "", 0x2010: "outer@plt", 0x201f: "outer@plt", 0x2020: "local@plt", 0x2030: "",
	})
}

func TestLinks(t *testing.T) {
	content := build(nil,
		testkit.Section{Name: ".gnu_debuglink", Content: encode([]byte("a.db\x00\x00\x00\x00"), uint32(77))},
		testkit.Section{Name: ".gnu_debugaltlink", Content: []byte("../shared\x00i\x00d")})
	f := open(t, content)
	if name, sum := f.DebugLink(); name != "a.db" || sum != 77 {
		t.Errorf("link %q, %d", name, sum)
	}
	if name, id := f.SharedLink(); name != "../shared" || string(id) != "i\x00d" {
		t.Errorf("shared link %q, %q", name, id)
	}
	if sum, err := f.Checksum(); sum != crc32.ChecksumIEEE(content) || err != nil {
		t.Errorf("checksum %d, %v", sum, err)
	}
	if name, _ := open(t, build(nil, testkit.Section{
		Name: ".gnu_debuglink", Content: []byte("cut\x00"),
	})).DebugLink(); name != "" {
		t.Errorf("a link without a checksum names %q", name)
	}
}

func TestMiniDebugInfo(t *testing.T) {
	var packed bytes.Buffer
	w, _ := xz.NewWriter(&packed)
	if _, err := w.Write(build(symbols)); errors.Join(err, w.Close()) != nil {
		t.Fatal(err)
	}
	mini, err := open(t, build(nil, testkit.Section{Name: ".gnu_debugdata", Content: packed.Bytes()})).MiniDebugInfo()
	if err != nil {
		t.Fatal(err)
	}
	expectNames(t, mini, map[uint64]string{text: "local"})
	if _, err := open(t, build(nil, testkit.Section{
		Name: ".gnu_debugdata", Content: packed.Bytes()[:60],
	})).MiniDebugInfo(); err == nil {
		t.Error("a cut section gave no error")
	}
}

func FuzzSymbols(f *testing.F) {
	f.Add(build(symbols[:8]))
	f.Add(withStubs())
	f.Fuzz(func(t *testing.T, content []byte) {
		file, err := objfile.Open(bytes.NewReader(content), int64(len(content)))
		if err != nil {
			return
		}
		file.DebugLink()
		file.SharedLink()
		for _, section := range file.ELF.Sections[:min(len(file.ELF.Sections), 16)] {
			_, _ = file.Packed(section)
			for addr := section.Addr; addr-section.Addr < 0x110; addr += 8 {
				if s, ok := file.Lookup(addr); ok && (s.Name == "" || addr-s.Addr >= s.Size) {
					t.Fatalf("%#x is in %+v", addr, s)
				}
			}
		}
	})
}

func TestExportsAreFoundThroughTheHashTable(t *testing.T) {
	libraries, _ := filepath.Glob("/lib*/*/libc.so.6")
	if len(libraries) == 0 {
		t.Skip("there is no GNU C library")
	}
	content, err := os.ReadFile(libraries[0])
	if err != nil {
		t.Fatal(err)
	}
	f := open(t, content)
	exported, _ := f.ELF.DynamicSymbols()
	addrs := map[string][]uint64{}
	for _, s := range exported {
		if s.Section != elf.SHN_UNDEF {
			addrs[s.Name] = append(addrs[s.Name], s.Value)
		}
	}
	found := f.Addresses(append(slices.Collect(maps.Keys(addrs)), "no such name")...)
	if len(found) != len(addrs) || len(found) < 1000 {
		t.Errorf("found %d of %d", len(found), len(addrs))
	}
	for name, addr := range found {
		if !slices.Contains(addrs[name], addr) {
			t.Errorf("%s is at %#x, want one of %#x", name, addr, addrs[name])
		}
	}
}
