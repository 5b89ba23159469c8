// Package spidermonkey describes SpiderMonkey.
package spidermonkey

import (
	"strings"

	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// Runtime is the description.
var Runtime = &runtimes.Runtime{
	Name:     "SpiderMonkey",
	Binaries: []string{"libxul", "libmozjs"},
	Switch:   "run it with IONPERF=func and PERF_SPEW_DIR set to a folder",
	Parse:    parse,
	LineEnds: "\r\u2028\u2029",
}

var (
	baselineInterpreter = model.Tier{Name: "baseline-interpreter", Level: model.Interpreted}

	prefixes = []runtimes.Prefix{
		{Text: "Interpreter: ", Tier: runtimes.Interpreter, Managed: true},
		{Text: "BaselineInterpreter: ", Tier: baselineInterpreter, Managed: true},
		{Text: "BlinterpOp: ", Tier: baselineInterpreter},
		{Text: "Baseline: ", Tier: runtimes.Baseline, Managed: true},
		{Text: "Ion: ", Tier: model.Tier{Name: "ion", Level: model.Optimized}, Managed: true},
		{Text: "Wasm: ", Tier: model.Tier{Name: "wasm"}, Managed: true},
		{Text: "IonIC: ", Tier: runtimes.InlineCache},
		{Text: "BaselineIC: ", Tier: runtimes.InlineCache},
		{Text: "IC: ", Tier: runtimes.InlineCache},
		{Text: "Trampoline: ", Tier: runtimes.Stub},
		{Text: "WasmTrampoline: ", Tier: runtimes.Stub},
		{Text: "VMWrapper: ", Tier: runtimes.Stub},
		{Text: "BaselineThunk: ", Tier: runtimes.Stub},
		{Text: "PolymorphicCallStubBaseline: ", Tier: runtimes.Stub, Managed: true},
		{Text: "PolymorphicAccessStubBaseline: ", Tier: runtimes.Stub, Managed: true},
	}
)

// parse reads "Tier: name (file:line:column)" and "Tier: file:line:column".
func parse(symbol string) (runtimes.Name, bool) {
	if symbol == "BaselineInterpreter" {
		return runtimes.Name{Function: symbol, Tier: baselineInterpreter}, true
	}
	name, ok := runtimes.CutPrefix(symbol, prefixes)
	if !ok || !name.Managed {
		return name, ok
	}
	function, place, named := strings.Cut(name.Function, " (")
	if !named {
		function, place = runtimes.Anonymous, name.Function
	}
	if file, line, column, ok := runtimes.CutPosition(strings.TrimSuffix(place, ")")); ok {
		name.Function, name.File, name.Line, name.Column = function, file, line, column
	}
	return name, true
}
