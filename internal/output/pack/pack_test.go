package pack_test

import (
	"archive/zip"
	"bytes"
	"debug/elf"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/format/binread"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/output/pack"
	"github.com/jitscope/jitscope/internal/output/report"
	"github.com/jitscope/jitscope/internal/testkit"
	"github.com/jitscope/jitscope/jitdump"
)

const (
	pid     = testkit.PID
	code    = testkit.Code
	library = 0x5500_0000_0000
	kernel  = 0xffff_ffff_8100_0000
)

var libraryFile = testkit.ELF{TextOffset: 0x1000, TextAddr: 0x2000, BuildID: []byte(
	"0123456789abcdefghij"), Symbols: []testkit.Symbol{
	{Name: "entry", Addr: 0x2000, Size: 0x40}, {Name: "idle", Addr: 0x2400, Size: 0x40},
}}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func open(t testing.TB, path string, options convert.Options) *convert.Result {
	t.Helper()
	result, err := convert.Run(t.Context(), path, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = result.Close() })
	return result
}

func export(t testing.TB, result *convert.Result, format string) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := result.Write(t.Context(), &out, must(convert.FormatNamed(format))); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func save(t testing.TB, content []byte) string {
	path := filepath.Join(t.TempDir(), "any-name")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// describe spells out all that commands can learn from a conversion.
func describe(t testing.TB, r *convert.Result) string {
	text := string(export(t, r, "jsonl")) + string(export(t, r, "folded")) + string(export(t, r, "firefox")) +
		fmt.Sprintf("%+v\n", r.Meta)
	for _, d := range r.Diagnostics {
		text += fmt.Sprintln(d.Code, d.Message, d.Samples)
	}
	for i := range r.Symbols {
		text += fmt.Sprintln(r.Code.Bytes(int32(i)))
	}
	lister := report.NewLister(r.Profile, report.Limits{})
	for i := range r.Functions {
		text += fmt.Sprintf("%+v\n", lister.List(int32(i)))
	}
	r.Code.Compilations(func(c model.Compilation) { text += fmt.Sprintln(c) })
	return text
}

// roundTrip packs a recording, deletes its files, and requires the same from the pack and from a pack of that.
func roundTrip(
	t *testing.T, r *testkit.Recording, path string, options convert.Options,
) (original *convert.Result, packed []byte) {
	t.Helper()
	original = open(t, path, options)
	want := describe(t, original)
	packed = export(t, original, "jitpack")
	_ = original.Close()
	if err := os.RemoveAll(r.Dir); err != nil {
		t.Fatal(err)
	}
	first := open(t, save(t, packed), convert.Options{})
	second := open(t, "-", convert.Options{Stdin: bytes.NewReader(export(t, first, "jitpack"))})
	for _, result := range []*convert.Result{first, second} {
		if got := describe(t, result); got != want {
			same := 0
			for same < min(len(got), len(want)) && got[same] == want[same] {
				same++
			}
			from := max(same-100, 0)
			t.Fatalf("from %s:\n%.250q\nfrom the recording:\n%.250q", result.Input.Name, got[from:], want[from:])
		}
	}
	return original, packed
}

func entriesOf(packed []byte) map[string][]byte {
	entries := map[string][]byte{}
	for _, f := range must(zip.NewReader(bytes.NewReader(packed), int64(len(packed)))).File {
		entries[f.Name] = must(io.ReadAll(must(f.Open())))
	}
	return entries
}

func expectStacks(t *testing.T, result *convert.Result, want ...string) {
	t.Helper()
	if got := testkit.Stacks(result.Profile); !slices.Equal(got, want) {
		t.Fatalf("stacks:\n got %q\nwant %q", got, want)
	}
}

// mixed records JIT, mapped, native and kernel code, in two processes that share a library.
func mixed(t testing.TB, order binread.Order) *testkit.Recording {
	r := testkit.New(t)
	r.Order = order
	script := r.WriteFile("app.js", []byte("// first\r\nfunction hot() {}\r\n"))
	dump := r.Runtime()
	dump.Lines(1, code, jitdump.DebugEntry{Addr: code, Line: 2, File: script})
	dump.Load(1, code, 0x40, "JS:*hot "+script+":2:1")
	r.PerfMap(pid, fmt.Sprintf("%x 10 mapped\n", code+0x100))
	r.Map(1, pid, library, 0x1000, r.WriteFile("lib.so", libraryFile.Bytes()), 0x1000)
	r.Start(1, pid+1)
	r.Map(1, pid+1, library+0x8000, 0x1000, r.WriteFile("other/copy.so", libraryFile.Bytes()), 0x1000)
	r.Mmap(0, perfdata.Mmap{
		PID: -1, Addr: kernel, Size: 1 << 20, Offset: kernel, Prot: perfdata.ProtExec,
		Path: perfdata.KernelPath + "_text",
	})
	r.WriteFile("kallsyms",
		[]byte("ffffffff81000000 T _text\nffffffff81000100 T do_read\nffffffff81000200 t "+
			"unsampled\nffffffff81000300 D data\n"))
	r.Hit(2, pid, code+1, code+0x101, library+1)
	r.Hit(3, pid+1, library+0x8001)
	for _, ip := range []uint64{kernel + 0x1ff, kernel + 0x310} {
		r.Sample(perfdata.ModeKernel, &perfdata.Sample{
			IP: ip, PID: pid, TID: pid, Time: testkit.At(4), Callchain: []uint64{perfdata.ContextKernel, ip},
		})
	}
	return r
}

func TestEveryKindOfCodeSurvives(t *testing.T) {
	for _, order := range []binread.Order{binread.Little, binread.Big} {
		r := mixed(t, order)
		original, packed := roundTrip(t, r, r.Save(), convert.Options{})
		script := filepath.Join(r.Dir, "app.js")
		expectStacks(t, original, fmt.Sprintf("JS:*hot %s:2:1@%[1]s:2 < mapped < entry", script),
			"entry", "do_read", "?")
		if all := testkit.Unpacked(t, packed); !bytes.Contains(all, []byte("function hot")) ||
			bytes.Contains(all, []byte("unsampled")) {
			t.Error("the pack lacks the source, or has kernel names that it does not need")
		}
	}
}

func TestManifestLetsOtherToolsSymbolize(t *testing.T) {
	result := open(t, mixed(t, binread.Little).Save(), convert.Options{})
	path := filepath.Join(t.TempDir(), "run.jitpack")
	if err := result.WriteFile(t.Context(), path, must(convert.FormatOf(path))); err != nil {
		t.Fatal(err)
	}
	if mode := must(os.Stat(path)).Mode().Perm(); mode != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the pack has mode %v", mode)
	}
	entries := entriesOf(must(os.ReadFile(path)))
	var m struct {
		Format    string
		Version   int
		Modules   []struct{ Path, BuildID, Entry string }
		Processes []struct {
			PID      int
			Mappings []struct {
				Module           int
				Start, End, Bias string
			}
			Dumps, Maps []struct{ Entry string }
		}
	}
	if err := json.Unmarshal(entries["manifest.json"], &m); err != nil || m.Format != "jitpack" || m.Version != 2 {
		t.Fatalf("%v in %s", err, entries["manifest.json"])
	}
	if len(m.Modules) != 2 || m.Modules[1].BuildID != fmt.Sprintf("%x", libraryFile.BuildID) {
		t.Errorf("two copies of a library: %+v", m.Modules)
	}
	if got := fmt.Sprint(m.Processes[1].Mappings); got != "[{1 0x550000008000 0x550000009000 0x550000006000}]" {
		t.Errorf("mappings: %s", got)
	}
	if p := m.Processes[0]; !bytes.HasPrefix(entries[p.Dumps[0].Entry], []byte("DTiJ")) ||
		!bytes.HasSuffix(entries[p.Maps[0].Entry], []byte("mapped\n")) {
		t.Errorf("dumps and maps: %+v", p)
	}
	stored := must(elf.NewFile(bytes.NewReader(entries[m.Modules[0].Entry])))
	text := must(stored.Section(".text").Data())
	if symbols := must(stored.Symbols()); len(symbols) != 1 || symbols[0].Name != "entry" || text[0x3f] != 0x90 ||
		text[0x400] != 0 {
		t.Errorf("want the sampled symbol and its code alone: %v", symbols)
	}
}

