// Package numba describes the names that numba gives to the Python functions that it compiles.
// Its code is found through GDB's JIT interface.
package numba

import (
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// Runtime is the description. Its processes are CPython's.
var Runtime = &runtimes.Runtime{Name: "numba", Parse: parse}

var compiled = model.Tier{Name: "numba", Level: model.Optimized}

// parse reads "_ZN8__main__3hotB2v1B4c8tJEx", which is C++'s form for "__main__::hot[abi:v1][abi:c8tJ](long long)".
func parse(symbol string) (runtimes.Name, bool) {
	if strings.HasPrefix(symbol, "NRT_") {
		return runtimes.Name{Function: symbol, Tier: runtimes.Stub}, true
	}
	mangled, isForC := strings.CutPrefix(symbol, "cfunc.")
	rest, ok := strings.CutPrefix(mangled, "_ZN")
	var parts []string
	for ok && !strings.HasPrefix(rest, "B") {
		var part string
		part, rest, ok = cutPart(rest)
		parts = append(parts, unescaped(part))
	}
	// The first tag counts compilations.
	tag, _, tagged := cutPart(strings.TrimPrefix(rest, "B"))
	if _, _, counts := runtimes.CutNumber(tag, 'v'); !ok || !tagged || !counts || tag[0] != 'v' || len(parts) < 2 {
		return runtimes.Name{}, false
	}
	isForPython := parts[0] == "cpython"
	if isForPython {
		parts = parts[1:]
	}
	// Nothing tells where a module's name ends. That of the main script says nothing.
	function := strings.TrimPrefix(strings.Join(parts, "."), "__main__.")
	if isForC || isForPython {
		return runtimes.Name{Function: "wrapper of " + function, Tier: runtimes.Stub, Plumbing: true}, true
	}
	// The versions for other types of arguments are compilations of one function.
	return runtimes.Name{Function: function, Tier: compiled, Managed: true}, true
}

// cutPart takes a length, and so many bytes.
func cutPart(s string) (part, rest string, ok bool) {
	text := strings.TrimLeft(s, "0123456789")
	size, err := strconv.Atoi(s[:len(s)-len(text)])
	if err != nil || size == 0 || size > len(text) {
		return "", "", false
	}
	return text[:size], text[size:], true
}

var wideCharacters = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(_[89a-f][0-9a-f]){2,}`) })

// unescaped undoes the "_3c" for "<". An underscore is not escaped itself, so "conv_3d" has to stay as it is.
func unescaped(part string) string {
	if inner, opens := strings.CutPrefix(part, "_3c"); opens && strings.HasSuffix(inner, "_3e") {
		return "<" + strings.TrimSuffix(inner, "_3e") + ">"
	}
	return wideCharacters().ReplaceAllStringFunc(part, func(escaped string) string {
		if text, err := hex.DecodeString(strings.ReplaceAll(escaped, "_", "")); err == nil && utf8.Valid(text) {
			return string(text)
		}
		return escaped
	})
}
