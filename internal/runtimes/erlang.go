package runtimes

import "strings"

var erlang = Runtime{
	Name:     "Erlang",
	Binaries: []string{"beam"},
	Switch:   "run it with ERL_FLAGS='+JPperf true'",
	parse: func(symbol string) (Name, bool) {
		function := strings.TrimSuffix(strings.TrimPrefix(symbol, "$"), "-CodeInfoPrologue")
		if strings.HasPrefix(function, "global::") || strings.HasSuffix(function, "::codeHeader") || strings.HasSuffix(function, "::codeFooter") {
			return Name{Function: function, Tier: stubTier}, true
		}
		qualified, _, hasArity := cutNumber(function, '/')
		return Name{Function: function, Managed: true}, hasArity && strings.Contains(qualified, ":")
	},
}
