package erlang

import (
	"regexp"
	"strings"

	"github.com/jitscope/jitscope/internal/runtimes"
)

// generated matches what the compiler calls a fun or a comprehension, such as "-render/1-lc$^0/1-0-".
var generated = regexp.MustCompile(`^-(.+?/\d+)-(fun|lc|lbc|mc|after|inlined)\b.*-$`)

var kinds = map[string]string{
	"fun": "fun", "inlined": "fun", "after": "after",
	"lc": "comprehension", "lbc": "comprehension", "mc": "comprehension",
}

// parse reads "$module:function/2".
func parse(symbol string) (runtimes.Name, bool) {
	spelled := strings.TrimSuffix(strings.TrimPrefix(symbol, "$"), "-CodeInfoPrologue")
	framesModule := strings.HasSuffix(spelled, "::codeHeader") || strings.HasSuffix(spelled, "::codeFooter")
	if framesModule || strings.HasPrefix(spelled, "global::") {
		return runtimes.Name{Function: spelled, Tier: runtimes.Stub}, true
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
	name := runtimes.Name{Function: prefix + function + spelled[len(qualified):], Managed: true}
	if parts := generated.FindStringSubmatch(bare); parts != nil {
		name.Function, name.Signature = kinds[parts[2]]+" in "+prefix+parts[1], bare
	}
	return name, true
}
