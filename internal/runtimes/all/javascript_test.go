package all_test

import (
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/runtimes"
)

func TestABuiltinHasOneName(t *testing.T) {
	for symbol, dumped := range map[string]string{
		"Builtins_MergeAt":              "Builtin:MergeAt",
		"Builtins_LdarHandler":          "BytecodeHandler:Ldar",
		"Builtins_LdarWideHandler":      "BytecodeHandler:Ldar.Wide",
		"Builtins_LdarExtraWideHandler": "BytecodeHandler:Ldar.ExtraWide",
		"Builtins_ExtraWideHandler":     "BytecodeHandler:ExtraWide",
		"Builtins_ShortStarHandler":     "BytecodeHandler:Star0",
	} {
		got, _ := known.Generated("libnode.so.137", symbol)
		if want := known.Parse(dumped); got.Function != want.Function || got.Tier != want.Tier {
			t.Errorf("%s is %+v, but in a dump %+v", symbol, got, want)
		}
	}
	for _, other := range [][2]string{{"node", "uv_run"}, {"libc.so.6", "Builtins_MergeAt"}} {
		if name, isListed := known.Generated(other[0], other[1]); isListed {
			t.Errorf("%s is %+v", other, name)
		}
	}
}

func TestDenoAndBunGetOnlyWhatTheyAccept(t *testing.T) {
	const bun, deno = "BUN_JSC_useJITDump", "DENO_V8_FLAGS"
	for _, c := range []struct {
		program, content, command, env, variable, option string
		want                                             bool
	}{
		{"bun", "useJITDump", "bun a.js", "", bun, "1", true},
		{"bun", "useJITDump", "bin/script", "", bun, "1", true},
		{"bun", "useJITDump", "bin/other", "", bun, "1", false},
		{"bun", "useJITDump", "bun a.js", "TMPDIR=/no/such", bun, "1", false},
		{"bun", "an old one", "bun a.js", "", bun, "1", false},
		{"deno", "perf_prof_path", "deno a.js", "", deno, "--perf-prof,--perf-prof-path=/tmp", true},
		{"deno", "perf_prof_path", "deno a.js", "", deno, "--logfile=+", true},
		{"deno", "an old one", "deno a.js", "", deno, "--perf-prof", false},
		{"deno", "perf_prof_path", "deno --v8-flags=--prof a.js", "", deno, "--logfile", false},
		{"deno", "perf_prof_path", "deno a.js", deno + "=--perf-prof", deno, "/tmp", false},
	} {
		isolate(t)
		install(t, "bin/"+c.program, c.content)
		install(t, "bin/script", "#!/bin/sh")
		install(t, "bin/other", "\x7fELF")
		launch := runtimes.Launch{Args: strings.Fields(c.command), Env: []string{c.env}}
		if got := known.Prepare(launch, t.TempDir()).Get(c.variable); strings.Contains(got, c.option) != c.want {
			t.Errorf("%+v: %q", c, got)
		}
	}
}

func TestNodeGetsNoSwitchThatIsKnownToBreakIt(t *testing.T) {
	isolate(t)
	for flag, harmful := range map[string]string{"--snapshot-blob=a": "--", "--cpu-prof": "native-stack"} {
		launch := runtimes.Launch{Args: []string{"node", flag}, JITLogs: true}
		if got := known.Prepare(launch, t.TempDir()).Get("NODE_OPTIONS"); strings.Contains(got, harmful) {
			t.Errorf("with %s, it gets %q", flag, got)
		}
	}
}
