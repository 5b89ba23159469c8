package v8

import (
	"strings"

	"github.com/jitscope/jitscope/internal/runtimes"
)

// Deno is the description of Deno. Its binary has no symbols by which its memory could be read.
var Deno = &runtimes.Runtime{
	Name:          "Deno",
	Binaries:      []string{"deno"},
	Switch:        "run it with DENO_V8_FLAGS=--perf-prof,--interpreted-frames-native-stack",
	SetUp:         &denoSetUp,
	FrameType:     Runtime.FrameType,
	LineEnds:      Runtime.LineEnds,
	SourceMaps:    true,
	MemoryScripts: []string{"ext:"},
	Command: runtimes.Command{
		Verbs: "run test bench serve task", Inline: "-e --eval",
		Flags: "-A -R -W -N -E -q --quiet --watch --check --no-check --allow-all --allow-read --allow-write " +
			"--allow-net --allow-env --allow-run",
		Valued: "-c --config --import-map",
	},
	Parse:       parse,
	Generated:   generated,
	NativeRoles: nativeRoles,
}

const denoFlags = "DENO_V8_FLAGS"

// Unlike Node, Deno takes any flag from the environment, so no file need go in the working folder.
// It aborts if it cannot make one. So they go in /tmp, which outlasts the recording.
var denoSetUp = runtimes.SetUp{
	Settings: func(l *runtimes.Launch, _ string) []runtimes.Setting {
		program := l.Likely("deno")
		if program == "" || mentions(l, denoFlags, "perf-prof", "no-perf-prof") || !canWriteInTmp() {
			return nil
		}
		var flags []string
		// Deno refuses to start with a flag that its V8 does not know.
		if runtimes.FileContains(program, "perf_prof_path") {
			flags = append(flags, "--perf-prof", "--perf-prof-path=/tmp")
		}
		flags = append(flags, "--perf-basic-prof")
		if !mentions(l, denoFlags, logFlags...) {
			// A plus stands for a file without a name. With /dev/null, V8 would log to standard output.
			flags = append(flags, "--no-logfile-per-isolate", "--logfile=+")
		}
		if !mentions(l, denoFlags, "jitless") {
			flags = append(flags, "--interpreted-frames-native-stack")
		}
		return []runtimes.Setting{{Name: denoFlags, Value: strings.Join(flags, ","), Separator: ","}}
	},
	Writes: func(l *runtimes.Launch) runtimes.Files {
		return runtimes.FilesIf(mentions(l, denoFlags, "perf-prof"), runtimes.Dump) |
			runtimes.FilesIf(mentions(l, denoFlags, "perf-basic-prof"), runtimes.Map)
	},
}
