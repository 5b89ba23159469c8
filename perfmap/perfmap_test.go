package perfmap_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/jitscope/jitscope/perfmap"
)

func readAll(t *testing.T, text string) (entries []perfmap.Entry, bad []perfmap.SyntaxError) {
	for r := perfmap.NewReader(strings.NewReader(text)); ; {
		entry, err := r.Next()
		var syntax *perfmap.SyntaxError
		switch {
		case err == nil:
			entries = append(entries, entry)
		case errors.As(err, &syntax):
			bad = append(bad, *syntax)
		case errors.Is(err, io.EOF):
			return entries, bad
		default:
			t.Fatal(err)
		}
	}
}

func TestSpellings(t *testing.T) {
	want := []perfmap.Entry{{Addr: 0x7fab, Size: 0x1c, Name: "int A.f(int, long)"}}
	for _, text := range []string{
		"7fab 1c NAME\n", "7FAB 1C NAME\n", "0x7fab 1c NAME\n", "0X7fab 0x1c NAME\n",
		"0x000000000000007fab 000001c NAME\n",
		"7fab\t1c\tNAME\n", "  7fab   1c   NAME \t\n", "7fab 1c NAME", "7fab 1c NAME\r\n", "\uFEFF7fab 1c NAME\n",
		"\n \r\n7fab 1c NAME\n\n",
	} {
		if got, bad := readAll(t, strings.Replace(text, "NAME", want[0].Name, 1)); !slices.Equal(got, want) ||
			bad != nil {
			t.Errorf("%q: %+v, %+v", text, got, bad)
		}
	}
}

func TestBadLineCostsOnlyItself(t *testing.T) {
	for line, reason := range map[string]string{
		"name 10 f": "address", "0x 10 f": "address", "-1 10 f": "address", "10000000000000000 1 f": "address",
		"\x00\x00":     "address",
		"1 2 a\r3 4 b": "CR", "10": "size", "10 1g f": "size", "10 20": "name", "10 20 \t": "name",
		"ffffffffffffffff 2 f": "past the end",
	} {
		got, bad := readAll(t, "1 2 a\n"+line+"\n3 0 b\n")
		if len(got) != 2 || len(bad) != 1 || bad[0].Line != 2 || bad[0].Offset != 6 ||
			!strings.Contains(bad[0].Reason, reason) {
			t.Errorf("%q: %+v, %+v", line, got, bad)
		}
	}
}

func TestLongNameIsCut(t *testing.T) {
	long := "1 2 " + strings.Repeat("n", 200_000) + "\n"
	got, bad := readAll(t, long+"bad\n3 4 b\n")
	if len(got) != 2 || len(got[0].Name) < 60_000 || len(got[0].Name) > 64<<10 || len(bad) != 1 ||
		bad[0].Offset != int64(len(long)) {
		t.Errorf("%d entries, %+v", len(got), bad)
	}
}

func TestReadErrorIsNotTheEnd(t *testing.T) {
	failure := errors.New("disk on fire")
	r := perfmap.NewReader(io.MultiReader(strings.NewReader("1 2 half a na"), iotest.ErrReader(failure)))
	if entry, err := r.Next(); !errors.Is(err, failure) {
		t.Errorf("got %+v, %v", entry, err)
	}
}

func FuzzReader(f *testing.F) {
	f.Add("7fab 1c f\n0x10\t0X2  g h\r\n\nbad\n")
	f.Fuzz(func(t *testing.T, text string) {
		entries, bad := readAll(t, text)
		if len(entries)+len(bad) > strings.Count(text, "\n")+1 {
			t.Fatalf("%d entries and %d faults", len(entries), len(bad))
		}
		for _, e := range entries {
			if e.Name == "" || strings.Contains(e.Name, "\n") || !strings.Contains(text, e.Name) ||
				e.Addr+e.Size < e.Addr {
				t.Fatalf("read %+v", e)
			}
		}
	})
}

// Whatever the Writer accepts is one good line.
func FuzzWriter(f *testing.F) {
	for _, name := range []string{"f", "a\nb\x00c\r", "", "\n", " \t", " padded "} {
		f.Add(uint64(0x7000), uint64(32), name)
	}
	f.Add(^uint64(0), uint64(2), "wraps")
	f.Fuzz(func(t *testing.T, addr, size uint64, name string) {
		var file bytes.Buffer
		w := perfmap.NewWriter(&file)
		refused := w.Write(perfmap.Entry{Addr: addr, Size: size, Name: name})
		if err := w.Flush(); err != nil {
			t.Fatal(err)
		}
		var want []perfmap.Entry
		name = strings.Trim(strings.NewReplacer("\n", " ", "\r", " ", "\x00", " ").Replace(name), " \t")
		if name != "" && addr+size >= addr {
			want = append(want, perfmap.Entry{Addr: addr, Size: size, Name: name})
		}
		if got, bad := readAll(t, file.String()); len(name) < 60_000 && !slices.Equal(got, want) || bad != nil ||
			(refused == nil) != (want != nil) {
			t.Fatalf("error %v; %q reads as %+v, %+v", refused, &file, got, bad)
		}
	})
}

func TestShortNamesArePaddedForPerf(t *testing.T) {
	var text bytes.Buffer
	w := perfmap.NewWriter(&text)
	err := errors.Join(w.Write(perfmap.Entry{Addr: 1, Size: 2, Name: "f"}), w.Flush())
	if got := text.String(); err != nil || got != "1 2 f  \n" {
		t.Errorf("%q, %v", got, err)
	}
}
