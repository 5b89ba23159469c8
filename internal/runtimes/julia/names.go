package julia

import (
	"encoding/hex"
	"regexp"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// parse reads "julia_name_15", where the number counts compilations.
func parse(symbol string) (runtimes.Name, bool) {
	tag, rest, _ := strings.Cut(symbol, "_")
	function, _, numbered := runtimes.CutNumber(rest, '_')
	switch tag {
	case "julia", "japi1", "japi3":
		return asWritten(function), numbered
	case "jfptr", "jlcapi", "jlplt", "tojlinvoke":
		return runtimes.Name{Function: tag + "_" + function, Tier: runtimes.Stub, Plumbing: true}, numbered
	}
	return runtimes.Name{}, false
}

var (
	// closure matches "#outer##3", and keywordBody "#sort#24", which holds the code of a method with keywords.
	closure     = regexp.MustCompile(`^#+([^#]+)##\d+(#|$)`)
	keywordBody = regexp.MustCompile(`^#([^#\d][^#]*)#\d+$`)
	nameless    = regexp.MustCompile(`^#+\d+(#|$)`)
)

// asWritten undoes the names that Julia makes up.
func asWritten(function string) runtimes.Name {
	name := runtimes.Name{Function: function, Managed: true, Generic: true}
	if !strings.HasPrefix(function, "#") {
		return name
	}
	if parts := keywordBody.FindStringSubmatch(function); parts != nil {
		name.Function = parts[1]
	} else if nameless.MatchString(function) {
		name.Function, name.Signature = runtimes.Anonymous, function
	} else if parts := closure.FindStringSubmatch(function); parts != nil {
		name.Function, name.Signature = "closure in "+parts[1], function
	}
	return name
}

var precompiled = model.Tier{Name: "precompiled", Level: model.Optimized}

var (
	// imageSymbol matches "julia_sin_57937.2". An image has a copy of a function for each kind of processor.
	imageSymbol = regexp.MustCompile(`^(j[a-z0-9]*)_(.+_\d+)(\.\d+|\.autoinit_trampoline|_gfthunk)*$`)
	invoker     = regexp.MustCompile(`^tojlinvoke\d+(\.\d+)?$`)
)

// parseImage reads the names in the system image and in packages' images. That of an inlined function ends in ";".
func parseImage(symbol, file string) (name runtimes.Name, ok bool) {
	function, isInlined := strings.CutSuffix(symbol, ";")
	switch {
	case isInlined:
		name, ok = asWritten(function), true
	case strings.HasPrefix(symbol, "tojlinvoke") && invoker.MatchString(symbol):
		return runtimes.Name{Function: "tojlinvoke", Tier: runtimes.Stub, Plumbing: true}, true
	case strings.HasPrefix(symbol, "j"):
		if parts := imageSymbol.FindStringSubmatch(symbol); parts != nil {
			name, ok = parse(parts[1] + "_" + unescaped(parts[2]))
		}
	}
	if !ok || !name.Managed {
		return name, ok
	}
	name.Tier, name.File = precompiled, asInDumps(file)
	if isCompiler(name.File) {
		name.Managed, name.Role = false, model.Compiler
	}
	return name, true
}

// escapes has the words that stand for punctuation in an image's symbols, each before a dot.
var escapes = map[string]string{
	"NOT": "!", "DQT": `"`, "YY": "#", "REM": "%", "AND": "&", "SQT": "'", "LPR": "(", "RPR": ")", "MUL": "*",
	"SUM": "+", "SUB": "-", "DOT": ".", "DIV": "/", "COL": ":", "LT": "<", "EQ": "=", "GT": ">", "QQ": "?", "AT": "@",
	"LBR": "[", "RDV": `\`, "RBR": "]", "POW": "^", "TIC": "`", "LCR": "{", "OR": "|", "RCR": "}", "TLD": "~",
}

var escape = regexp.MustCompile(`[A-Z0-9]{2,3}\.`)

// unescaped turns "pushNOT." into "push!". A byte that has no word is two hexadecimal digits.
func unescaped(name string) string {
	return escape.ReplaceAllStringFunc(name, func(match string) string {
		word := strings.TrimSuffix(match, ".")
		if mark, known := escapes[word]; known {
			return mark
		}
		before, last := word[:len(word)-2], word[len(word)-2:]
		if mark, known := escapes[last]; known {
			return before + mark
		}
		if b, err := hex.DecodeString(last); err == nil {
			return before + string(b)
		}
		return match
	})
}
