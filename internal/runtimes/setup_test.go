package runtimes

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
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
		{"", "PYTHONPERFSUPPORT", "1"},
		{"PYTHONPERFSUPPORT=0", "PYTHONPERFSUPPORT", "0"},
		{"PYTHON_PERF_JIT_SUPPORT=1", "PYTHONPERFSUPPORT", ""},
		{"DOTNET_PerfMapEnabled=3", "DOTNET_PerfMapEnabled", "3"},
		{"COMPlus_PerfMapEnabled=0", "DOTNET_PerfMapEnabled", ""},
		{"ERL_FLAGS=+S 1", "ERL_FLAGS", "+JPperf true +S 1"},
		{"ERL_AFLAGS=+JPperf map", "ERL_FLAGS", ""},
		{"MONO_DEBUG=casts", "MONO_DEBUG", "disable_omit_fp,casts"},
		{"JAVA_TOOL_OPTIONS=-XX:-DumpPerfMapAtExit", "JAVA_TOOL_OPTIONS", "-XX:+PreserveFramePointer -XX:-DumpPerfMapAtExit"},
		{"NODE_OPTIONS=--perf_basic_prof --jitless", "NODE_OPTIONS", "--perf-prof --perf_basic_prof --jitless"},
		{"JITLOG=off", "JITLOG", "off"},
	} {
		s := SetUp(Launch{Args: []string{"app"}, Env: []string{test.user}}, t.TempDir())
		if got := s.get(test.name); got != test.want {
			t.Errorf("with %q, %s is %q, want %q", test.user, test.name, got, test.want)
		}
	}
}

func TestOldVersionsGetNoSwitchThatTheyReject(t *testing.T) {
	for _, test := range []struct {
		program, file, content, name, option string
		want                                 bool
	}{
		{"node", "include/node/node_version.h", "#define NODE_MAJOR_VERSION 12\n#define NODE_MINOR_VERSION 16\n", "NODE_OPTIONS", "--interpreted", false},
		{"node", "include/node/node_version.h", "#define NODE_MAJOR_VERSION 12\n#define NODE_MINOR_VERSION 17\n", "NODE_OPTIONS", "--interpreted", true},
		{"node", "include/node/node_version.h", "#define NODE_MAJOR_VERSION 8\n#define NODE_MINOR_VERSION 9\n", "NODE_OPTIONS", "--", false},
		{"erl", "erts-11.2/bin/beam.smp", "an interpreter", "ERL_FLAGS", "+JPperf", false},
		{"erl", "erts-13.1/bin/beam.smp", strings.Repeat("x", 128<<10-5) + "/tmp/jit-%d.dump", "ERL_FLAGS", "+JPperf", true},
	} {
		isolate(t)
		install(t, "bin/"+test.program, "")
		install(t, test.file, test.content)
		if got := SetUp(Launch{Args: []string{"launcher"}}, t.TempDir()).get(test.name); strings.Contains(got, test.option) != test.want {
			t.Errorf("with %s holding %.70q, %s is %q", test.file, test.content, test.name, got)
		}
	}
}

func TestOnlyOurSwitchesAreBlamed(t *testing.T) {
	isolate(t)
	s := SetUp(Launch{Args: []string{"launcher"}}, t.TempDir())
	all := Dump | Log | filesIf(strings.Contains(s.get("NODE_OPTIONS"), "basic"), Map)
	for _, test := range []struct {
		runtime      *Runtime
		args, change string
		want         Files
	}{
		{&v8, "node a.js", "", all},
		{&v8, "node --perf-prof a.js", "", all & Map},
		{&v8, "node --prof a.js", "", all &^ Log},
		{&v8, "deno --v8-flags=--perf-prof,--perf-basic-prof", "", 0},
		{&v8, "node a.js", "NODE_OPTIONS=--max-old-space-size=9 --perf-prof", 0},
		{&cpython, "python a.py", "", Map},
		{&cpython, "python -X perf a.py", "", 0},
		{&openJDK, "java A", "", Map},
		{&openJDK, "java -XX:+DumpPerfMapAtExit A", "", 0},
		{&erlang, "beam.smp -JPperf true", "", Dump | Map},
		{&wazero, "wazero", "", 0},
		{&mono, "mono --jitmap a.exe", "", 0},
	} {
		process := Launch{Args: strings.Fields(test.args), Env: append(s.Env[:len(s.Env):len(s.Env)], test.change)}
		if got := s.Caused(test.runtime, process); got != test.want {
			t.Errorf("%s with %q: caused %03b, want %03b", test.args, test.change, got, test.want)
		}
	}
}

func TestLogOwner(t *testing.T) {
	for name, want := range map[string]int32{"isolate-0x55aa-42-v8.log": 42, "perfinfo-7.map": 7, "perf-7.map": 0, "my-42-v8.log": 0, "v8.log": 0} {
		if got := LogOwner(name); got != want {
			t.Errorf("LogOwner(%q) = %d, want %d", name, got, want)
		}
	}
}
