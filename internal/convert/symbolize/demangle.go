package symbolize

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/ianlancetaylor/demangle"

	"github.com/jitscope/jitscope/internal/format/objfile"
)

// maxMangled keeps a longer symbol as it is, since the time to demangle one can grow with the square of its length.
const maxMangled = 8 << 10

func isMangled(symbol string) bool {
	return len(symbol) <= maxMangled && (strings.HasPrefix(symbol, "_Z") || strings.HasPrefix(symbol, "_R"))
}

// demangled returns a name without its parameters, and with them if it has any.
func demangled(symbol string) (name, signature string) {
	mangled, suffix, _ := strings.Cut(symbol, "@")
	if !isMangled(mangled) {
		if suffix != "plt" && mangled != "" {
			return mangled, "" // without its version
		}
		return symbol, ""
	}
	defer func() {
		if recover() != nil {
			name, signature = symbol, ""
		}
	}()
	name, signature = spellings(withoutCopySuffix(mangled))
	if suffix == "plt" {
		return name + "@plt", signature + "@plt"
	}
	return name, signature
}

// spellings parses an ordinary C++ function's symbol only once.
func spellings(mangled string) (name, signature string) {
	limit := demangle.MaxLength(14) // a short symbol can expand exponentially
	const rustHash = "17h"
	if !strings.Contains(mangled, rustHash) {
		tree, _ := demangle.ToAST(mangled, demangle.NoClones, limit) // the other way deals with failure
		if function, ok := tree.(*demangle.Typed); ok {
			return demangle.ASTToString(function.Name, limit), demangle.ASTToString(function, limit)
		}
	}
	return demangle.Filter(mangled, demangle.NoParams, limit), demangle.Filter(mangled, demangle.NoClones, limit)
}

// copyKinds are what compilers append to the symbols of a function's parts and specialised copies.
var copyKinds = []string{"cold", "part", "isra", "constprop", "lto_priv", "localalias", "llvm", "specialized", "__uniq"}

// withoutCopySuffix turns "parse.isra.0.cold" into "parse".
func withoutCopySuffix(symbol string) string {
	for rest := symbol; ; {
		_, after, found := strings.Cut(rest, ".")
		if !found {
			return symbol
		}
		if kind, _, _ := strings.Cut(after, "."); slices.Contains(copyKinds, kind) && len(after)+1 < len(symbol) {
			return symbol[:len(symbol)-len(after)-1]
		}
		rest = after
	}
}

var internalLinkage = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`_GLOBAL__N|L\d`) })

// unitOf tells a symbol from others of its name, where debug data does not.
func unitOf(s objfile.Symbol) string {
	// Link-time optimisation loses the files, and numbers the functions instead.
	if _, rest, ok := strings.Cut(s.Name, ".lto_priv."); ok && isMangled(s.Name) {
		number, _, _ := strings.Cut(rest, ".")
		return "lto_priv." + number
	}
	// The cold part of a function is a local symbol even if the function is not.
	if isMangled(s.Name) && withoutCopySuffix(s.Name) != s.Name && !internalLinkage().MatchString(s.Name) {
		return ""
	}
	return s.Unit
}
