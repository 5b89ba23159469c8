// Package v8 describes V8, as in Node, and reads its memory.
package v8

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// builtIn starts the names of the scripts that are part of Node.
const builtIn = "node:"

// Runtime is the description.
var Runtime = &runtimes.Runtime{
	Name:     "Node",
	Binaries: []string{"node", "nodejs", "libnode", "d8", "electron"},
	Switch: "use jitscope record --jit-logs, or run it with " +
		"NODE_OPTIONS='--perf-prof --interpreted-frames-native-stack'",
	SetUp:         &setUp,
	FrameType:     "v8js",
	LineEnds:      "\r\u2028\u2029",
	SourceMaps:    true,
	MemoryScripts: []string{builtIn, "evalmachine."},
	Command: runtimes.Command{
		Flags: "--perf-prof --perf-basic-prof --interpreted-frames-native-stack --expose-gc --enable-source-maps " +
			"--inspect --jitless --no-warnings --test --watch --cpu-prof",
		Valued: "-r --require --import --loader --title --env-file",
		Inline: "-e --eval -p --print -pe",
	},
	Dumps: runtimes.Dumps{
		Mark:    0xDEADBEEF,
		Dialect: jitcode.Dialect{Biased: true, Columns: true, NewRepairer: newRepairer, NewScreen: newScreen},
		GarbledNames: "this is Node 20 overwriting the start of a script's name; " +
			"use a later Node, or jitscope inject in place of perf inject",
	},
	Parse:     parse,
	Generated: generated,
	NewReader: newReader,
	OpenCode:  runtimes.OpenFacts,
	Step:      step,

	NativeRoles: nativeRoles,
}

var (
	maglev   = model.Tier{Name: "maglev", Level: model.MidTier}
	turbofan = model.Tier{Name: "turbofan", Level: model.Optimized}

	// A longer mark comes before the one that it starts with.
	marks = []runtimes.Prefix{
		{Text: "~", Tier: runtimes.Interpreter, Managed: true},
		{Text: "^", Tier: runtimes.Baseline, Managed: true},
		{Text: "+'", Tier: maglev, Managed: true},
		{Text: "+", Tier: maglev, Managed: true},
		{Text: "o+'", Tier: maglev, Managed: true},
		{Text: "o+", Tier: maglev, Managed: true},
		{Text: "*'", Tier: turbofan, Managed: true},
		{Text: "*", Tier: turbofan, Managed: true},
		{Text: "o*'", Tier: turbofan, Managed: true},
		{Text: "o*", Tier: turbofan, Managed: true},
		{Text: "?", Tier: model.Tier{}, Managed: true},
	}
	wasm = map[string]model.Tier{"liftoff": {Name: "liftoff", Level: model.Baseline}, "turbofan": turbofan}
)

func parse(symbol string) (runtimes.Name, bool) {
	if strings.HasPrefix(symbol, "RegExp.") {
		return runtimes.Name{Function: symbol, Tier: runtimes.RegExp, Pattern: quotedPattern(symbol)}, true
	}
	tag, rest, found := strings.Cut(symbol, ":")
	if !found {
		return runtimes.Name{}, false
	}
	switch tag {
	case "JS", "Eval", "Script", "Function", "LazyCompile", "InterpretedFunction":
		return parseFunction(tag, rest), true
	case "Builtin":
		return runtimes.Name{Function: rest, Tier: model.Tier{Name: "builtin", Level: model.Stub}}, true
	case "BytecodeHandler":
		return runtimes.Name{Function: symbol, Tier: runtimes.Interpreter}, true
	case "RegExp":
		return runtimes.Name{Function: symbol, Tier: runtimes.RegExp, Pattern: rest}, true
	case "Stub", "Handler":
		return runtimes.Name{Function: rest, Tier: runtimes.Stub}, true
	}
	return runtimes.Name{}, false
}

// quotedPattern reads "RegExp.< src: 'pattern' flags: 'g'". A line end in the pattern cuts a map's line short.
func quotedPattern(symbol string) string {
	_, pattern, quoted := strings.Cut(symbol, " src: '")
	if !quoted {
		return strings.TrimPrefix(symbol, "RegExp.")
	}
	const flags = "' flags: '"
	at := strings.LastIndex(pattern, flags)
	if at >= 0 && strings.Trim(pattern[at+len(flags):], "dgilmsuvy") == "'" {
		return pattern[:at]
	}
	return pattern
}

func parseFunction(tag, rest string) runtimes.Name {
	name, marked := runtimes.CutPrefix(rest, marks)
	if !marked {
		name = runtimes.Name{Function: rest, Managed: true}
		at := strings.LastIndexByte(rest, '-')
		if tier, ok := wasm[rest[at+1:]]; ok && at > 0 {
			name.Function, _, _ = runtimes.CutNumber(rest[:at], '-')
			name.Signature, name.Tier = rest[:at], tier
			return name
		}
	}
	text, line, column, positioned := cutPosition(name.Function)
	if at := fileStart(text); at >= 0 && (positioned || at == 0 || at == len(text)-1) {
		name.Function, name.File, name.Line, name.Column = text[:at], text[at+1:], line, column
	}
	if tag == "Eval" || tag == "Script" {
		name.Function = cmp.Or(name.Function, "(top level)")
	}
	name.Function = cmp.Or(name.Function, runtimes.Anonymous)
	return name
}

// cutPosition allows for a function in a loader's wrapper, which lies before the file's first column or line.
func cutPosition(s string) (text string, line, column int32, ok bool) {
	if at := strings.LastIndexByte(s, '-') - 1; at >= 0 && s[at] == ':' && inWrapper.MatchString(s[at:]) {
		if isLine := strings.Count(s[at:], ":") > 1; isLine {
			return s[:at], 0, 0, true
		}
		text, line, _ = runtimes.CutNumber(s[:at], ':')
		return text, line, 0, true
	}
	return runtimes.CutPosition(s)
}

var inWrapper = regexp.MustCompile(`^:-\d+(:\d+)?$`)

// generated returns the name that a dump has for a builtin, given its symbol.
func generated(symbol string) string {
	name, isBuiltin := strings.CutPrefix(symbol, "Builtins_")
	if !isBuiltin {
		return ""
	}
	name, isHandler := strings.CutSuffix(name, "Handler")
	if !isHandler {
		return "Builtin:" + name
	}
	if name == "ShortStar" { // It serves Star0 to Star15.
		name = "Star0"
	}
	for _, width := range []string{"ExtraWide", "Wide"} {
		if narrow, isWide := strings.CutSuffix(name, width); isWide {
			if narrow != "" && narrow != "DebugBreak" {
				name = narrow + "." + width
			}
			break
		}
	}
	return "BytecodeHandler:" + name
}

// fileStart finds the space before the script's name. Both sides may hold
// spaces, as in "get size /my app/a.js" and "GET /users /app.js".
func fileStart(text string) int {
	if strings.HasPrefix(text, " ") {
		return 0
	}
	last := strings.LastIndexByte(text, ' ')
	for at := last; at >= 0; at = strings.LastIndexByte(text[:at], ' ') {
		if slices.ContainsFunc(fileStarts, func(start string) bool { return strings.HasPrefix(text[at+1:], start) }) {
			return at
		}
	}
	return last
}

var fileStarts = []string{"/", "file:", "node:", "ext:", "http:", "https:", "data:", "./", "../"}
