package erlang

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jitscope/jitscope/internal/runtimes"
)

var (
	// generated matches what the compiler calls a fun or a comprehension, such as "-render/1-lc$^0/1-0-".
	generated = regexp.MustCompile(`^-(.+?/\d+)-(.+)-(\d+)-$`)
	// inlinedCopy matches what is left of a function that was inlined, to raise its errors.
	inlinedCopy = regexp.MustCompile(`^-inlined-(.+/\d+)-$`)
	// macro matches an Elixir macro, which gets one more argument than its author gave it.
	macro = regexp.MustCompile(`^MACRO-(.+)/(\d+)$`)
)

// relays are the stubs that only pass a call on to a built-in function, and the one at the root of every stack.
var relays = []string{
	"global::call_light_bif_shared", "global::call_bif_shared", "global::call_nif_shared",
	"global::i_bif_body_shared", "global::i_bif_guard_shared", "erts_beamasm:normal_exit/0",
}

// parse reads "$module:function/2".
func parse(symbol string) (runtimes.Name, bool) {
	spelled, isPrologue := strings.CutSuffix(strings.TrimPrefix(symbol, "$"), prologueSuffix)
	framesModule := strings.HasSuffix(spelled, "::codeHeader") || strings.HasSuffix(spelled, "::codeFooter")
	// Each process's stack starts with a return into erts_beamasm, which is the emulator's own module.
	if framesModule || strings.HasPrefix(spelled, "global::") || strings.HasPrefix(spelled, "erts_beamasm:") {
		name := runtimes.Name{Function: spelled, Tier: runtimes.Stub, Fragment: isPrologue}
		name.Plumbing = slices.Contains(relays, spelled)
		return name, true
	}
	qualified, _, hasArity := runtimes.CutNumber(spelled, '/')
	module, function, hasModule := strings.Cut(qualified, ":")
	if !hasArity || !hasModule {
		return runtimes.Name{}, false
	}
	prefix, bare := module+":", strings.Trim(function, "'")
	if elixir, ok := strings.CutPrefix(strings.Trim(module, "'"), "Elixir."); ok {
		prefix, function = elixir+".", bare
	}
	name := runtimes.Name{Managed: true, Fragment: isPrologue}
	if parts := inlinedCopy.FindStringSubmatch(bare); parts != nil {
		name.Function, name.Signature = prefix+parts[1], bare
	} else if parts := generated.FindStringSubmatch(bare); parts != nil {
		name.Function, name.Signature = kindOf(parts[2])+" in "+prefix+asDefined(parts[1]), "#"+parts[3]
		if parts[2] == "inlined" {
			name.Signature += " inlined" // These are numbered apart from the funs.
		}
	} else {
		name.Function = prefix + asDefined(function+spelled[len(qualified):])
	}
	return name, true
}

// kindOf puts the middle of a generated name into words.
func kindOf(mark string) string {
	word, _, hasArity := runtimes.CutNumber(mark, '/')
	switch {
	case strings.HasPrefix(word, "after$"), word == "after":
		return "after"
	case strings.Contains(word, "$^"):
		return "comprehension"
	case strings.Contains(word, "^"):
		return strings.Replace(word, "^", ":", 1) // It is a loop from the module lists, inlined.
	case hasArity:
		return "fun " + word // It has a name of its own.
	}
	return "fun"
}

// asDefined takes a function with its arity.
func asDefined(function string) string {
	parts := macro.FindStringSubmatch(function)
	if parts == nil {
		return function
	}
	arity, _ := strconv.Atoi(parts[2]) // One that is too large is no macro's.
	return fmt.Sprintf("%s/%d", parts[1], max(arity-1, 0))
}
