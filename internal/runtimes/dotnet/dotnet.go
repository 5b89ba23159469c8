// Package dotnet describes .NET's CoreCLR.
package dotnet

import (
	"cmp"
	"strings"

	"github.com/jitscope/jitscope/internal/runtimes"
)

// Runtime is the description.
var Runtime = &runtimes.Runtime{
	Name:        ".NET",
	Binaries:    []string{"libcoreclr", "dotnet"},
	Switch:      "run it with DOTNET_PerfMapEnabled=1 DOTNET_PerfMapStubGranularity=2",
	SetUp:       &setUp,
	FrameType:   "dotnet",
	LineEnds:    "\r\u0085\u2028\u2029",
	Precompiled: ".NET: DOTNET_PerfMapEnabled=1 DOTNET_ReadyToRun=0",
	Command:     runtimes.Command{Verbs: "exec"},
	Dumps: runtimes.Dumps{Halt: &runtimes.Halt{
		Sign:   "ReportStubBlock",
		Effect: ".NET stopped writing at a block of stubs, so the dump names no method; only its perf map does",
		Fix:    "run .NET with DOTNET_PerfMapStubGranularity=2",
	}},
	Parse:     parse,
	StandIn:   standIn,
	TurnOn:    turnOn,
	LineLimit: "There is no source to show: .NET gives profilers no lines for managed code.",
}

// By default the runtime logs whole blocks of stubs before their memory exists, and its dump ends at the first.
// With a granularity of 2, it logs each stub once that is there.
var setUp = runtimes.SetUp{
	Settings: func(l *runtimes.Launch, _ string) (settings []runtimes.Setting) {
		for _, s := range [][2]string{{"PerfMapEnabled", "1"}, {"PerfMapStubGranularity", "2"}} {
			if l.Get("COMPlus_"+s[0]) == "" {
				settings = append(settings, runtimes.Setting{Name: "DOTNET_" + s[0], Value: s[1]})
			}
		}
		return settings
	},
	Writes: func(l *runtimes.Launch) runtimes.Files {
		enabled := cmp.Or(l.Get("DOTNET_PerfMapEnabled"), l.Get("COMPlus_PerfMapEnabled"))
		return runtimes.FilesIf(runtimes.IsOn(enabled), runtimes.Dump|runtimes.Map|runtimes.Litter)
	},
	LitterOwner: func(name string) (pid int32) {
		if rest, ok := strings.CutSuffix(name, ".map"); ok && strings.HasPrefix(name, "perfinfo-") {
			_, pid, _ = runtimes.CutNumber(rest, '-')
		}
		return pid
	},
}