func TestWarningsKeepTheirMeaning(t *testing.T) {
	r := testkit.New(t)
	dump := r.Runtime()
	dump.Load(1, code, 0x10, "whole")
	dump.Load(1, code+0x10, 0x10, "cut")
	dump.Edit = func(b []byte) []byte { return b[:len(b)-5] }
	r.Start(1, pid+1)
	r.Map(1, pid+1, 0x7d00_0000_0000, 4096, r.WriteFile("jit-1.dump", nil), 0)
	r.Map(1, pid, library, 0x1000, "/nowhere/caf\xe9.so", 0)
	r.Map(1, pid, library+0x1000, 0x1000, r.WriteFile("precompiled.dll", []byte("MZ and more")), 0)
	r.Mmap(testkit.At(1), perfdata.Mmap{
		PID: pid, Addr: library + 0x2000, Size: 0x1000, Prot: perfdata.ProtExec, BuildID: []byte("older"),
		Path: r.WriteFile("lib.so", libraryFile.Bytes()),
	})
	r.Hit(2, pid, code, library+1, library+0x1001, library+0x2001)
	r.Hit(2, pid+1, code)
	r.Lost(testkit.At(3), 5)
	r.Hit(4, pid, code)
	r.Buf = r.Buf[:len(r.Buf)-8]
	original, _ := roundTrip(t, r, r.Save(), convert.Options{})
	codes := map[string]int{}
	for _, d := range original.Diagnostics {
		codes[d.Code]++
	}
	if want := map[string]int{
		"damaged-recording": 1, "lost-samples": 1, "damaged-dump": 2, "missing-binary": 2, "wrong-binary": 1,
	}; !maps.Equal(codes, want) {
		t.Errorf("warnings: %v", original.Diagnostics)
	}
}

