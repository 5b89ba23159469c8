package runtimes

import (
	"math"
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
	// Generic is set if the function is compiled once for each set of types, so that no copy replaces another.
	Generic bool
	// Fragment is set for a piece of a function that is announced beside the rest, and is no compilation.
	Fragment bool
	// Role is model.Compiler for a part of the runtime's compiler that is written in its language.
	Role string
	// Pattern is the part of the symbol that spells a regular expression. It may be the program's data.
	Pattern string
	// Runtime is the one whose grammar fitted, if any.
	Runtime *Runtime
}

// Anonymous is the name of a function that has none.
const Anonymous = "(anonymous)"

// These tiers are common to several runtimes.
var (
	Interpreter = model.Tier{Name: "interpreter", Level: model.Interpreted}
	Baseline    = model.Tier{Name: "baseline", Level: model.Baseline}
	Stub        = model.Tier{Name: "stub", Level: model.Stub}
	InlineCache = model.Tier{Name: "inline-cache", Level: model.Stub}
	RegExp      = model.Tier{Name: "regexp", Level: model.Stub}
)

// Prefix marks the symbols of one tier.
type Prefix struct {
	Text    string
	Tier    model.Tier
	Managed bool
}

// CutPrefix takes the first of the prefixes that fits off a symbol.
func CutPrefix(symbol string, prefixes []Prefix) (Name, bool) {
	for i := range prefixes {
		p := &prefixes[i]
		if rest, ok := strings.CutPrefix(symbol, p.Text); ok {
			return Name{Function: rest, Tier: p.Tier, Managed: p.Managed}, true
		}
	}
	return Name{}, false
}

// CutNumber splits "text<separator>123".
func CutNumber(s string, separator byte) (text string, n int32, ok bool) {
	// A dump can have a million names, so this reads only the digits.
	const mostDigits = 18
	at, value := len(s)-1, int64(0)
	for unit := int64(1); at > 0 && s[at]-'0' < 10 && len(s)-at <= mostDigits; unit *= 10 {
		value += unit * int64(s[at]-'0')
		at--
	}
	if at == len(s)-1 || s[at] != separator || value > math.MaxInt32 {
		return s, 0, false
	}
	return s[:at], int32(value), true
}

// CutPosition splits "text:line" or "text:line:column".
func CutPosition(s string) (text string, line, column int32, ok bool) {
	text, line, ok = CutNumber(s, ':')
	if !ok {
		return s, 0, 0, false
	}
	if shorter, first, both := CutNumber(text, ':'); both {
		return shorter, first, line, true
	}
	return text, line, 0, true
}
