package jitdump_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/jitscope/jitscope/jitdump"
)

// functions returns a line table, an unwind table and a load for each of n functions, then a move and a close.
func functions(n, size int) (records []record) {
	random := rand.NewChaCha8([32]byte{})
	for i := range uint64(n) {
		time, addr, code := 5e12+1000*i, 0x7f00_0000_0000+i<<24, make([]byte, size)
		_, _ = random.Read(code) // it never fails
		records = append(records,
			record{
				time, jitdump.DebugInfo{
					Addr: addr, Entries: []jitdump.DebugEntry{{Addr: addr, Line: 3, File: "app.js"}},
				},
			},
			record{time + 1, jitdump.UnwindingInfo{Data: []byte("frames and header"), HeaderSize: 6}},
			record{
				time + 2, jitdump.Load{
					PID: 4242, TID: 4242, VMA: addr, Addr: addr, Index: i, Name: fmt.Sprint("f", i), Code: code,
				},
			})
	}
	return append(records, record{
		6e12, jitdump.Move{PID: 4242, OldAddr: 0x7f00_0000_0000, NewAddr: 0x1000, Size: uint64(size)},
	}, record{time: 7e12})
}

// A liveFile can change while it is read.
type liveFile struct {
	content []byte
	read    int
	err     error
}

func (f *liveFile) ReadAt(b []byte, offset int64) (int, error) {
	if f.err != nil {
		return 0, f.err
	}
	n, err := bytes.NewReader(f.content).ReadAt(b, offset)
	f.read += n
	return n, err
}

func TestGrowingFileGivesEachRecordOnce(t *testing.T) {
	want := functions(3, 90)
	for _, big := range []bool{false, true} {
		whole, offsets := encode(t, jitdump.Header{BigEndian: big}, want...)
		f := &liveFile{content: whole[:offsets[0]]}
		r := open(t, f)
		var got []record
		for size := offsets[0]; size <= len(whole); size++ {
			f.content = whole[:size]
			records, damage := drain(t, r)
			got = append(got, records...)
			if next, atEnd := slices.BinarySearch(offsets, size); atEnd != (damage == nil) ||
				!atEnd && (len(damage) > 1 || damage[0].Offset != int64(offsets[next-1])) {
				t.Fatalf("at %d bytes the damage is %v", size, damage)
			}
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("read %+v", got)
		}
	}
}

func TestFileThatIsSizedFirstAndFilledLater(t *testing.T) {
	want := functions(2, 90)
	whole, offsets := encode(t, jitdump.Header{}, want...)
	f := &liveFile{content: make([]byte, 1<<20)}
	copy(f.content, whole[:offsets[3]])
	r := open(t, f)
	early, _ := drain(t, r)
	copy(f.content, whole)
	if late, _ := drain(t, r); len(early) != 3 || !reflect.DeepEqual(append(early, late...), want) {
		t.Errorf("read %d records, and then %d", len(early), len(late))
	}
}

func TestReaderGoesOnAfterDamage(t *testing.T) {
	records := functions(4, 300)
	whole, at := encode(t, jitdump.Header{}, records...)
	const hit = 5 // the second load
	withSize := func(size int) []byte {
		return slices.Concat(whole[:at[hit]+4], binary.LittleEndian.AppendUint32(nil, uint32(size)), whole[at[hit]+8:])
	}
	without := slices.Delete(slices.Clone(records), hit, hit+1)
	for name, test := range map[string]struct {
		file []byte
		want []record
	}{
		"junk between records": {
			slices.Concat(whole[:at[hit]], bytes.Repeat([]byte{0xab}, 77), whole[at[hit]:]), records,
		},
		"a hole of zeros":   {slices.Concat(whole[:at[hit]], make([]byte, 300<<10), whole[at[hit]:]), records},
		"size 0":            {withSize(0), without},
		"size too small":    {withSize(200), without},
		"size too large":    {withSize(at[hit+1] - at[hit] + 9), without},
		"size past the end": {withSize(100 << 20), without},
		"half a record":     {slices.Concat(whole[:at[hit]+150], whole[at[hit+1]:]), without},
		"a buffer written twice": {
			slices.Concat(whole[:at[hit]+150], whole[at[2]+100:]), slices.Concat(records[:hit], records[3:]),
		},
	} {
		got, damage := drain(t, open(t, bytes.NewReader(test.file)))
		if !reflect.DeepEqual(got, test.want) || len(damage) != 1 || damage[0].Offset != int64(at[hit]) {
			t.Errorf("%s: %d records, want %d; damage %v, want it at %d", name, len(got),
				len(test.want), damage, at[hit])
		}
	}
}

func TestRecordsLargerThanTheBuffer(t *testing.T) {
	for _, size := range []int{256<<10 - 120, 256<<10 - 59, 256 << 10, 1 << 20} {
		want := functions(2, size)[:6]
		file, _ := encode(t, jitdump.Header{}, want...)
		if got, damage := drain(t, open(t, bytes.NewReader(file))); !reflect.DeepEqual(got, want) || damage != nil {
			t.Errorf("code of %d bytes: %d records, damage %v", size, len(got), damage)
		}
	}
}