func TestOnlyNamedFoldersAreSearched(t *testing.T) {
	r := testkit.New(t)
	r.Start(0, pid)
	r.Map(1, pid, library, 0x1000, filepath.Join(r.Dir, "late.so"), 0x1000)
	r.Hit(2, pid, library+1, code+1)
	path := r.WriteFile("run.jitpack", export(t, open(t, r.Save(), convert.Options{}), "jitpack"))
	r.WriteFile("late.so", libraryFile.Bytes())
	r.PerfMap(pid, fmt.Sprintf("%x 10 mapped\n", code))
	expectStacks(t, open(t, path, convert.Options{}), "? < ?")
	expectStacks(t, open(t, path, convert.Options{SymbolDirs: []string{t.TempDir()}}), "? < ?")
	expectStacks(t, open(t, path, convert.Options{SymbolDirs: []string{r.Dir}}), "entry < mapped")
}

func TestOmittedCodeIsNotShownAsZeros(t *testing.T) {
	packed := export(t, open(t, mixed(t, binread.Little).Save(), convert.Options{}), "jitpack")
	for range 2 {
		result := open(t, save(t, packed), convert.Options{})
		if got, err := must(result.Images.Binaries[0].Open()).ReadAddr(0x2400, 0x40); err == nil ||
			!strings.Contains(err.Error(), "only the code") {
			t.Errorf("an unsampled function reads as %x, %v", got, err)
		}
		packed = export(t, result, "jitpack")
	}
}

func withStackCopies(r *testkit.Recording) {
	r.Event.SampleType |= perfdata.SampleRegsUser | perfdata.SampleStackUser
	r.Event.RegsUser, r.Event.StackUser = 1<<6|1<<7|1<<8, 8192 // the frame, stack and instruction pointers
}

func hitWithStack(r *testkit.Recording, ms float64, pid int32, ip uint64, stack []byte) {
	r.Sample(perfdata.ModeUser, &perfdata.Sample{
		IP: ip, PID: pid, TID: pid, Time: testkit.At(ms), RegsABI: 2,
		Regs: []uint64{0, 0x7ffc_0000_0000, ip}, Stack: stack,
		Callchain: []uint64{perfdata.ContextUser, ip},
	})
}

func TestPIDLeavesOtherProcessesOut(t *testing.T) {
	const parent, chosen, child, stranger = pid, pid + 1, pid + 2, pid + 3
	r := testkit.New(t)
	withStackCopies(r)
	dump := r.Runtime()
	dump.Load(1, code, 0x10, "inherited")
	r.PerfMap(parent, fmt.Sprintf("%x 10 borrowed\n%x 10 SECRET-line\n", code+0x100, code+0x200))
	r.Map(1, parent, library, 0x1000, r.WriteFile("lib.so", libraryFile.Bytes()), 0x1000)
	hitWithStack(r, 1.5, parent, code, []byte("SECRET-stack-of-parent"))
	r.Fork(2, parent, chosen)
	r.Fork(3, chosen, child)
	dump.Load(4, code+0x20, 0x10, "SECRET-function")
	r.Comm(testkit.At(4), perfdata.Comm{PID: parent, TID: parent, Name: "SECRET-name"})
	r.Comm(testkit.At(4), perfdata.Comm{PID: stranger, TID: stranger, Name: "SECRET-program", Exec: true})
	r.Dump(4, stranger, jitdump.Header{}).Load(4, code, 0x10, "SECRET-code")
	secretLibrary := r.WriteFile("SECRET.so", testkit.ELF{TextOffset: 0x1000, BuildID: []byte("SECRET-id")}.Bytes())
	r.Info.BuildIDs = map[string][]byte{secretLibrary: []byte("SECRET-id")}
	r.Map(4, stranger, library, 0x1000, secretLibrary, 0x1000)
	hitWithStack(r, 5, stranger, code, []byte("SECRET-stack"))
	hitWithStack(r, 5, chosen, code, []byte("SECRET-stack-of-its-own"))
	hitWithStack(r, 6, child, library, nil)
	hitWithStack(r, 7, child, code+0x100, nil)
	// An unrelated program gets the child's pid.
	r.Fork(8, stranger, child)
	hitWithStack(r, 9, child, code, []byte("SECRET-stack-of-successor"))
	original, packed := roundTrip(t, r, r.Save(), convert.Options{PIDs: []int32{chosen}})
	for i, want := range []string{"inherited", "entry", "borrowed"} {
		if stacks := testkit.Stacks(original.Profile); len(stacks) != 3 || !strings.HasPrefix(stacks[i], want) {
			t.Errorf("stacks: %q", stacks)
		}
	}
	all := testkit.Unpacked(t, packed)
	if at := bytes.Index(all, []byte("SECRET")); at >= 0 {
		t.Errorf("the pack holds %.30q", all[max(at, 0):])
	}
}

