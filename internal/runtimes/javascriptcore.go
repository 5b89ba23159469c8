package runtimes

import (
	"cmp"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
)

var javaScriptCore = Runtime{
	Name:     "JavaScriptCore",
	Binaries: []string{"bun", "jsc", "libjavascriptcoregtk"},
	Switch:   "run it with JSC_useJITDump=1 (for Bun, BUN_JSC_useJITDump=1)",
	parse:    parseJavaScriptCore,
}

var (
	dfg = model.Tier{Name: "dfg", Level: model.MidTier}
	ftl = model.Tier{Name: "ftl", Level: model.Optimized}

	javaScriptCorePrefixes = []prefix{
		{"JSC-Baseline: ", baselineTier, true},
		{"JSC-DFG: ", dfg, true},
		{"JSC-FTL: ", ftl, true},
		{"JSC-WasmBBQ: ", model.Tier{Name: "bbq", Level: model.Baseline}, true},
		{"JSC-WasmOMG: ", model.Tier{Name: "omg", Level: model.Optimized}, true},
		{"JSC-InlineCache: ", inlineCacheTier, false},
		{"JSC-YarrJIT: ", model.Tier{Name: "regexp", Level: model.Stub}, false},
		{"Baseline JIT code for ", baselineTier, true},
		{"DFG JIT code for DFG: ", dfg, true},
		{"FTL B3 code for FTL: ", ftl, true},
		{"LLInt: ", interpreterTier, true},
	}
)

// parseJavaScriptCore reads "JSC-Tier: name#hash:[details]", and older spellings of the tier.
func parseJavaScriptCore(symbol string) (Name, bool) {
	name, ok := cutPrefix(symbol, javaScriptCorePrefixes)
	if !ok {
		return Name{Function: symbol, Tier: stubTier}, strings.HasPrefix(symbol, "JSC-")
	}
	if !name.Managed {
		return name, true
	}
	for _, role := range []string{"[Call", "[Construct"} {
		if before, after, found := strings.Cut(name.Function, role); found {
			_, after, _ = strings.Cut(after, "]")
			name.Function = before + after
		}
	}
	// The hash is of the source text, so it tells functions of one name apart.
	name.Signature, _, _ = strings.Cut(name.Function, ":[")
	name.Function = name.Signature
	if at := strings.LastIndexByte(name.Function, '#'); at >= 0 && len(name.Function)-at == len("#AbCdEf") {
		name.Function = cmp.Or(name.Function[:at], anonymous)
	}
	return name, true
}
