// Package wazero describes wazero.
package wazero

import (
	"strings"

	"github.com/jitscope/jitscope/internal/runtimes"
)

// Runtime is the description.
var Runtime = &runtimes.Runtime{
	Name:     "wazero",
	Binaries: []string{"wazero"},
	Switch:   "build it with -tags perfmap",
	Command:  runtimes.Command{Verbs: "run"},
	// The form is "[0/2]module.function:::::L1", with one entry for each basic block.
	Parse: func(symbol string) (runtimes.Name, bool) {
		counter, rest, closed := strings.Cut(symbol, "]")
		if !closed || !strings.HasPrefix(counter, "[") {
			return runtimes.Name{}, false
		}
		_, _, counted := runtimes.CutNumber(counter, '/')
		function, _, _ := strings.Cut(rest, ":::::")
		return runtimes.Name{Function: function, Managed: true}, counted
	},
}