func TestEventNarrowsAPack(t *testing.T) {
	r := testkit.New(t)
	r.Runtime().Load(1, code, 0x10, "f")
	r.Hit(2, pid, code)
	r.Event = testkit.NewEvent("page-faults", 2)
	r.Events = append(r.Events, r.Event)
	r.Hit(3, pid, code+1)
	original, _ := roundTrip(t, r, r.Save(), convert.Options{Event: "page-faults"})
	expectStacks(t, original, "f")
}

func TestLayoutsAndLargeRecordings(t *testing.T) {
	pack.SpillEarly(t)
	for _, layout := range []string{"file", "pipe", "folder"} {
		r := testkit.New(t)
		withStackCopies(r)
		r.Runtime().Load(1, code, 0x1000, "f")
		random, stack := rand.NewChaCha8([32]byte{}), make([]byte, 8000)
		var second []byte
		for i := range 1200 {
			_, _ = random.Read(stack[:300])
			start := len(r.Buf)
			hitWithStack(r, float64(2+i^1), pid, code+uint64(i), stack)
			if layout == "folder" && i%3 == 0 {
				second, r.Buf = append(second, r.Buf[start:]...), r.Buf[:start]
			}
		}
		path := r.Save()
		content := must(os.ReadFile(path))
		switch layout {
		case "pipe":
			var pipe bytes.Buffer
			if err := must(perfdata.Open(perfdata.Part{
				Data: bytes.NewReader(content), Size: int64(len(content)),
			})).WritePipe(t.Context(), &pipe); err != nil {
				t.Fatal(err)
			}
			path = r.WriteFile("pipe.data", pipe.Bytes())
		case "folder":
			r.WriteFile("threads/data.0", second)
			path = filepath.Dir(r.WriteFile("threads/data", content))
		}
		if original, packed := roundTrip(t, r, path, convert.Options{}); original.Samples.Len() != 1200 ||
			len(packed) > 1<<20 {
			t.Errorf("%s: %d samples in %d bytes", layout, original.Samples.Len(), len(packed))
		}
	}
}

func TestRecordingOfNothing(t *testing.T) {
	r := testkit.New(t)
	r.Start(0, pid)
	roundTrip(t, r, r.Save(), convert.Options{})
}

// Its manifest compresses so well that only padding keeps the pack within the limit.
func TestRepetitivePackIsStillReadable(t *testing.T) {
	r := testkit.New(t)
	r.Start(0, pid)
	path := r.WriteFile("lib.so", libraryFile.Bytes())
	r.Map(1, pid, library, 0x1000, path, 0x1000)
	r.Hit(2, pid, library)
	for i := range 2000 {
		r.Comm(testkit.At(3), perfdata.Comm{PID: pid, TID: pid, Name: strings.Repeat("ab"[i%2:][:1], 20_000)})
	}
	packed := export(t, open(t, r.Save(), convert.Options{}), "jitpack")
	if entriesOf(packed)["padding"] == nil {
		t.Error("the pack was within the limit by itself")
	}
	expectStacks(t, open(t, save(t, packed), convert.Options{}), "entry")
}

func TestLargeSymbolTableNamesAlike(t *testing.T) {
	file := libraryFile
	file.Symbols = nil
	for i := range uint64(1024) {
		// Four aliases that rank equally share each address, and the addresses are out of order.
		s := testkit.Symbol{Name: fmt.Sprintf("f%04d", i*577%1024), Addr: 0x2000 + i*77%256*8, Size: 8}
		if i < 512 && i%2 == 0 {
			s.Unit = fmt.Sprintf("unit%d.c", i)
			file.Symbols = slices.Insert(file.Symbols, 0, s)
		} else {
			file.Symbols = append(file.Symbols, s)
		}
	}
	content := file.Bytes()
	r := testkit.New(t)
	r.Start(0, pid)
	r.Map(1, pid, library, 0x1000, r.WriteFile("lib.so", content), 0x1000)
	for i := range uint64(256) {
		r.Hit(2, pid, library+i*8)
	}
	roundTrip(t, r, r.Save(), convert.Options{})
}
