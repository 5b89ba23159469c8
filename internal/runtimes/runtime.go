// Package runtimes knows how each language runtime names its code and how it
// is told to announce it. One file holds all that is known about one runtime.
package runtimes

import (
	"strconv"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
)

// Name is a symbol of JIT code, taken apart.
type Name struct {
	Function string
	// Signature tells overloads apart, where the language has them.
	Signature    string
	File         string
	Line, Column int32
	Tier         model.Tier
	Managed      bool // written in the runtime's language
	Plumbing     bool // only leads from one managed function to the next
}

// Runtime describes one runtime.
type Runtime struct {
	Name string
	// Binaries are the starts of the base names of its executables and libraries.
	Binaries []string
	// Switch tells a user how to make it announce its code.
	Switch string

	// setUp is nil if no environment variable turns its output on.
	setUp *setUp
	// parse takes a symbol apart if it has this runtime's form.
	parse func(symbol string) (Name, bool)
	// plumbing reports whether a symbol in one of its binaries belongs to the interpreter.
	plumbing func(symbol string) bool
}

// all has the runtimes with distinctive prefixes first, since the first grammar that fits wins.
var all = []*Runtime{&v8, &cpython, &spiderMonkey, &javaScriptCore, &php, &julia, &wazero, &dotnet, &erlang, &mono, &openJDK, &jitlog}

// Parse takes a symbol apart. One of no known form is its own function name.
func Parse(symbol string) Name {
	for _, r := range all {
		if name, ok := r.parse(symbol); ok && name.Function != "" {
			return name
		}
	}
	return Name{Function: symbol, Managed: true}
}

// OfBinary returns the runtime that a binary with this base name belongs to, or nil.
func OfBinary(base string) *Runtime {
	for _, r := range all {
		for _, prefix := range r.Binaries {
			// A version or an extension may follow, but not more of a word.
			if rest, ok := strings.CutPrefix(base, prefix); ok && (rest == "" || strings.IndexByte("0123456789.-", rest[0]) >= 0) {
				return r
			}
		}
	}
	return nil
}

// IsPlumbing reports whether a native symbol, which may be unknown, is an interpreter's own code.
func IsPlumbing(binary, symbol string) bool {
	r := OfBinary(binary)
	return r != nil && r.plumbing != nil && r.plumbing(symbol)
}

// A prefix marks the symbols of one tier.
type prefix struct {
	text    string
	tier    model.Tier
	managed bool
}

func cutPrefix(symbol string, prefixes []prefix) (Name, bool) {
	for _, p := range prefixes {
		if rest, ok := strings.CutPrefix(symbol, p.text); ok {
			return Name{Function: rest, Tier: p.tier, Managed: p.managed}, true
		}
	}
	return Name{}, false
}

var (
	interpreterTier = model.Tier{Name: "interpreter", Level: model.Interpreted}
	baselineTier    = model.Tier{Name: "baseline", Level: model.Baseline}
	stubTier        = model.Tier{Name: "stub", Level: model.Stub}
)

// cutNumber splits "text<separator>123".
func cutNumber(s string, separator byte) (text string, n int32, ok bool) {
	at := strings.LastIndexByte(s, separator)
	if at < 0 || at+1 == len(s) || s[at+1] < '0' || s[at+1] > '9' {
		return s, 0, false
	}
	value, err := strconv.ParseInt(s[at+1:], 10, 32)
	if err != nil {
		return s, 0, false
	}
	return s[:at], int32(value), true
}

// cutPosition splits "text:line" or "text:line:column".
func cutPosition(s string) (text string, line, column int32, ok bool) {
	if text, line, ok = cutNumber(s, ':'); !ok {
		return s, 0, 0, false
	}
	if shorter, first, both := cutNumber(text, ':'); both {
		return shorter, first, line, true
	}
	return text, line, 0, true
}

// anonymous is the name of a function that has none.
const anonymous = "(anonymous)"
