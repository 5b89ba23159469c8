package runtimes

import (
	"strings"

	"github.com/jitscope/jitscope/internal/model"
)

var php = Runtime{
	Name:     "PHP",
	Binaries: []string{"php", "libphp"},
	Switch:   "run it with -d opcache.jit_debug=0x20",
	parse:    parsePHP,
}

// parsePHP reads "JIT$name", "JIT$$stub" and "TRACE-1$name$line".
func parsePHP(symbol string) (Name, bool) {
	tag, rest, _ := strings.Cut(symbol, "$")
	switch {
	case tag == "JIT" && strings.HasPrefix(rest, "$"):
		return Name{Function: rest[1:], Tier: stubTier}, true
	case tag == "JIT":
		return Name{Function: rest, Tier: model.Tier{Name: "function", Level: model.Optimized}, Managed: true}, true
	case strings.HasPrefix(tag, "TRACE-"):
		// The line is where the trace starts, not the function.
		function, _, _ := cutNumber(rest, '$')
		return Name{Function: function, Tier: model.Tier{Name: "trace", Level: model.Optimized}, Managed: true}, true
	}
	return Name{}, false
}
