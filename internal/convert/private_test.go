package convert_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/testkit"
)

const kernelText = 0xffff_ffff_9a20_0000

// secretive records a program that has the word SECRET wherever a recording can hold its data.
func secretive(t *testing.T) *testkit.Recording {
	r := testkit.New(t)
	r.Event.SampleType |= perfdata.SampleRaw | perfdata.SampleRegsUser | perfdata.SampleStackUser
	r.Event.RegsUser, r.Event.StackUser = 15<<5, 64
	r.Info.Command = strings.Fields("perf record -o SECRET-output -- node app.js --key=SECRET-argument")
	r.Info.Execs = []perfdata.Exec{{PID: pid, Words: strings.Fields("node record -- SECRET-child")}}
	r.Info.Version = "SECRET-feature"
	file := r.WriteFile("app.js",
		[]byte("function hot() {\n  /in+source/;\n}\n\n\n\nfunction cold() { 'SECRET-source' }\n"))
	library := testkit.ELF{TextOffset: 0x1000, TextAddr: 0x1000, Symbols: []testkit.Symbol{
		{Name: "warm", Addr: 0x1000, Size: 0x10}, {Name: "SECRET_symbol", Addr: 0x1010, Size: 0x10},
	}}.Bytes()
	copy(library[0x1010:], "SECRET-code")
	d := r.Runtime()
	r.Map(0, pid, 0x400000, 0x1000, r.WriteFile("lib.so", library), 0x1000)
	r.Map(0, pid, 0x500000, 0x1000, "/lib/SECRET-unsampled.so", 0)
	r.Mmap(0, perfdata.Mmap{
		PID: -1, Addr: kernelText, Size: 1 << 20, Offset: kernelText, Path: perfdata.KernelPath + "_text",
	})
	r.WriteFile("kallsyms", []byte("ffffffff9a200000 T _text\nffffffff9a200100 T do_read\nffffffff9a200200 D data\n"))
	d.Load(1, code, 0x10, "JS:*hot "+file+":1:1")
	d.LoadCode(1, code+0x10, []byte("SECRET-bytes"), "JS:*SECRET_unsampled "+file+":7:1")
	d.LoadCode(1, code+0x20, []byte("SECRET-pattern"), "RegExp:SECRET-pattern")
	d.Load(1, code+0x30, 0x10, "RegExp:in+source")
	r.PerfMap(pid, "7e0000000040 10 mapped\n7e0000000050 10 SECRET-line\n")
	const unknownType = 200
	start := r.Begin(unknownType, 0)
	r.Text("SECRET-record")
	r.End(start)
	word := binary.LittleEndian.Uint64([]byte("SECRET-1"))
	for _, ip := range []uint64{code, code + 0x20, code + 0x30, code + 0x40, 0x400000} {
		r.Sample(perfdata.ModeKernel, &perfdata.Sample{
			IP: kernelText + 0x110, PID: pid, TID: pid, Time: testkit.At(2), Raw: []byte("SECRET-raw"),
			Callchain: []uint64{perfdata.ContextKernel, kernelText + 0x110, perfdata.ContextUser, ip, word, code + 1},
			RegsABI:   2, Regs: []uint64{word, word, 1 << 40, ip}, Stack: []byte("SECRET-stack-copy"),
		})
	}
	return r
}

var leak = regexp.MustCompile(`SECRET[-_]\w*|(?i:9a2001)`)

