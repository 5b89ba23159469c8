package debuginfo_test

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jitscope/jitscope/e2e/harness"
)

// A stripped program is bin/app, with its debug data in app.dbg.full, and samples all over its function "hidden".
type stripped struct {
	*harness.Session
	t         *testing.T
	recording string
}

const buildID = "0123456789abcdef0123456789abcdef01234567"

func newStripped(t *testing.T, idFlag string) stripped {
	s := harness.NewSession(t)
	run(t, s, "mkdir bin symbols")
	run(t, s, "gcc -O2 -g -o full -Wl,--build-id="+idFlag, source("calls.c"))
	run(t, s, "objcopy --only-keep-debug full app.dbg.full")
	run(t, s, "strip -o bin/app full")
	return stripped{s, t, recordAt(t, s.Path("bin/app"), named(t, s.Path("full"), "hidden"))}
}

func (s stripped) do(steps ...string) {
	s.t.Helper()
	for _, step := range steps {
		run(s.t, s.Session, strings.NewReplacer("ID2", buildID[:2]+"/"+buildID[2:], "ID", buildID).Replace(step))
	}
}

// expect checks how much is known: "nothing", "names" or "lines".
func (s stripped) expect(want, wantWarning string, flags ...string) {
	s.t.Helper()
	stacks, warnings := convert(s.t, s.Session, s.recording, append(flags, "--symbol-dir", "symbols")...)
	var names, lines, inlined int
	for _, frames := range stacks {
		outer := frames[len(frames)-1]
		if outer.Symbol == "hidden" {
			names++
		}
		if outer.Line == 9 && outer.File == source("calls.c") {
			lines++
		}
		if frames[0].Symbol == "inner" && frames[0].Line == 7 {
			inlined++
		}
	}
	got := map[[3]int]string{
		{}: "nothing", {len(stacks)}: "names", {len(stacks), len(stacks), 1}: "lines",
	}[[3]int{names, lines, min(inlined, 1)}]
	if got != want {
		s.t.Errorf("want %s, but of %d samples %d have names, %d lines, and %d inlined calls", want, len(stacks),
			names, lines, inlined)
	}
	if wantWarning == "" && warnings != "" ||
		wantWarning != "" && strings.Count(warnings, "warning["+wantWarning+"]") != 1 {
		s.t.Errorf("want the warning %q, got %q", wantWarning, warnings)
	}
}

func TestPlacesOfDebugFiles(t *testing.T) {
	const link = "objcopy --add-gnu-debuglink=app.dbg.full bin/app"
	mini := []string{
		"objcopy -S --keep-symbol=hidden app.dbg.full mini", "xz mini",
		"objcopy --add-section .gnu_debugdata=mini.xz bin/app",
	}
	other := "gcc -O1 -g -o bin/app.dbg.full " + source("calls.c")
	for name, c := range map[string]struct {
		id            string
		steps         []string
		want, warning string
	}{
		"nowhere": {want: "nothing"},
		"by build id": {
			steps: []string{"install -D app.dbg.full symbols/.build-id/ID2.debug"}, want: "lines",
		},
		"in a copied root": {
			steps: []string{"install -D app.dbg.full symbols/usr/lib/debug/.build-id/ID2.debug"}, want: "lines",
		},
		"under any name":  {steps: []string{"cp app.dbg.full symbols/release-7.debug"}, want: "lines"},
		"unstripped copy": {steps: []string{"cp full symbols/app"}, want: "lines"},
		"perf's cached debug": {
			steps: []string{"install -D app.dbg.full .debug/.build-id/ID2/debug"}, want: "lines",
		},
		"perf's cached binary": {steps: []string{"install -D full .debug/.build-id/ID2/elf"}, want: "lines"},
		"link beside":          {steps: []string{link, "cp app.dbg.full bin"}, want: "lines"},
		"link by checksum": {
			id: "none", steps: []string{link, "install -D app.dbg.full bin/.debug/app.dbg.full"}, want: "lines",
		},
		"link in symbol dir": {id: "none", steps: []string{link, "cp app.dbg.full symbols"}, want: "lines"},
		"wrong build id":     {steps: []string{link, other}, want: "nothing", warning: "wrong-debug-file"},
		"wrong checksum": {
			id: "none", steps: []string{link, other}, want: "nothing", warning: "wrong-debug-file",
		},
		"wrong, then right": {steps: []string{link, other, "cp app.dbg.full symbols"}, want: "lines"},
		"debug file for a binary": {
			steps: []string{"rm bin/app", "cp app.dbg.full symbols/app"}, want: "nothing", warning: "missing-binary",
		},
		"cut short": {
			steps: []string{
				link, "cp app.dbg.full bin", "truncate -s 3000 bin/app.dbg.full",
			}, want: "nothing", warning: "damaged-debug-info",
		},
		"symbols only":  {steps: []string{"strip -g -o symbols/app full"}, want: "names"},
		"DWARF only":    {steps: []string{"objcopy -S --keep-section=.debug_* full bin/app"}, want: "lines"},
		"MiniDebugInfo": {steps: mini, want: "names"},
		"cut MiniDebugInfo": {
			steps: []string{
				mini[0], mini[1], "truncate -s 99 mini.xz", mini[2],
			}, want: "nothing", warning: "damaged-debug-info",
		},
		"split DWARF": {
			steps: []string{"gcc -O2 -g -gsplit-dwarf -o bin/app " + source("calls.c")}, want: "lines",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if c.id == "" {
				c.id = "0x" + buildID
			}
			s := newStripped(t, c.id)
			s.do(c.steps...)
			s.expect(c.want, c.warning)
			s.expect(strings.Replace(c.want, "lines", "names", 1), c.warning, "--no-lines")
		})
	}
}

