package inject_test

import (
	"debug/elf"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
	"github.com/jitscope/jitscope/internal/testkit"
	"github.com/jitscope/jitscope/jitdump"
)

// checkELF has each tool read the whole file without a complaint.
func (s session) checkELF(path string) {
	for _, command := range []string{
		"readelf -aW -w", "llvm-readelf -a", "llvm-dwarfdump --verify", "llvm-dwarfdump -a", "llvm-objdump -t", "nm",
	} {
		words := strings.Fields(command)
		if _, said := s.Run(harness.Need(s.t, words[0]), append(words[1:], path)...); said != "" {
			s.t.Errorf("%s says: %s", command, said)
		}
	}
}

// positions returns what a tool makes of each address, as "function file:line".
func (s session) positions(tool, path string, addrs []string) (found []string) {
	out, _ := s.Run(harness.Need(s.t, tool), append([]string{"-f", "-e", path}, addrs...)...)
	for lines := strings.Split(out, "\n"); len(lines) > 1; lines = lines[2:] {
		found = append(found, lines[0]+" "+lines[1])
	}
	return found
}

func TestToolsReadLinesOfNode(t *testing.T) {
	s := newSession(t)
	recordNode(s, "-F", "499")
	s.inject()
	path := s.objects()[0]
	s.checkELF(path)
	f, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	symbols, _ := f.Symbols()
	starts, compilations := map[string]uint64{}, map[string]int{}
	for _, symbol := range symbols {
		starts[symbol.Name] = symbol.Value
		compilations[symbol.Name]++
	}
	// Debian's perf leaves V8's bias in, so the lines are compared with convert's.
	var addrs, want []string
	perfLines := map[string]string{}
	out := s.perf("script", "-i", "ours.data", "--dsos", filepath.Base(path), "--ns", "-F", "time,ip,srcline")
	for _, m := range regexp.MustCompile(`(\d+)\.(\d+): +\w+\n +(primes.*)`).FindAllStringSubmatch(out, -1) {
		perfLines[m[1]+m[2]] = m[3]
	}
	for _, sample := range s.Convert("perf.data") {
		leaf, shown := sample.Frames[0], perfLines[fmt.Sprint(sample.Time)]
		if leaf.Kind != "jit" || leaf.Line == 0 || compilations[leaf.Symbol] != 1 ||
			!strings.HasSuffix(leaf.File, "primes.js") {
			continue
		}
		if shown != fmt.Sprint(filepath.Base(leaf.File), ":", leaf.Line) {
			t.Fatalf("perf shows %q for %+v", shown, leaf)
		}
		offset, _ := strconv.ParseUint(leaf.Offset, 0, 64)
		addrs = append(addrs, fmt.Sprintf("%#x", starts[leaf.Symbol]+offset))
		want = append(want, fmt.Sprintf("%s %s:%d", leaf.Symbol, leaf.File, leaf.Line))
	}
	for _, tool := range []string{"addr2line", "llvm-addr2line"} {
		if got := s.positions(tool, path, addrs); len(want) == 0 || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s gives %q, want %q", tool, got, want)
		}
	}
	id := regexp.MustCompile(`(\w{40}) ` + regexp.QuoteMeta(path)).FindStringSubmatch(s.perf("buildid-list", "-i",
		"ours.data"))
	if notes, _ := s.Run("readelf", "-n", path); id == nil || !strings.Contains(notes, id[1]) {
		t.Errorf("perf has the build id %q, and the file:%s", id, notes)
	}
}

func TestToolsReadOtherMachines(t *testing.T) {
	for _, h := range []jitdump.Header{
		{Machine: uint32(elf.EM_AARCH64)}, {Machine: uint32(elf.EM_386)}, {
			Machine: uint32(elf.EM_S390), BigEndian: true,
		},
	} {
		r := testkit.New(t)
		r.Start(0, testkit.PID)
		d := r.Dump(0, testkit.PID, h)
		d.Lines(1, testkit.Code, jitdump.DebugEntry{Addr: testkit.Code, File: "/a.src", Line: 3}, jitdump.DebugEntry{
			Addr: testkit.Code + 8, File: "/b.src", Line: 90,
		})
		d.Load(1, testkit.Code, 32, "compiled")
		r.PerfMap(testkit.PID, fmt.Sprintf("%x 100 listed\n", testkit.Code+0x100))
		r.Hit(2, testkit.PID, testkit.Code, testkit.Code+0x108)
		r.Save()
		s := newSession(t)
		s.Dir = r.Dir
		s.inject()
		var found []string
		for _, path := range s.objects() {
			s.checkELF(path)
			for _, tool := range []string{"addr2line", "llvm-addr2line"} {
				found = append(found, s.positions(tool, path, []string{"0x1007", "0x101f"})...)
			}
		}
		if text := fmt.Sprint(found); strings.Count(text, "compiled /a.src:3 compiled /b.src:90") != 2 ||
			!strings.Contains(text, "listed") {
			t.Errorf("%v: %s", elf.Machine(h.Machine), text)
		}
		if stack := s.script("ours.data")[0]; fmt.Sprint(jitNames(stack)) != "[compiled listed]" {
			t.Errorf("%v: perf shows %v", elf.Machine(h.Machine), stack)
		}
	}
}
