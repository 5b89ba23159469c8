package runtimes

import "strings"

var julia = Runtime{
	Name:     "Julia",
	Binaries: []string{"libjulia", "julia"},
	Switch:   "run it with ENABLE_JITPROFILING=1",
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