func TestBrokenDebugDataCostsNoNames(t *testing.T) {
	s := newStripped(t, "0x"+buildID)
	for _, flag := range []string{"none", "zlib"} {
		s.do("objcopy --compress-debug-sections=" + flag + " full whole")
		whole := must(os.ReadFile(s.Path("whole")))(t)
		for _, name := range []string{
			".debug_info", ".debug_abbrev", ".debug_line", ".debug_str", ".debug_line_str",
			".debug_rnglists", ".debug_aranges",
		} {
			section, broken := openELF(t, s.Path("whole")).Section(name), bytes.Clone(whole)
			content := broken[section.Offset:][:section.FileSize]
			if flag == "zlib" {
				content = content[min(24, len(content)):]
			}
			copy(content, bytes.Repeat([]byte{0xfe}, len(content)))
			if err := os.WriteFile(s.Path("bin/app"), broken, 0o600); err != nil {
				t.Fatal(err)
			}
			s.recording = recordAt(t, s.Path("bin/app"), named(t, s.Path("full"), "hidden"))
			stacks, warnings := convert(t, s.Session, s.recording)
			for _, frames := range stacks {
				if outer := frames[len(frames)-1]; outer.Function != "hidden" {
					t.Fatalf("with a broken %s (%s): %+v", name, flag, frames)
				}
			}
			// A unit can be found without the list of ranges.
			if !strings.Contains(warnings, "warning[damaged-debug-info]: "+s.Path("bin/app")) &&
				name != ".debug_aranges" {
				t.Errorf("a broken %s (%s) gave the warnings %q", name, flag, warnings)
			}
		}
	}
}

// serve starts Debian's debuginfod on the files of a folder, and returns its URL and a way to stop it.
func serve(t *testing.T, s *harness.Session, dir string) (url string, stop func()) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	port := fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
	_ = listener.Close()
	server := s.Command(harness.Need(t, "debuginfod"), "-p", port, "-d", s.Path("index.sqlite"), "-F", dir)
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	stop = func() { _, _ = server.Process.Kill(), server.Wait() }
	t.Cleanup(stop)
	url = "http://127.0.0.1:" + port
	for range 1200 {
		if response, err := http.Get(url + "/buildid/" + buildID + "/debuginfo"); err == nil {
			_ = response.Body.Close()
			if response.StatusCode == http.StatusOK {
				return url, stop
			}
		}
		time.Sleep(50 * time.Millisecond)
	}
	t.Fatal("debuginfod did not index the file")
	return "", nil
}

func TestDebuginfod(t *testing.T) {
	s := newStripped(t, "0x"+buildID)
	// With dwz, the names of inlined functions are in a second file, which the server must supply too.
	s.do("mkdir served", "cp app.dbg.full served/app.debug", "cp app.dbg.full twin",
		"dwz -m served/shared.debug -M /nowhere/shared.debug served/app.debug twin")
	url, stop := serve(t, s.Session, s.Path("served"))
	s.expect("nothing", "")

	s.Env = []string{"DEBUGINFOD_URLS=" + url, "XDG_CACHE_HOME=" + s.Path("cache"), "DEBUGINFOD_CACHE_PATH="}
	s.expect("nothing", "", "--no-lines")
	s.expect("lines", "")
	s.do("cmp served/app.debug cache/debuginfod_client/ID/debuginfo")

	stop()
	s.expect("lines", "")
	s.do("rm -r cache")
	s.expect("nothing", "debuginfod")
}
