package runtimes

import "strings"

var julia = Runtime{
	Name:     "Julia",
	Binaries: []string{"libjulia", "julia"},
	Switch:   "run it with ENABLE_JITPROFILING=1",
	setUp:    &juliaSetUp,
	parse:    parseJulia,
}

// parseJulia reads "julia_name_15", where the number counts compilations.
func parseJulia(symbol string) (Name, bool) {
	tag, rest, _ := strings.Cut(symbol, "_")
	function, _, numbered := cutNumber(rest, '_')
	switch tag {
	case "julia", "japi1", "japi3":
		return Name{Function: function, Managed: true}, numbered
	case "jfptr", "jlcapi", "tojlinvoke":
		return Name{Function: tag + "_" + function, Tier: stubTier, Plumbing: true}, numbered
	}
	return Name{}, false
}

// LLVM writes under the home folder. Other JITs obey JITDUMPDIR too, so it is set only where that would fail.
var juliaSetUp = setUp{
	settings: func(l *Launch, scratch string) []setting {
		if l.get("ENABLE_JITPROFILING") != "" {
			return nil
		}
		settings := []setting{{name: "ENABLE_JITPROFILING", value: "1"}}
		if home := l.get("HOME"); l.program("julia") != "" && (home == "" || !canWriteIn(home)) {
			settings = append(settings, setting{name: "JITDUMPDIR", value: scratch})
		}
		return settings
	},
	writes: func(l *Launch) Files { return filesIf(isOn(l.get("ENABLE_JITPROFILING")), Dump) },
}
