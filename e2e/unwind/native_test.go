package unwind_test

import (
	"strings"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

const noTables = "-fno-asynchronous-unwind-tables -fno-unwind-tables -fno-exceptions "

func TestSignalHandlerToMain(t *testing.T) {
	for name, c := range map[string]struct{ flags, then string }{
		"dynamic":         {flags: "-g"},
		"static":          {flags: "-g -static"},
		"no eh_frame_hdr": {flags: "-g -Wl,--no-eh-frame-hdr"},
		"debug_frame":     {flags: noTables + "-g -gz"},
		"separate debug file": {
			noTables + "-g",
			"objcopy --only-keep-debug program program.debug && objcopy -S --add-gnu-debuglink=program.debug program",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := harness.NewSession(t)
			program := build(t, s, "g++", "handler.cpp", "-fomit-frame-pointer "+c.flags)
			s.Run("sh", "-c", c.then)
			samples := s.Convert(s.Perf("-F", "999", "--call-graph", "dwarf,16384", "--", program))
			below := []string{"on_signal", "realigned", "compare", "sort_pair", "main", "_start"}
			requireWhole(t, samples, below...)
			requireWhole(t, samples, append([]string{"read_clock"}, below...)...)
			inlined := 0
			for i := range samples {
				if f := samples[i].Frames; f[0].Inlined &&
					strings.HasPrefix(spell(&samples[i]), "inlined_mix on_signal ") {
					inlined++
				}
			}
			if inlined == 0 {
				t.Error("no sample is in the inlined function")
			}
		})
	}
}

func TestDeepStack(t *testing.T) {
	const depth = 100
	whole := "spin" + strings.Repeat(" descend", depth) + " main "
	require := func(t *testing.T, samples []harness.Sample, want func(stack string) bool) {
		t.Helper()
		seen := 0
		for i := range samples {
			if samples[i].Frames[0].Symbol == "spin" {
				seen++
				if !want(spell(&samples[i])) {
					t.Fatalf("got %s", spell(&samples[i]))
				}
			}
		}
		if seen == 0 {
			t.Fatal("no sample is in spin")
		}
	}
	isWhole := func(stack string) bool { return strings.HasPrefix(stack, whole) && !strings.HasSuffix(stack, "...") }

	t.Run("a short copy is truncated", func(t *testing.T) {
		s := harness.NewSession(t)
		recording := s.Perf("-F", "499", "--call-graph", "dwarf,8192", "--", build(t, s, "gcc", "recurse.c", ""))
		require(t, s.Convert(recording), func(stack string) bool {
			return stack == "spin"+strings.Repeat(" descend", 8)+" ..."
		})
		if summary, _ := s.Run(harness.Jitscope, "convert", recording); !strings.Contains(summary,
			"record a larger copy") {
			t.Errorf("the summary lacks the fix:\n%s", summary)
		}
	})
	// The leaf has no frame record, so the callchain alone would lack one call.
	for name, flags := range map[string]string{
		"the callchain goes on": "", "the callchain goes on without tables": noTables,
	} {
		t.Run(name, func(t *testing.T) {
			s := harness.NewSession(t)
			program := build(t, s, "gcc", "recurse.c", flags+"-fno-omit-frame-pointer -momit-leaf-frame-pointer")
			s.Run(harness.Jitscope, "record", "--stacks", "auto", "-o", "direct.jsonl", "-o",
				"all.jitpack", "--", program)
			require(t, s.ReadSamples(s.Path("direct.jsonl")), isWhole)
			s.Run("rm", program)
			require(t, s.Convert("all.jitpack"), isWhole)
		})
	}
	t.Run("a missing file is the cause", func(t *testing.T) {
		s := harness.NewSession(t)
		recording := s.Perf("-F", "499", "--call-graph", "dwarf,8192", "--", build(t, s, "gcc", "recurse.c", ""))
		s.Run("rm", "program")
		if summary, _ := s.Run(harness.Jitscope, "convert", recording); !strings.Contains(summary,
			"unwind tables is missing") {
			t.Errorf("the summary lacks the cause:\n%s", summary)
		}
	})
}

func TestOtherStacks(t *testing.T) {
	s := harness.NewSession(t)
	recording := s.Perf("-F", "999", "--call-graph", "dwarf,16384", "--", build(t, s, "gcc", "stacks.c", "-pthread"))
	samples := s.Convert(recording, "--no-lines")
	requireWhole(t, samples, "in_thread")
	requireWhole(t, samples, "in_coroutine")
	if summary, _ := s.Run(harness.Jitscope, "convert", recording, "--no-lines"); !strings.Contains(summary,
		"on another stack") {
		t.Errorf("the summary does not say why the handler's stacks end:\n%s", summary)
	}
}
