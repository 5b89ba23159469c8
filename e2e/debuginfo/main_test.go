// Package debuginfo_test checks the names, lines and inlined calls of native code against real toolchains.
package debuginfo_test

import (
	"debug/elf"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
	"github.com/jitscope/jitscope/internal/testkit"
)

func TestMain(m *testing.M) {
	if err := harness.Main(m); err != nil {
		log.Fatal(err)
	}
}

func source(name string) string { return harness.Root("e2e", "debuginfo", "testdata", name) }

func must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

// run runs a command line of words without spaces, and returns its output.
func run(t testing.TB, s *harness.Session, line string, more ...string) string {
	t.Helper()
	words := append(strings.Fields(line), more...)
	out, _ := s.Run(harness.Need(t, words[0]), words[1:]...)
	return out
}

func openELF(t testing.TB, path string) *elf.File {
	t.Helper()
	f := must(elf.Open(path))(t)
	t.Cleanup(func() { _ = f.Close() })
	return f
}

// functions returns the function symbols of a file.
func functions(t testing.TB, path string) (found []elf.Symbol) {
	t.Helper()
	for _, s := range must(openELF(t, path).Symbols())(t) {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Size > 0 && s.Section != elf.SHN_UNDEF {
			found = append(found, s)
		}
	}
	return found
}

// spread returns up to about count addresses, spread evenly over the functions' code.
func spread(symbols []elf.Symbol, count uint64) (addrs []uint64) {
	var total, next uint64
	for _, s := range symbols {
		total += s.Size
	}
	for _, s := range symbols {
		for ; next < s.Size; next += total/count | 1 {
			addrs = append(addrs, s.Value+next)
		}
		next -= s.Size
	}
	return addrs
}

// named returns every address of the functions whose symbols start with name.
func named(t testing.TB, path, name string) (addrs []uint64) {
	t.Helper()
	for _, s := range functions(t, path) {
		if strings.HasPrefix(s.Name, name) {
			addrs = append(addrs, spread([]elf.Symbol{s}, s.Size+1)...)
		}
	}
	if len(addrs) == 0 {
		t.Fatalf("%s has no function %s", path, name)
	}
	return addrs
}

// recordAt writes a recording with a sample at each link-time address of a binary.
func recordAt(t testing.TB, binary string, addrs []uint64) string {
	t.Helper()
	const page = 0xfff
	r, f, bias := testkit.New(t), openELF(t, binary), uint64(0x7c00_0000_0000)
	if f.Type == elf.ET_EXEC {
		bias = 0
	}
	r.Start(0, testkit.PID)
	for _, p := range f.Progs {
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 {
			r.Map(1, testkit.PID, bias+p.Vaddr&^page, (p.Vaddr&page+p.Memsz+page)&^page, binary, p.Off&^page)
		}
	}
	for i, addr := range addrs {
		r.Hit(float64(2+i), testkit.PID, bias+addr)
	}
	return r.Save()
}

// convert returns the frames of each sample, from the leaf, and the warnings.
func convert(
	t testing.TB, s *harness.Session, recording string, flags ...string,
) (stacks [][]harness.Frame, warnings string) {
	t.Helper()
	_, warnings = s.Run(harness.Jitscope, append([]string{
		"convert", recording, "-q", "-o", "samples.jsonl",
	}, flags...)...)
	for _, sample := range s.ReadSamples(s.Path("samples.jsonl")) {
		stacks = append(stacks, sample.Frames)
	}
	return stacks, warnings
}

// debugFileOf returns the installed debug file of a system library.
func debugFileOf(t testing.TB, s *harness.Session, library, debianPackage string) string {
	t.Helper()
	_, id, _ := strings.Cut(run(t, s, "readelf -n", library), "Build ID: ")
	id, _, _ = strings.Cut(id, "\n")
	path := filepath.Join("/usr/lib/debug/.build-id", id[:2], id[2:]+".debug")
	if _, err := os.Stat(path); err != nil {
		harness.Missing(t, debianPackage+" is not installed")
	}
	return path
}

func systemLibrary(t testing.TB, s *harness.Session, name string) string {
	t.Helper()
	return must(filepath.EvalSymlinks(strings.TrimSpace(run(t, s, "g++ -print-file-name="+name))))(t)
}

// withDWARF returns the functions that lie in some unit of a file's DWARF.
func withDWARF(t testing.TB, path string) []elf.Symbol {
	t.Helper()
	data, err := openELF(t, path).DWARF()
	if err != nil {
		return nil
	}
	var ranges [][2]uint64
	for r := data.Reader(); ; r.SkipChildren() {
		unit := must(r.Next())(t)
		if unit == nil {
			break
		}
		ranges = append(ranges, must(data.Ranges(unit))(t)...)
	}
	return slices.DeleteFunc(functions(t, path), func(s elf.Symbol) bool {
		return !slices.ContainsFunc(ranges, func(r [2]uint64) bool { return s.Value >= r[0] && s.Value < r[1] })
	})
}

const (
	dropUnused = " -ffunction-sections -Wl,--gc-sections"
	gcc        = "g++ -gdwarf-5"
	gccLTO     = gcc + " -flto"
	clang      = "clang++-14 -gdwarf-5 -fuse-ld=lld" + dropUnused
)

// A build is a program that several tests use, and only the first compiles.
type build struct {
	sync.Mutex
	app []byte
}

var builds sync.Map // by command

func buildOnce(t testing.TB, s *harness.Session, command string, sources ...string) {
	t.Helper()
	known, _ := builds.LoadOrStore(command, &build{})
	b := known.(*build)
	b.Lock()
	defer b.Unlock()
	if b.app == nil || strings.Contains(command, "split-dwarf") { // that writes further files
		run(t, s, command+" -o app", sources...)
		b.app = must(os.ReadFile(s.Path("app")))(t)
	} else if err := os.WriteFile(s.Path("app"), b.app, 0o700); err != nil {
		t.Fatal(err)
	}
}

func buildShapes(t testing.TB, s *harness.Session, compiler string) {
	t.Helper()
	buildOnce(t, s, compiler+" -O2", source("shapes.cc"), source("tally.cc"))
}

func buildRust(t testing.TB, s *harness.Session, flags string) {
	t.Helper()
	// rustup keeps its toolchains under the real home.
	s.Env = append(s.Env, "HOME="+os.Getenv("HOME"))
	buildOnce(t, s, "rustc "+flags, source("words.rs"))
	s.Env = s.Env[:len(s.Env)-1]
}