func TestEachByteIsReadAboutOnce(t *testing.T) {
	file, _ := encode(t, jitdump.Header{}, functions(4000, 700)...)
	f := &liveFile{content: file}
	drain(t, open(t, f))
	if f.read > len(file)*11/10 {
		t.Errorf("read %d bytes of a file of %d", f.read, len(file))
	}
}

func TestHeaders(t *testing.T) {
	file, _ := encode(t, jitdump.Header{}, record{time: 9})
	for content, want := range map[string]error{
		"": io.ErrUnexpectedEOF, string(file[:39]): io.ErrUnexpectedEOF, "PERFILE2": jitdump.ErrNotJitdump,
	} {
		if _, err := jitdump.NewReader(bytes.NewReader([]byte(content))); !errors.Is(err, want) {
			t.Errorf("%q: %v, want %v", content, err, want)
		}
	}
	longer := slices.Concat(file[:40], []byte("new field"), file[40:])
	longer[8] = 49
	if got, damage := drain(t, open(t, bytes.NewReader(longer))); len(got) != 1 || damage != nil {
		t.Errorf("after a longer header: %v, damage %v", got, damage)
	}
}

func TestReadErrorIsNotTheEnd(t *testing.T) {
	file, _ := encode(t, jitdump.Header{}, record{time: 9})
	f := &liveFile{content: file}
	r := open(t, f)
	f.err = errors.New("disk on fire")
	if _, err := r.Next(); !errors.Is(err, f.err) {
		t.Errorf("got %v", err)
	}
	f.err = nil
	if got, _ := drain(t, r); len(got) != 1 {
		t.Errorf("afterwards got %v", got)
	}
}

func TestBodiesOfOtherWriters(t *testing.T) {
	fixed := func(at int, n uint64, size int) []byte {
		b := make([]byte, size)
		binary.LittleEndian.PutUint64(b[at:], n)
		return b
	}
	for _, rest := range []string{"f\x00\xc3\xcc", "f\x00\xc3\xcc\x00\x00", "f\x00\x00\x00\xc3\xcc"} {
		r := jitdump.Record{Type: jitdump.TypeLoad, Body: append(fixed(24, 2, 40), rest...)}
		if l, err := r.Load(); err != nil || string(l.Code) != "\xc3\xcc" {
			t.Errorf("padded as %q: %+v, %v", rest, l, err)
		}
	}
	entry := make([]byte, 16)
	r := jitdump.Record{
		Type: jitdump.TypeDebugInfo,
		Body: slices.Concat(fixed(8, 3, 16), entry, []byte("a.js\x00"), entry, []byte("\xff\x00")),
	}
	if d, err := r.DebugInfo(); err == nil || len(d.Entries) != 2 || d.Entries[1].File != "a.js" {
		t.Errorf("a short table with a repeated name: %+v, %v", d, err)
	}
	if _, err := r.Load(); err == nil {
		t.Error("a line table decoded as a load")
	}
}

func FuzzReader(f *testing.F) {
	for _, big := range []bool{false, true} {
		file, at := encode(f, jitdump.Header{BigEndian: big}, functions(2, 20)...)
		f.Add(file)
		f.Add(slices.Concat(file[:at[2]+30], file[at[1]:]))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		r, err := jitdump.NewReader(bytes.NewReader(file))
		if err != nil {
			return
		}
		// Records and damage follow each other without a gap, up to the end of the file.
		for end := int64(-1); ; {
			raw, err := r.Next()
			var offset, size int64
			var damage *jitdump.DamageError
			switch {
			case err == nil:
				offset, size = raw.Offset, raw.Size()
				if decoded, err := decode(raw); err == nil {
					again, _ := encode(t, r.Header(), decoded)
					if got, _ := drain(t, open(t, bytes.NewReader(again))); !reflect.DeepEqual(got, []record{decoded}) {
						t.Fatalf("%+v came back as %+v", decoded, got)
					}
				}
			case errors.As(err, &damage):
				offset, size = damage.Offset, damage.Size
			case !errors.Is(err, io.EOF) || end >= 0 && end != int64(len(file)):
				t.Fatalf("%v at byte %d of %d", err, end, len(file))
			default:
				return
			}
			if size <= 0 || end >= 0 && offset != end || offset+size > int64(len(file)) {
				t.Fatalf("%d bytes at %d follow byte %d of %d", size, offset, end, len(file))
			}
			end = offset + size
			if errors.Is(err, io.ErrUnexpectedEOF) {
				return
			}
		}
	})
}

func BenchmarkReader(b *testing.B) {
	file, _ := encode(b, jitdump.Header{}, functions(20_000, 600)...)
	b.SetBytes(int64(len(file)))
	b.ReportAllocs()
	for b.Loop() {
		r := open(b, bytes.NewReader(file))
		for _, err := r.Next(); err == nil; _, err = r.Next() {
			continue
		}
	}
}
