package runtimes

import (
	"strings"

	"github.com/jitscope/jitscope/internal/model"
)

var spiderMonkey = Runtime{
	Name:     "SpiderMonkey",
	Binaries: []string{"libxul", "libmozjs"},
	Switch:   "run it with IONPERF=func and PERF_SPEW_DIR set to a folder",
	parse:    parseSpiderMonkey,
}

var (
	inlineCacheTier     = model.Tier{Name: "inline-cache", Level: model.Stub}
	baselineInterpreter = model.Tier{Name: "baseline-interpreter", Level: model.Interpreted}

	spiderMonkeyPrefixes = []prefix{
		{"Interpreter: ", interpreterTier, true},
		{"BaselineInterpreter: ", baselineInterpreter, true},
		{"BlinterpOp: ", baselineInterpreter, false},
		{"Baseline: ", baselineTier, true},
		{"Ion: ", model.Tier{Name: "ion", Level: model.Optimized}, true},
		{"Wasm: ", model.Tier{Name: "wasm"}, true},
		{"IonIC: ", inlineCacheTier, false},
		{"BaselineIC: ", inlineCacheTier, false},
		{"IC: ", inlineCacheTier, false},
		{"Trampoline: ", stubTier, false},
		{"WasmTrampoline: ", stubTier, false},
		{"VMWrapper: ", stubTier, false},
		{"BaselineThunk: ", stubTier, false},
		{"PolymorphicCallStubBaseline: ", stubTier, true},
		{"PolymorphicAccessStubBaseline: ", stubTier, true},
	}
)

// parseSpiderMonkey reads "Tier: name (file:line:column)" and "Tier: file:line:column".
func parseSpiderMonkey(symbol string) (Name, bool) {
	if symbol == "BaselineInterpreter" {
		return Name{Function: symbol, Tier: baselineInterpreter}, true
	}
	name, ok := cutPrefix(symbol, spiderMonkeyPrefixes)
	if !ok || !name.Managed {
		return name, ok
	}
	function, place, named := strings.Cut(name.Function, " (")
	if !named {
		function, place = anonymous, name.Function
	}
	if file, line, column, ok := cutPosition(strings.TrimSuffix(place, ")")); ok {
		name.Function, name.File, name.Line, name.Column = function, file, line, column
	}
	return name, true
}
