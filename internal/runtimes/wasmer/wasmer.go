// Package wasmer describes Wasmer, which compiles WebAssembly.
package wasmer

import "github.com/jitscope/jitscope/internal/runtimes"

// Runtime is the description. The names in its map are the module's own.
var Runtime = &runtimes.Runtime{
	Name:     "Wasmer",
	Binaries: []string{"wasmer"},
	Switch:   "start it as wasmer run --profiler perfmap",
	Command:  runtimes.Command{Verbs: "run", Flags: "--disable-cache", Valued: "--profiler --invoke"},
}
