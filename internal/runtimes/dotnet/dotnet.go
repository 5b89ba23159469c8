// Package dotnet describes .NET's CoreCLR.
package dotnet

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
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

var tiers = map[string]model.Tier{
	"QuickJitted":               {Name: "tier0", Level: model.Baseline},
	"MinOptJitted":              {Name: "minopt", Level: model.Baseline},
	"InstrumentedTier":          {Name: "instrumented", Level: model.Baseline},
	"InstrumentedTierOptimized": {Name: "instrumented-optimized", Level: model.MidTier},
	"PreJIT":                    {Name: "readytorun", Level: model.MidTier},
	"ReadyToRun":                {Name: "readytorun", Level: model.MidTier},
	"OptimizedTier1OSR":         {Name: "tier1-osr", Level: model.Optimized},
	"OptimizedTier1":            {Name: "tier1", Level: model.Optimized},
	"Optimized":                 {Name: "optimized", Level: model.Optimized},
}

var stubs = []string{"stub<", "GenerateResolveStub", "GenerateDispatchStub"}

// parse reads "int32 [Assembly] Type::Method(int32)[Tier]".
func parse(symbol string) (runtimes.Name, bool) {
	if slices.ContainsFunc(stubs, func(prefix string) bool { return strings.HasPrefix(symbol, prefix) }) {
		return runtimes.Name{Function: symbol, Tier: runtimes.Stub}, true
	}
	name := runtimes.Name{Signature: symbol, Managed: true}
	if at := strings.LastIndex(symbol, ")["); at >= 0 && strings.HasSuffix(symbol, "]") {
		mark := symbol[at+2 : len(symbol)-1]
		name.Signature, name.Tier = symbol[:at+1], tiers[mark]
		if name.Tier.Name == "" {
			name.Tier.Name = strings.ToLower(mark)
		}
	}
	owner, method, isMethod := strings.Cut(name.Signature, "::")
	method, _, hasParameters := strings.Cut(method, "(")
	if !isMethod || !hasParameters {
		return runtimes.Name{}, false
	}
	// Types have brackets too, but only the assembly's stand between spaces.
	for word := range strings.SplitSeq(owner, " ") {
		owner = strings.TrimPrefix(owner[len(word):], " ")
		if strings.HasPrefix(word, "[") && strings.HasSuffix(word, "]") {
			name.Function = owner + "::" + method
			return name, true
		}
	}
	return runtimes.Name{}, false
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
