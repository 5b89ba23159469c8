// Package javascriptcore describes JavaScriptCore, as in Bun.
package javascriptcore

import (
	"cmp"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// Runtime is the description.
var Runtime = &runtimes.Runtime{
	Name:     "JavaScriptCore",
	Binaries: []string{"bun", "bunx", "jsc", "libjavascriptcoregtk"},
	Switch:   "run it with JSC_useJITDump=1 (for Bun, BUN_JSC_useJITDump=1)",
	SetUp:    &setUp,
	Parse:    parse,
	LineEnds: "\r\u2028\u2029",
	Command:  runtimes.Command{Verbs: "run test", Inline: "-e --eval -p --print"},
}

const option, bunSwitch = "useJITDump", "BUN_JSC_" + option

// Bun refuses to start with an option that it does not know, and aborts if it cannot make its dump.
var setUp = runtimes.SetUp{
	Settings: func(l *runtimes.Launch, _ string) []runtimes.Setting {
		if !runtimes.FileContains(l.Likely("bun"), option) || !runtimes.CanWriteIn(cmp.Or(l.Get("TMPDIR"), "/tmp")) {
			return nil
		}
		return []runtimes.Setting{{Name: bunSwitch, Value: "1"}}
	},
	Writes: func(l *runtimes.Launch) runtimes.Files {
		return runtimes.FilesIf(runtimes.IsOn(l.Get(bunSwitch)), runtimes.Dump)
	},
}

var (
	dfg = model.Tier{Name: "dfg", Level: model.MidTier}
	ftl = model.Tier{Name: "ftl", Level: model.Optimized}

	prefixes = []runtimes.Prefix{
		{Text: "JSC-Baseline: ", Tier: runtimes.Baseline, Managed: true},
		{Text: "JSC-DFG: ", Tier: dfg, Managed: true},
		{Text: "JSC-FTL: ", Tier: ftl, Managed: true},
		{Text: "JSC-WasmBBQ: ", Tier: model.Tier{Name: "bbq", Level: model.Baseline}, Managed: true},
		{Text: "JSC-WasmOMG: ", Tier: model.Tier{Name: "omg", Level: model.Optimized}, Managed: true},
		{Text: "JSC-InlineCache: ", Tier: runtimes.InlineCache},
		{Text: "JSC-YarrJIT: ", Tier: runtimes.RegExp},
	}
)

// parse reads "JSC-Tier: name#hash:[details]".
func parse(symbol string) (runtimes.Name, bool) {
	name, ok := runtimes.CutPrefix(symbol, prefixes)
	if !ok {
		return runtimes.Name{Function: symbol, Tier: runtimes.Stub}, strings.HasPrefix(symbol, "JSC-")
	}
	if name.Tier == runtimes.RegExp {
		name.Pattern = name.Function
	}
	if !name.Managed {
		return name, true
	}
	// The hash is of the source text, so it tells functions of one name apart.
	name.Signature, _, _ = strings.Cut(name.Function, ":[")
	name.Function = name.Signature
	if at := strings.LastIndexByte(name.Function, '#'); at >= 0 && len(name.Function)-at == len("#AbCdEf") {
		name.Function = cmp.Or(name.Function[:at], runtimes.Anonymous)
	}
	return name, true
}
