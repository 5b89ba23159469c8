// Package pack_test packs real recordings, deletes what they came from, and reads them again.
package pack_test

import (
	"archive/zip"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

const mostBytes = 10_000_000

func TestMain(m *testing.M) {
	if err := harness.Main(m); err != nil {
		log.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// copyIn puts a copy of a file in the session's folder, where the test can delete it.
func copyIn(s *harness.Session, path string) string {
	s.Run("cp", "-L", path, s.Dir)
	return s.Path(filepath.Base(path))
}

// pageData unpacks the parts of an HTML report: the profile, and its source and machine code.
func pageData(t *testing.T, page string) string {
	var data strings.Builder
	for _, part := range regexp.MustCompile(`<script type="application/gzip"[^>]*>([^<]*)`).FindAllStringSubmatch(
		page, -1) {
		z, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(part[1])))
		if err == nil {
			_, err = io.Copy(&data, z)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return data.String()
}

// views returns what each output and command makes of an input.
func views(t *testing.T, input, function string, flags ...string) map[string]string {
	s := harness.NewSession(t)
	outputs := []string{"out.folded", "out.jsonl", "out.json", "out.html"}
	for _, name := range outputs {
		flags = append(flags, "-o", name)
	}
	summary, warnings := s.Run(harness.Jitscope, append([]string{"convert", input}, flags...)...)
	summary, _, _ = strings.Cut(summary, "\nWrote")
	all := map[string]string{"summary": summary, "warnings": warnings}
	all["annotate"], _ = s.Run(harness.Jitscope, "annotate", input, function)
	for _, name := range outputs {
		all[name] = read(t, s.Path(name))
	}
	all["out.html"] = pageData(t, all["out.html"])
	for name, text := range all {
		all[name] = strings.ReplaceAll(text, input, "INPUT") // a warning, such as of lost samples, names the input
	}
	return all
}

// travel packs a recording, deletes the session's whole folder, and compares every view.
// It returns the pack and the views.
func travel(t *testing.T, s *harness.Session, recording, function string) (string, map[string]string) {
	t.Helper()
	pack := filepath.Join(t.TempDir(), "run.jitpack")
	want := views(t, recording, function, "-o", pack)
	s.Convert(recording, "--no-lines") // has the runtime's files in /tmp removed at the end
	if err := os.RemoveAll(s.Dir); err != nil {
		t.Fatal(err)
	}
	for name, got := range views(t, pack, function) {
		if got != want[name] {
			at := 0
			for at < min(len(got), len(want[name])) && got[at] == want[name][at] {
				at++
			}
			at = max(at-150, 0)
			t.Errorf("%s differs:\n   from the pack: %.400s\nfrom the recording: %.400s", name,
				got[at:], want[name][at:])
		}
	}
	size := len(read(t, pack))
	t.Logf("the pack has %d bytes", size)
	if size > mostBytes {
		t.Errorf("that is over %d", mostBytes)
	}
	return pack, want
}

func expect(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Errorf("nothing matches %s in:\n%.2000s", pattern, text)
	}
}

func TestNode(t *testing.T) {
	s := harness.NewSession(t)
	node, script := copyIn(s, harness.Need(t, "node")), copyIn(s, harness.Workload("primes.js"))
	recording := s.Perf("--call-graph", "dwarf,32768", "--", node, "--perf-prof", "--perf-prof-unwinding-info", script)
	_, got := travel(t, s, recording, "countPrimes")
	expect(t, got["out.folded"], `(?m)^node;_start[^;]*;.*node::Start;.*;countPrimes`)
	expect(t, got["annotate"], `function countPrimes`)
	expect(t, got["out.html"], `function countPrimes`)
}

func TestCPython(t *testing.T) {
	s := harness.NewSession(t)
	original, err := filepath.EvalSymlinks(harness.Need(t, "py313/bin/python"))
	if err != nil {
		t.Fatal(err)
	}
	prefix := filepath.Dir(filepath.Dir(original))
	s.Env = []string{"PYTHONHOME=" + prefix, "JITDUMPDIR=" + s.Dir}
	recording := s.Perf("--call-graph", "dwarf,32768", "--", copyIn(s, original), "-X", "perf_jit",
		copyIn(s, harness.Workload("primes.py")))
	_, got := travel(t, s, recording, "is_prime")
	expect(t, got["out.folded"], `(?m);main[^;]*;count_primes;.*is_prime`)
}

func TestCPlusPlus(t *testing.T) {
	for name, commands := range map[string][][]string{
		"with DWARF": nil,
		"with a debug file": {
			{"objcopy", "--only-keep-debug", "--compress-debug-sections", "grid", "grid.debug"},
			{"objcopy", "--strip-all", "--add-gnu-debuglink=grid.debug", "grid"},
		},
		"with DWARF but no symbols": {{"objcopy", "--strip-all", "--keep-section=.debug_*", "grid"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := harness.NewSession(t)
			flags := []string{"-O2", "-g", "-o", "grid", copyIn(s, harness.Root("e2e", "pack", "testdata", "grid.cc"))}
			if name == "with a debug file" { // only that file can then unwind it, and only a checksum identifies it
				flags = append(flags, "-fno-asynchronous-unwind-tables", "-fno-exceptions", "-Wl,--build-id=none")
			}
			s.Run(harness.Need(t, "g++"), flags...)
			for _, command := range commands {
				s.Run(harness.Need(t, command[0]), command[1:]...)
			}
			_, got := travel(t, s, s.Perf("--call-graph", "dwarf", "--", s.Path("grid")), "grid::step")
			expect(t, got["out.folded"], `;main;grid::step;grid::blur<3>;grid::mix `)
			expect(t, got["annotate"], `(?s)blur<3>\(cells, at\).*imul`)
		})
	}
}

// Other tools need only the manifest: perf lists the addresses, and nm's symbols name them.
func TestOtherToolsReadAPack(t *testing.T) {
	s := harness.NewSession(t)
	s.Run(harness.Need(t, "g++"), "-O2", "-o", "grid", harness.Root("e2e", "pack", "testdata", "grid.cc"))
	want := harness.CountHolding(s.Convert(s.Perf("--", s.Path("grid")), "-o", "run.jitpack"), "grid4step")
	archive, err := zip.OpenReader(s.Path("run.jitpack"))
	if err == nil {
		err = errors.Join(os.CopyFS(s.Path("unpacked"), archive), archive.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	var manifest struct {
		Modules   []struct{ Path, Entry string }
		Processes []struct {
			Mappings []struct {
				Module int
				Bias   string
			}
		}
	}
	if err := json.Unmarshal([]byte(read(t, s.Path("unpacked/manifest.json"))), &manifest); err != nil {
		t.Fatal(err)
	}
	var start, size, bias uint64
	for _, m := range manifest.Processes[len(manifest.Processes)-1].Mappings {
		if module := manifest.Modules[m.Module]; module.Path == s.Path("grid") {
			symbols, _ := s.Run(harness.Need(t, "nm"), "-S", filepath.Join("unpacked", module.Entry))
			_, _ = fmt.Sscanf(m.Bias+" "+regexp.MustCompile(`(?m)^.* T _ZN4grid4step`).FindString(symbols),
				"%v %x %x", &bias, &start, &size)
		}
	}
	addresses, _ := s.Run(harness.Need(t, "perf"), "script", "-i", "unpacked/perf.data", "-G", "-F", "ip")
	got := 0
	for field := range strings.FieldsSeq(addresses) {
		if ip, _ := strconv.ParseUint(field, 16, 64); ip-bias-start < size {
			got++
		}
	}
	if got != want || got == 0 {
		t.Errorf("%d samples lie in the function, and jitscope names %d", got, want)
	}
}

func TestRecordWritesAPack(t *testing.T) {
	s := harness.NewSession(t)
	s.Run(harness.Jitscope, "record", "-o", "run.jitpack", "-o", "run.jsonl", "--", harness.Need(t, "node"),
		harness.Workload("primes.js"), "300")
	if samples := s.Convert("run.jitpack"); harness.CountHolding(samples, "countPrimes") == 0 ||
		read(t, s.Path("samples.jsonl")) != read(t, s.Path("run.jsonl")) {
		t.Errorf("the pack's %d samples are not the recorded ones", len(samples))
	}
}
