package all_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/jitscope/jitscope/internal/runtimes"
	"github.com/jitscope/jitscope/internal/runtimes/all"
)

func TestNamesOfOtherTools(t *testing.T) {
	for symbol, want := range map[string]string{
		"_ZN8__main__3hotB2v1B4c8tJEx":                   "hot",
		"_ZN3pkg3mod5outer12_3clocals_3e7conv_3dB3v12Ex": "pkg.mod.outer.<locals>.conv_3d",
		"_ZN8__main__11z_c3_a4hlenB2v1Ex":                "zählen",
		"_ZN7cpython8__main__3hotB2v1Ex":                 "wrapper of hot",
		"cfunc._ZN8__main__3hotB2v1Ex":                   "wrapper of hot",
		"_ZN2ns4nameB5cxx11Ev":                           "_ZN2ns4nameB5cxx11Ev",
		"_ZN99cut":                                       "_ZN99cut",
		"TRACE_3::/srv/my app/a.lua:12":                  "trace from a.lua:12",
		"Loop 2 (<module>;a.py:1-3~#12 FOR_ITER)":        "<module>",
	} {
		if got := all.Runtimes().Parse(symbol).Function; got != want {
			t.Errorf("%s is %q, want %q", symbol, got, want)
		}
	}
}

func TestOnlyAPostgreSQLServerGetsItsSetting(t *testing.T) {
	server, old := filepath.Join(t.TempDir(), "postgres"), filepath.Join(t.TempDir(), "postgres")
	for path, content := range map[string]string{server: "jit_profiling_support", old: "version 10"} {
		if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	prepared := func(args ...string) []string {
		return all.Runtimes().Prepare(runtimes.Launch{Args: args}, t.TempDir()).Args
	}
	if got := prepared(server, "-D", "db"); !slices.Equal(got[1:], []string{"--jit_profiling_support=on", "-D", "db"}) {
		t.Errorf("got %q", got)
	}
	for _, args := range [][]string{
		{server, "--single"}, {server, "-c", "jit_profiling_support=off"}, {old, "-D", "db"}, {"psql", "postgres"},
	} {
		if got := prepared(args...); !slices.Equal(got, args) {
			t.Errorf("%q became %q", args, got)
		}
	}
}