func leaks(t *testing.T, output []byte) []string {
	all := testkit.Unpacked(t, output)
	found := leak.FindAllString(string(all), -1)
	if bytes.Contains(all, []byte("\x01\x20\x9a\xff\xff\xff\xff")) {
		found = append(found, "9a2001")
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func TestNoOutputHoldsTheProgramsData(t *testing.T) {
	result := runWith(t, secretive(t), convert.Options{})
	for _, format := range convert.FormatNames() {
		if found := leaks(t, export(t, result, format)); len(found) > 0 {
			t.Errorf("%s holds %q", format, found)
		}
	}
	lines := string(export(t, result, "jsonl"))
	for _, want := range []string{
		`"RegExp:in+source"`, `"RegExp:<14 characters>"`, `"[kernel.kallsyms]","offset":"0x110"`,
	} {
		if !strings.Contains(lines, want) {
			t.Errorf("no %s in:\n%s", want, lines)
		}
	}
	if got := result.Meta.Title; got != "node app.js --key=…" {
		t.Errorf("the title is %q", got)
	}
}

func TestKeepPrivateKeepsThreeThingsAndPackingAgainDropsThem(t *testing.T) {
	packed := export(t, runWith(t, secretive(t), convert.Options{KeepPrivate: true}), "jitpack")
	if got := leaks(t, packed); !slices.Equal(got, []string{
		"9a2001", "SECRET-argument", "SECRET-output", "SECRET-pattern",
	}) {
		t.Errorf("the pack holds %q", got)
	}
	again, err := convert.Run(t.Context(), "-", convert.Options{Stdin: bytes.NewReader(packed)})
	if err != nil {
		t.Fatal(err)
	}
	defer again.Close()
	if got := leaks(t, export(t, again, "jitpack")); len(got) > 0 {
		t.Errorf("packed again, it holds %q", got)
	}
}

func TestAReportIsNoMoreReadableThanWhatItQuotes(t *testing.T) {
	format, _ := convert.FormatNamed("html")
	mode := func(r *testkit.Recording, options convert.Options) fs.FileMode {
		path := filepath.Join(t.TempDir(), "out.html")
		err := runWith(t, r, options).WriteFile(t.Context(), path, format)
		info, statErr := os.Stat(path)
		if err != nil || statErr != nil {
			t.Fatal(err, statErr)
		}
		return info.Mode().Perm()
	}
	nothing := testkit.New(t)
	nothing.Start(0, pid)
	usual := mode(nothing, convert.Options{})
	for private, want := range map[string]fs.FileMode{"": usual, "app.js": 0o600, "lib.so": 0o600} {
		r := secretive(t)
		for _, name := range []string{"app.js", "lib.so"} {
			if name != private {
				_ = os.Chmod(filepath.Join(r.Dir, name), 0o644)
			}
		}
		if got := mode(r, convert.Options{}); got != want {
			t.Errorf("with %q private, the mode is %v", private, got)
		}
		if got := mode(r, convert.Options{KeepPrivate: true}); got != 0o600 {
			t.Errorf("with --keep-private, the mode is %v", got)
		}
	}
}

func TestALinkBringsInNoOtherFile(t *testing.T) {
	elsewhere, name := testkit.New(t), fmt.Sprintf("perf-%d.map", pid)
	elsewhere.PerfMap(pid, "7e0000000000 10 private\n")
	for link, target := range map[string]string{
		name: filepath.Join(elsewhere.Dir, name), "perf.data.files": elsewhere.Dir, "tmp": elsewhere.Dir,
	} {
		r := testkit.New(t)
		r.Start(0, pid)
		r.Hit(1, pid, code)
		if err := os.Symlink(target, filepath.Join(r.Dir, link)); err != nil {
			t.Fatal(err)
		}
		expectWarning(t, expectStacks(t, r, "?"), "untrusted-map", "link")
	}
}

func TestAnotherMachinesRecordingUsesOnlyWhatIsProvedOrNamed(t *testing.T) {
	r, local := testkit.New(t), testkit.New(t)
	r.Info.Hostname = "not-this-machine.invalid"
	file := testkit.ELF{
		TextOffset: 0x1000, TextAddr: 0x1000, BuildID: []byte("01234567"),
		Symbols: []testkit.Symbol{{Name: "native", Addr: 0x1000, Size: 8}},
	}
	r.Start(0, pid)
	r.Map(0, pid, 0x400000, 0x1000, local.WriteFile("unproved.so", file.Bytes()), 0x1000)
	r.Mmap(testkit.At(0), perfdata.Mmap{
		PID: pid, Addr: 0x500000, Size: 0x1000, Offset: 0x1000, Prot: perfdata.ProtExec, BuildID: file.BuildID,
		Path: local.WriteFile("proved.so", file.Bytes()),
	})
	d := local.Runtime()
	d.Load(1, code, 0x10, "local")
	local.Save()
	r.Map(0, pid, 0x7d00_0000_0000, 4096, d.Path, 0)
	r.PerfMap(pid, "7e0000000010 10 beside\n")
	r.Hit(2, pid, 0x400000, 0x500001, code+1, code+0x11)
	expectWarning(t, expectStacks(t, r, "? < native < ? < beside"), "missing-dump", "another machine")
	if got := testkit.Stacks(runWith(t, r,
		convert.Options{SymbolDirs: []string{local.Dir}}).Profile); got[0] != "native < native < local < beside" {
		t.Errorf("with the folder named: %q", got)
	}
}

func TestInjectDoesNotReplaceItsStandardInput(t *testing.T) {
	r := testkit.New(t)
	r.Start(0, pid)
	f, err := os.Open(r.Save())
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if _, err := convert.Inject(t.Context(), "-", f.Name(), nil, convert.Options{Stdin: f}); err == nil ||
		!strings.Contains(err.Error(), "itself") {
		t.Errorf("got %v", err)
	}
}
