package all_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/runtimes"
	"github.com/jitscope/jitscope/internal/runtimes/erlang"
	"github.com/jitscope/jitscope/internal/runtimes/hotspot"
	"github.com/jitscope/jitscope/internal/runtimes/mono"
	v8 "github.com/jitscope/jitscope/internal/runtimes/v8"
	"github.com/jitscope/jitscope/internal/runtimes/wazero"
)

// isolate leaves no real runtime to be found, and returns a folder to install false ones in.
func isolate(t *testing.T) string {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("PATH", filepath.Join(dir, "bin"))
	return dir
}

func install(t *testing.T, name, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
}

func TestSetUpAddsAndNeverOverrides(t *testing.T) {
	isolate(t)
	for _, test := range []struct{ user, name, want string }{
		{"DOTNET_PerfMapEnabled=3", "DOTNET_PerfMapEnabled", "3"},
		{"COMPlus_PerfMapEnabled=0", "DOTNET_PerfMapEnabled", ""},
		{"ERL_FLAGS=+S 1", "ERL_FLAGS", "+JPperf true +S 1"},
		{"ERL_AFLAGS=+JPperf map", "ERL_FLAGS", ""},
		{"MONO_DEBUG=casts", "MONO_DEBUG", "disable_omit_fp,casts"},
		{"HOME=/", "JAVA_TOOL_OPTIONS", ""},
		{"RUBYOPT=-w", "RUBYOPT", "-w"},
		{"NODE_OPTIONS=--perf_basic_prof --jitless", "NODE_OPTIONS", "--perf-prof --perf_basic_prof --jitless"},
		{"JITLOG=off", "JITLOG", "off"},
	} {
		s := known.Prepare(runtimes.Launch{Args: []string{"app"}, Env: []string{test.user}, JITLogs: true}, t.TempDir())
		if got := s.Get(test.name); got != test.want {
			t.Errorf("with %q, %s is %q, want %q", test.user, test.name, got, test.want)
		}
	}
}

func TestOldVersionsGetNoSwitchThatTheyReject(t *testing.T) {
	for _, test := range []struct {
		program, file, content, name, option string
		want                                 bool
	}{
		{"erl", "erts-11.2/bin/beam.smp", "an interpreter", "ERL_FLAGS", "+JPperf", false},
		{
			"erl", "erts-13.1/bin/beam.smp", strings.Repeat("x", 128<<10-5) + "/tmp/jit-%d.dump",
			"ERL_FLAGS", "+JPperf", true,
		},
	} {
		isolate(t)
		install(t, "bin/"+test.program, "")
		install(t, test.file, test.content)
		if got := known.Prepare(runtimes.Launch{Args: []string{"launcher"}}, t.TempDir()).Get(
			test.name); strings.Contains(got, test.option) != test.want {
			t.Errorf("with %s holding %.70q, %s is %q", test.file, test.content, test.name, got)
		}
	}
}

func TestOnlyOurSwitchesAreBlamed(t *testing.T) {
	isolate(t)
	s := known.Prepare(runtimes.Launch{Args: []string{"launcher"}, JITLogs: true}, t.TempDir())
	every := runtimes.Dump | runtimes.Litter |
		runtimes.FilesIf(strings.Contains(s.Get("NODE_OPTIONS"), "basic"), runtimes.Map)
	for _, test := range []struct {
		runtime      *runtimes.Runtime
		args, change string
		want         runtimes.Files
	}{
		{v8.Runtime, "node a.js", "", every},
		{v8.Runtime, "node --perf-prof a.js", "", every & runtimes.Map},
		{v8.Runtime, "node --prof a.js", "", every &^ runtimes.Litter},
		{v8.Runtime, "deno --v8-flags=--perf-prof,--perf-basic-prof", "", 0},
		{v8.Runtime, "node a.js", "NODE_OPTIONS=--max-old-space-size=9 --perf-prof", 0},
		{hotspot.Runtime, "java A", "", 0},
		{hotspot.Runtime, "java -XX:+DumpPerfMapAtExit A", "", 0},
		{erlang.Runtime, "beam.smp -JPperf true", "", runtimes.Dump | runtimes.Map},
		{wazero.Runtime, "wazero", "", 0},
		{mono.Runtime, "mono --jitmap a.exe", "", 0},
	} {
		process := runtimes.Launch{
			Args: strings.Fields(test.args), Env: append(s.Env[:len(s.Env):len(s.Env)], test.change),
		}
		if got := s.Caused(test.runtime, process); got != test.want {
			t.Errorf("%s with %q: caused %03b, want %03b", test.args, test.change, got, test.want)
		}
	}
}

func TestLitterOwner(t *testing.T) {
	for name, want := range map[string]int32{
		"isolate-0x55aa-42-v8.log": 42, "perfinfo-7.map": 7, "perf-7.map": 0, "my-42-v8.log": 0, "v8.log": 0,
	} {
		if got := known.LitterOwner(name); got != want {
			t.Errorf("LitterOwner(%q) = %d, want %d", name, got, want)
		}
	}
}
