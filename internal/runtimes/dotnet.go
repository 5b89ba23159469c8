package runtimes

import (
	"cmp"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
)

var dotnet = Runtime{
	Name:     ".NET",
	Binaries: []string{"libcoreclr", "dotnet"},
	Switch:   "run it with DOTNET_PerfMapEnabled=1 DOTNET_PerfMapStubGranularity=4",
	setUp:    &dotnetSetUp,
	parse:    parseDotnet,
}

var dotnetTiers = map[string]model.Tier{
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

// parseDotnet reads "int32 [Assembly] Type::Method(int32)[Tier]".
func parseDotnet(symbol string) (Name, bool) {
	if strings.HasPrefix(symbol, "stub<") || strings.HasPrefix(symbol, "GenerateResolveStub") || strings.HasPrefix(symbol, "GenerateDispatchStub") {
		return Name{Function: symbol, Tier: stubTier}, true
	}
	name := Name{Signature: symbol, Managed: true}
	if at := strings.LastIndex(symbol, ")["); at >= 0 && strings.HasSuffix(symbol, "]") {
		mark := symbol[at+2 : len(symbol)-1]
		if name.Signature, name.Tier = symbol[:at+1], dotnetTiers[mark]; name.Tier.Name == "" {
			name.Tier.Name = strings.ToLower(mark)
		}
	}
	owner, method, isMethod := strings.Cut(name.Signature, "::")
	method, _, hasParameters := strings.Cut(method, "(")
	if !isMethod || !hasParameters {
		return Name{}, false
	}
	// Types have brackets too, but only the assembly's stand between spaces.
	for word := range strings.SplitSeq(owner, " ") {
		if owner = strings.TrimPrefix(owner[len(word):], " "); strings.HasPrefix(word, "[") && strings.HasSuffix(word, "]") {
			name.Function = owner + "::" + method
			return name, true
		}
	}
	return Name{}, false
}

// Without the stub setting, the runtime stops writing its dump at the first stub.
var dotnetSetUp = setUp{
	settings: func(l *Launch, _ string) (settings []setting) {
		for _, s := range [][2]string{{"PerfMapEnabled", "1"}, {"PerfMapStubGranularity", "4"}} {
			if l.get("COMPlus_"+s[0]) == "" {
				settings = append(settings, setting{name: "DOTNET_" + s[0], value: s[1]})
			}
		}
		return settings
	},
	writes: func(l *Launch) Files {
		return filesIf(isOn(cmp.Or(l.get("DOTNET_PerfMapEnabled"), l.get("COMPlus_PerfMapEnabled"))), Dump|Map|Log)
	},
}
