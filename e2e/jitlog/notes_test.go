//go:build linux

package jitlog_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
	"github.com/jitscope/jitscope/jitdump"
	"github.com/jitscope/jitscope/jitlog"
)

func TestNotesOfAFunction(t *testing.T) {
	eachWriter(t, func(t *testing.T, d *driver) {
		d.open(0, jitlog.Both)
		d.do("func", 0, "f", 0x1000, frameless, "a.x", 128)
		d.do("table", 0, jitlog.AMD64, 0, 24)
		d.do("tier", 0, "mid\ntier")
		d.do("inline", 0, "inner", 4, 5, 8, "b.x")
		d.do("inline", 0, "middle", 4, 9, 7, "")
		d.do("load", 0, 0)
		d.do("move", 0, 0, 0x2000)
		d.do("move", 0, 0, 0x3000)
		d.do("unload", 0, 0)
		d.do("func", 1, "", 0x1000, "", "", 0)
		d.fail("unload", 0, 1)

		listed, _ := d.Run(harness.Jitscope, "inspect", d.dump())
		listed = regexp.MustCompile(`(?m)^ *\d+  (HEADER|LOAD|UNWINDING_INFO).*\n|^ *\d* +| size=\d+ time=\d+`).
			ReplaceAllString(listed, "")
		expect(t, "notes", listed, fmt.Sprintf(`DETAILS addr=0x1000 tier="mid tier"
start=4 end=5 name=inner call_line=8 call_file=b.x
start=4 end=9 name=middle call_line=7 call_file=a.x
MOVED addr=0x2000 old_addr=0x1000 old_index=1
MOVED addr=0x3000 old_addr=0x2000 old_index=2
UNLOAD addr=0x3000 pid=%d code_size=10
`, d.pid))
		verdict, _ := d.Run(harness.Jitscope, "check", d.dump())
		contains(t, verdict, "1 function, no faults")
		lines, _ := d.Run(harness.Jitscope, "perfmap", d.dump())
		expect(t, "the dump as a map", lines, read(t, d.perfMap()))
	})
}

func TestTiersInliningAndUnloading(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the client writes x86-64 code")
	}
	client := cc("tiers", "gcc", "-std=c99", "-fno-omit-frame-pointer", "e2e/jitlog/testdata/tiers.c").build(t)[0]
	s := harness.NewSession(t)
	s.Env = []string{"JITDUMPDIR=" + s.Dir, "JITLOG=both"} // The map must not bring the freed name back.
	recording := s.Perf("-g", "-F", "999", "--", "sh", "-c", `exec "$0" >ends`, client)
	var ends [3]uint64
	_, err := fmt.Sscan(read(t, s.Path("ends")), &ends[0], &ends[1], &ends[2])
	must(t, err)
	dump := onlyDump(t, s)
	passesCheck(t, s, dump)

	s.Run(harness.Jitscope, "convert", recording, "-o", "p.jitpack")
	for _, input := range []string{recording, "p.jitpack"} {
		var phases [4][]string
		for _, sample := range s.Convert(input) {
			phase, _ := slices.BinarySearch(ends[:], sample.Time)
			if story := generatedFrames(sample); story != "" {
				phases[phase] = append(phases[phase], story)
			}
		}
		for phase, want := range []string{
			"spin baseline /src/lib.x:21 false; total baseline /src/app.x:2 false; ",
			"spin optimized /src/lib.x:21 true; total optimized /src/app.x:2 false; ",
			"unknown; ",
		} {
			all := len(phases[phase])
			others := slices.DeleteFunc(phases[phase], func(story string) bool { return story == want })
			mostly(t, fmt.Sprintf("%s has %q, and not %.3q", input, want, others), all-len(others), all)
		}
	}

	withNotes := viewsOfPeers(t, s, recording)
	contains(t, withNotes, " spin\n", " total\n", "lib.x:21")
	removeNotes(t, dump)
	without := strings.Split(viewsOfPeers(t, s, recording), "\n")
	for i, line := range strings.Split(withNotes, "\n") {
		if i >= len(without) || line != without[i] {
			t.Fatalf("with notes a peer shows %q, and without them %q", line, without[i:min(i+1, len(without))])
		}
	}
}

// generatedFrames spells the frames of a sample that lie between the kernel and the client's own code.
func generatedFrames(sample harness.Sample) (story string) {
	for _, f := range sample.Frames {
		switch f.Kind {
		case "native":
			return story
		case "jit":
			story += fmt.Sprintf("%s %s %s:%d %t; ", f.Function, f.Tier, f.File, f.Line, f.Inlined)
		case "unknown":
			story += "unknown; "
		}
	}
	return story
}

// viewsOfPeers returns all that perf says of a recording, and samply's names for each thread.
func viewsOfPeers(t *testing.T, s *harness.Session, recording string) string {
	_, complaints := s.Run("perf", "inject", "--jit", "-i", recording, "-o", "injected.data")
	stacks, _ := s.Run("perf", "script", "-i", "injected.data", "-F", "ip,sym", "--no-inline")
	lines, _ := s.Run("perf", "report", "-i", "injected.data", "-q", "--stdio", "--no-children", "-g", "none",
		"--symbols", "spin,total", "--sort", "sym,srcline")
	s.Run(harness.Need(t, "samply/bin/samply"), "import", "--save-only", "-o", "samply.json", recording)
	names := regexp.MustCompile(`"stringArray":\[.*?"\]`).FindAllString(read(t, s.Path("samply.json")), -1)
	if len(names) == 0 {
		t.Error("samply's profile has no names")
	}
	return complaints + stacks + lines + strings.Join(names, "")
}

func removeNotes(t *testing.T, path string) {
	content := []byte(read(t, path))
	r, err := jitdump.NewReader(bytes.NewReader(content))
	must(t, err)
	const headerSize = 40
	kept := bytes.Clone(content[:headerSize])
	for record, err := r.Next(); err == nil; record, err = r.Next() {
		if record.Type != jitdump.TypeDebugInfo || binary.NativeEndian.Uint64(record.Body[8:]) > 0 {
			kept = append(kept, content[record.Offset:][:record.Size()]...)
		}
	}
	if len(kept) == len(content) {
		t.Fatal("the dump has no notes")
	}
	must(t, os.WriteFile(path, kept, 0o600))
}
