package kallsyms

import (
	"bytes"
	"io"
	"strings"
	"testing"
)

func FuzzImage(f *testing.F) {
	table, err := Read(strings.NewReader("1000 T _text\n1010 t work\n9000 t other\t[disk]\n"))
	if err != nil {
		f.Fatal(err)
	}
	f.Add(table.EncodeImage(0x1000))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		decoded := DecodeImage(io.NewSectionReader(bytes.NewReader(encoded), 0, int64(len(encoded))), 0x5000)
		if decoded == nil {
			return
		}
		if s, ok := decoded.Lookup(0x5018); ok && (s.Addr < 0x5000 || !strings.Contains(string(encoded), s.Name)) {
			t.Errorf("found %+v", s)
		}
	})
}
