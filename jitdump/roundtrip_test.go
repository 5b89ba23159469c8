package jitdump_test

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/jitscope/jitscope/jitdump"
)

// A record is a decoded record. Its value is nil for a CLOSE or an unknown type.
type record struct {
	time  uint64
	value any
}

func (r record) writeTo(w *jitdump.Writer) error {
	switch v := r.value.(type) {
	case jitdump.Load:
		return w.WriteLoad(r.time, v)
	case jitdump.Move:
		return w.WriteMove(r.time, v)
	case jitdump.DebugInfo:
		return w.WriteDebugInfo(r.time, v)
	case jitdump.UnwindingInfo:
		return w.WriteUnwindingInfo(r.time, v)
	}
	return w.WriteClose(r.time)
}

// decode copies a record out of its Reader.
func decode(r *jitdump.Record) (record, error) {
	switch r.Type {
	case jitdump.TypeLoad:
		v, err := r.Load()
		v.Code = append([]byte{}, v.Code...)
		return record{r.Time, v}, err
	case jitdump.TypeMove:
		v, err := r.Move()
		return record{r.Time, v}, err
	case jitdump.TypeDebugInfo:
		v, err := r.DebugInfo()
		return record{r.Time, v}, err
	case jitdump.TypeUnwindingInfo:
		v, err := r.UnwindingInfo()
		v.Data = append([]byte{}, v.Data...)
		return record{r.Time, v}, err
	}
	return record{time: r.Time}, nil
}

type fataler interface{ Fatal(...any) }

func must(t fataler, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

// encode returns a file, and the offsets of its records and of its end.
func encode(t fataler, h jitdump.Header, records ...record) (file []byte, offsets []int) {
	var b bytes.Buffer
	w := jitdump.NewWriter(&b, h)
	must(t, w.Flush())
	for _, r := range records {
		offsets = append(offsets, b.Len())
		must(t, errors.Join(r.writeTo(w), w.Flush()))
	}
	return b.Bytes(), append(offsets, b.Len())
}

// drain reads to the end of the file as it is now.
func drain(t fataler, r *jitdump.Reader) (records []record, damage []*jitdump.DamageError) {
	for {
		raw, err := r.Next()
		var bad *jitdump.DamageError
		switch {
		case errors.As(err, &bad):
			damage = append(damage, bad)
			if errors.Is(err, io.ErrUnexpectedEOF) {
				return records, damage
			}
		case errors.Is(err, io.EOF):
			return records, damage
		default:
			must(t, err)
			decoded, err := decode(raw)
			must(t, err)
			records = append(records, decoded)
		}
	}
}

func open(t fataler, src io.ReaderAt) *jitdump.Reader {
	r, err := jitdump.NewReader(src)
	must(t, err)
	return r
}

func anyRecord(t *rapid.T) record {
	blob := func(label string) []byte {
		return append([]byte{}, rapid.SliceOfN(rapid.Byte(), 0, 200).Draw(t, label)...)
	}
	name := func() string { return strings.ReplaceAll(string(blob("name")), "\x00", "0") }
	r := record{time: rapid.Uint64().Draw(t, "time")}
	switch jitdump.Type(rapid.IntRange(0, 4).Draw(t, "type")) {
	case jitdump.TypeLoad:
		l := rapid.Make[jitdump.Load]().Draw(t, "load")
		l.Name, l.Code = name(), blob("code")
		r.value = l
	case jitdump.TypeMove:
		r.value = rapid.Make[jitdump.Move]().Draw(t, "move")
	case jitdump.TypeDebugInfo:
		d := rapid.Make[jitdump.DebugInfo]().Draw(t, "lines")
		d.Entries = append([]jitdump.DebugEntry{}, d.Entries...)
		for i := range d.Entries {
			d.Entries[i].File = "/" + name()
		}
		r.value = d
	case jitdump.TypeUnwindingInfo:
		data := blob("data")
		r.value = jitdump.UnwindingInfo{
			Data: data, HeaderSize: rapid.Uint64Max(uint64(len(data))).Draw(t, "header"),
			MappedSize: rapid.Uint64().Draw(t, "mapped"),
		}
	}
	return r
}

func TestRoundTrip(t *testing.T) {
	for magic, big := range map[string]bool{"DTiJ": false, "JiTD": true} {
		t.Run(magic, rapid.MakeCheck(func(t *rapid.T) {
			header := rapid.Make[jitdump.Header]().Draw(t, "header")
			header.BigEndian, header.Version = big, max(header.Version, 1)
			want := rapid.SliceOfN(rapid.Custom(anyRecord), 1, 20).Draw(t, "records")
			file, offsets := encode(t, header, want...)
			r := open(t, bytes.NewReader(file))
			if r.Header() != header || string(file[:4]) != magic {
				t.Fatalf("header %+v from %q", r.Header(), file[:4])
			}
			if got, damage := drain(t, r); !reflect.DeepEqual(got, want) || damage != nil {
				t.Fatalf("read %+v, with damage %v", got, damage)
			}
			i := rapid.IntRange(0, len(want)-1).Draw(t, "index")
			raw, err := r.RecordAt(int64(offsets[i]))
			must(t, err)
			if got, _ := decode(raw); !reflect.DeepEqual(got, want[i]) || raw.Size() != int64(offsets[i+1]-offsets[i]) {
				t.Fatalf("RecordAt gave %+v in %d bytes", got, raw.Size())
			}
		}))
	}
}

// A round trip would hide a mistake that the Writer and the Reader share.
func TestLayoutOfALoad(t *testing.T) {
	file, _ := encode(t, jitdump.Header{BigEndian: true, Machine: 3, Pad: 4, PID: 5, Timestamp: 6, Flags: 1},
		record{7, jitdump.Load{PID: 8, TID: 9, VMA: 10, Addr: 11, Index: 12, Name: "f", Code: []byte{0xc3}}})
	const u32, u64 = "\x00\x00\x00", "\x00\x00\x00\x00\x00\x00\x00"
	want := "JiTD" + u32 + "\x01" + u32 + "\x28" + u32 + "\x03" + u32 + "\x04" + u32 + "\x05" + u64 + "\x06" + u64 +
		"\x01" +
		u32 + "\x00" + u32 + "\x3b" + u64 + "\x07" +
		u32 + "\x08" + u32 + "\x09" + u64 + "\x0a" + u64 + "\x0b" + u64 + "\x01" + u64 + "\x0c" + "f\x00\xc3"
	if string(file) != want {
		t.Errorf("got  %x\nwant %x", file, want)
	}
}

func TestWriterRefusesWhatCannotBeReadBack(t *testing.T) {
	for _, value := range []any{
		jitdump.Load{Name: "a\x00b"},
		jitdump.DebugInfo{Entries: []jitdump.DebugEntry{{File: "a\x00b"}}},
		jitdump.DebugInfo{Entries: []jitdump.DebugEntry{{File: "\xff"}}},
		jitdump.UnwindingInfo{Data: []byte{1}, HeaderSize: 2},
	} {
		var file bytes.Buffer
		w := jitdump.NewWriter(&file, jitdump.Header{})
		if err := (record{1, value}).writeTo(w); err == nil || w.Flush() != nil || file.Len() != 40 {
			t.Errorf("%+v: error %v, and a file of %d bytes", value, err, file.Len())
		}
	}
}
