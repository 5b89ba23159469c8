package runtimes

import (
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
)

// Roles tells the native functions of a runtime's collector and compiler, by the starts of their demangled names.
// What they call counts for them too, so the ways in are enough where stacks are whole.
type Roles struct {
	// Scope comes before each of the starts.
	Scope               string
	Collector, Compiler []string
}

// NativeRole returns model.Collector, model.Compiler or "" for a function in a binary with this base name.
func (l List) NativeRole(binary, function string) string {
	r := l.OfBinary(binary)
	if r == nil {
		return ""
	}
	name, inScope := strings.CutPrefix(function, r.NativeRoles.Scope)
	starts := func(start string) bool { return inScope && strings.HasPrefix(name, start) }
	switch {
	case slices.ContainsFunc(r.NativeRoles.Collector, starts):
		return model.Collector
	case slices.ContainsFunc(r.NativeRoles.Compiler, starts):
		return model.Compiler
	}
	return ""
}
