package runtimes

import "strings"

var wazero = Runtime{
	Name:     "wazero",
	Binaries: []string{"wazero"},
	Switch:   "build it with -tags perfmap",
	// The form is "[0/2]module.function:::::L1", with one entry for each basic block.
	parse: func(symbol string) (Name, bool) {
		counter, rest, closed := strings.Cut(symbol, "]")
		if !closed || !strings.HasPrefix(counter, "[") {
			return Name{}, false
		}
		_, _, counted := cutNumber(counter, '/')
		function, _, _ := strings.Cut(rest, ":::::")
		return Name{Function: function, Managed: true}, counted
	},
}
