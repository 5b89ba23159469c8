package runtimes

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
)

var v8 = Runtime{
	Name:     "Node",
	Binaries: []string{"node", "nodejs", "libnode", "d8", "electron"},
	Switch:   "run it with NODE_OPTIONS='--perf-prof --interpreted-frames-native-stack'",
	setUp:    &v8SetUp,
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

// V8 buffers its dump and loses the end when it is killed. Its map has no times, but is written line by line.
// Either one opens a log in the working folder. Where that fails, V8 aborts or logs to standard output.
var v8SetUp = setUp{
	settings: func(l *Launch, _ string) []setting {
		var options []string
		version := nodeVersion(l.program("node"))
		since := func(major, minor int) bool {
			return version == nil || slices.Compare(version, []int{major, minor}) >= 0
		}
		logs := since(10, 0) && canWriteIn(".")
		if logs && !hasV8Flag(l, "perf-prof", "no-perf-prof") {
			options = append(options, "--perf-prof")
		}
		if logs && v8LacksMap(l) {
			options = append(options, "--perf-basic-prof")
		}
		if (since(13, 6) || since(12, 17) && !since(13, 0)) && !hasV8Flag(l, "jitless") {
			options = append(options, l.absent("NODE_OPTIONS", "--interpreted-frames-native-stack"))
		}
		return []setting{{"NODE_OPTIONS", strings.TrimSpace(strings.Join(options, " ")), " "}}
	},
	// Only the command line can move the log.
	arguments: func(l *Launch, scratch string) []string {
		if !slices.Contains([]string{"node", "nodejs"}, filepath.Base(l.Args[0])) || canWriteIn(".") || !v8LacksMap(l) {
			return nil
		}
		return []string{"--perf-basic-prof", "--no-logfile-per-isolate", "--logfile=" + filepath.Join(scratch, "v8.log")}
	},
	obstacle: func(l *Launch) string {
		if hasV8Flag(l, "perf-prof", "perf-basic-prof", "perf-basic-prof-only-functions") || canWriteIn(".") {
			return ""
		}
		return "it writes a log in the working folder, which this user cannot write to"
	},
	writes: func(l *Launch) Files {
		return filesIf(hasV8Flag(l, "perf-prof"), Dump|Log) |
			filesIf(hasV8Flag(l, "perf-basic-prof", "perf-basic-prof-only-functions"), Map|Log) |
			filesIf(hasV8Flag(l, "prof", "log-all", "log-code", "log-deopt", "log-ic", "log-maps"), Log)
	},
	dumpMark: 0xDEADBEEF,
}

func v8LacksMap(l *Launch) bool {
	return !hasV8Flag(l, "perf-basic-prof", "perf-basic-prof-only-functions", "no-perf-basic-prof") && canWriteMaps()
}

func hasV8Flag(l *Launch, names ...string) bool {
	text := strings.ReplaceAll(strings.Join(l.Args, " ")+" "+l.get("NODE_OPTIONS"), "_", "-")
	for word := range strings.FieldsFuncSeq(text, func(c rune) bool { return strings.ContainsRune(" \t\n\"'=,;", c) }) {
		if name, ok := strings.CutPrefix(word, "--"); ok && slices.Contains(names, name) {
			return true
		}
	}
	return false
}

// nodeVersion reads the major and minor version from the header that is installed with node. It is nil without one.
func nodeVersion(binary string) (version []int) {
	header, err := os.ReadFile(filepath.Join(binary, "../../include/node/node_version.h"))
	if binary == "" || err != nil {
		return nil
	}
	for _, match := range regexp.MustCompile(`#define NODE_M(?:AJ|IN)OR_VERSION (\d+)`).FindAllSubmatch(header, 2) {
		n, _ := strconv.Atoi(string(match[1])) // the pattern admits only digits
		version = append(version, n)
	}
	return version
}
