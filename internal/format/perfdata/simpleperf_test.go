package perfdata

import (
	"encoding/binary"
	"reflect"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/jitscope/jitscope/internal/format/objfile"
)

func symbolFeatures() map[int][]byte {
	number := func(field protowire.Number, n uint64) []byte {
		return protowire.AppendVarint(protowire.AppendTag(nil, field, protowire.VarintType), n)
	}
	nested := func(field protowire.Number, parts ...[]byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, field, protowire.BytesType), slices.Concat(parts...))
	}
	sized := func(b []byte) []byte { return append(binary.LittleEndian.AppendUint32(nil, uint32(len(b))), b...) }
	e := Encoder{Buf: []byte("/lib.so\x00")}
	e.U32(elfFile)
	e.U64(0x5000)
	e.U32(1)
	e.U64(0x5010)
	e.U32(8)
	e.Buf = append(e.Buf, "f\x00"...)
	e.U64(0x4000)
	return map[int][]byte{
		featureSimpleperfFiles: sized(e.Buf),
		featureSimpleperfFiles2: sized(slices.Concat(nested(1, []byte("/lib.so")),
			number(2, elfFile), number(3, 0x5000),
			nested(4, number(1, 0x5010), number(2, 8), nested(3, []byte("f"))), nested(6, number(1, 0x4000)))),
	}
}

func TestSimpleperfNamesInBothForms(t *testing.T) {
	want := &SymbolFile{"/lib.so", 0x5000, 0x4000, []objfile.Symbol{{Name: "f", Addr: 0x5010, Size: 8}}}
	for n, content := range symbolFeatures() {
		f := &File{Features: map[int][]byte{}}
		f.addFeature(n, content)
		if got := f.Info.Symbols["/lib.so"]; !reflect.DeepEqual(got, want) {
			t.Errorf("feature %d: %+v", n, got)
		}
	}
}

func FuzzSimpleperfNames(f *testing.F) {
	for n, content := range symbolFeatures() {
		f.Add(n, content)
	}
	f.Fuzz(func(t *testing.T, n int, content []byte) {
		file := &File{Features: map[int][]byte{}}
		file.addFeature(n, content)
		for _, stored := range file.Info.Symbols {
			if len(stored.Symbols) > len(content) {
				t.Errorf("%d symbols in %d bytes", len(stored.Symbols), len(content))
			}
		}
	})
}
