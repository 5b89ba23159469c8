package runtimes

import (
	"cmp"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
)

var v8 = Runtime{
	Name:     "Node",
	Binaries: []string{"node", "nodejs", "libnode", "d8", "electron"},
	Switch:   "run it with NODE_OPTIONS='--perf-prof --interpreted-frames-native-stack'",
	parse:    parseV8,
}

var (
	maglev   = model.Tier{Name: "maglev", Level: model.MidTier}
	turbofan = model.Tier{Name: "turbofan", Level: model.Optimized}

	// A longer mark comes before the one that it starts with.
	v8Marks = []prefix{
		{"~", interpreterTier, true}, {"^", baselineTier, true},
		{"+'", maglev, true}, {"+", maglev, true}, {"o+'", maglev, true}, {"o+", maglev, true},
		{"*'", turbofan, true}, {"*", turbofan, true}, {"o*'", turbofan, true}, {"o*", turbofan, true},
		{"?", model.Tier{}, true},
	}
	v8Wasm = map[string]model.Tier{"liftoff": {Name: "liftoff", Level: model.Baseline}, "turbofan": turbofan}
)

func parseV8(symbol string) (Name, bool) {
	if strings.HasPrefix(symbol, "RegExp.") {
		return Name{Function: symbol, Tier: model.Tier{Name: "regexp", Level: model.Stub}}, true
	}
	tag, rest, found := strings.Cut(symbol, ":")
	if !found {
		return Name{}, false
	}
	switch tag {
	case "JS", "Eval", "Script", "Function", "LazyCompile", "InterpretedFunction":
		return parseV8Function(tag, rest), true
	case "Builtin":
		return Name{Function: rest, Tier: model.Tier{Name: "builtin", Level: model.Stub}}, true
	case "BytecodeHandler":
		return Name{Function: symbol, Tier: interpreterTier}, true
	case "RegExp":
		return Name{Function: symbol, Tier: model.Tier{Name: "regexp", Level: model.Stub}}, true
	case "Stub", "Handler":
		return Name{Function: rest, Tier: stubTier}, true
	}
	return Name{}, false
}

func parseV8Function(tag, rest string) Name {
	name, marked := cutPrefix(rest, v8Marks)
	if !marked {
		name = Name{Function: rest, Managed: true}
		at := strings.LastIndexByte(rest, '-')
		if tier, ok := v8Wasm[rest[at+1:]]; ok && at > 0 {
			name.Function, _, _ = cutNumber(rest[:at], '-')
			name.Signature, name.Tier = rest[:at], tier
			return name
		}
	}
	text, line, column, positioned := cutPosition(name.Function)
	if at := v8FileStart(text); at >= 0 && (positioned || at == 0 || at == len(text)-1) {
		name.Function, name.File, name.Line, name.Column = text[:at], text[at+1:], line, column
	}
	if tag == "Eval" || tag == "Script" {
		name.Function = cmp.Or(name.Function, "(top level)")
	}
	name.Function = cmp.Or(name.Function, anonymous)
	return name
}

// v8FileStart finds the space before the script's name. Both sides may hold
// spaces, as in "get size /my app/a.js".
func v8FileStart(text string) int {
	first := -1
	for _, start := range []string{" /", " file:", " node:", " http:", " https:", " data:", " ./", " ../"} {
		if at := strings.Index(text, start); at >= 0 && (first < 0 || at < first) {
			first = at
		}
	}
	switch {
	case strings.HasPrefix(text, " "):
		return 0
	case first >= 0:
		return first
	}
	return strings.LastIndexByte(text, ' ')
}
