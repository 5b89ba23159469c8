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
	Switch:      "run it with DOTNET_PerfMapEnabled=1 DOTNET_PerfMapStubGranularity=4",
	SetUp:       &setUp,
	FrameType:   "dotnet",
	LineEnds:    "\r\u0085\u2028\u2029",
	Precompiled: ".NET: DOTNET_PerfMapEnabled=1 DOTNET_ReadyToRun=0",
	Command:     runtimes.Command{Verbs: "exec"},
	Dumps: runtimes.Dumps{Halt: &runtimes.Halt{
		Sign:   "ReportStubBlock",
		Effect: ".NET stopped writing at a block of stubs, so the dump names no method; only its perf map does",
		Fix:    "run .NET with DOTNET_PerfMapStubGranularity=4",
	}},
	Parse: parse,
}

// Without the stub setting, the runtime stops writing its dump at the first stub.
var setUp = runtimes.SetUp{
	Settings: func(l *runtimes.Launch, _ string) (settings []runtimes.Setting) {
		for _, s := range [][2]string{{"PerfMapEnabled", "1"}, {"PerfMapStubGranularity", "4"}} {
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
