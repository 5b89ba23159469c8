package runtimes

import (
	"strings"

	"github.com/jitscope/jitscope/internal/model"
)

var cpython = Runtime{
	Name:     "CPython",
	Binaries: []string{"python", "libpython"},
	Switch:   "run Python 3.12 or later with PYTHONPERFSUPPORT=1, and record with --call-graph dwarf",
	parse: func(symbol string) (Name, bool) {
		rest, ok := strings.CutPrefix(symbol, "py::")
		function, file, _ := strings.Cut(rest, ":")
		// The interpreter is CPython's only tier, so it is not ranked as a slow one.
		return Name{Function: function, File: file, Tier: model.Tier{Name: "python"}, Managed: true}, ok
	},
	// Garbage collection stays visible, because its cost is not the calling function's doing.
	plumbing: func(symbol string) bool {
		return !strings.HasPrefix(symbol, "gc_collect_main") && !strings.HasPrefix(symbol, "_PyGC_Collect")
	},
}
