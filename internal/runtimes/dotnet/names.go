package dotnet

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

var tiers = map[string]model.Tier{
	"QuickJitted":               {Name: "tier0", Level: model.Baseline},
	"MinOptJitted":              {Name: "minopt", Level: model.Baseline},
	"InstrumentedTier":          {Name: "instrumented", Level: model.Baseline},
	"InstrumentedTierOptimized": {Name: "instrumented-optimized", Level: model.MidTier},
	"PreJIT":                    {Name: "readytorun", Level: model.MidTier},
	"ReadyToRun":                {Name: "readytorun", Level: model.MidTier},
	"OptimizedTier1OSR":         {Name: "tier1-osr", Level: model.Optimized},
	"OptimizedTier1":            {Name: "tier1", Level: model.Optimized},
	"Optimized":                 {Name: "optimized", Level: model.Optimized},
}

// parse reads "int32 [Assembly] Type::Method(int32)[Tier]".
func parse(symbol string) (runtimes.Name, bool) {
	if kind, isStub := stubKind(symbol); isStub {
		return runtimes.Name{Function: "stub " + kind, Tier: runtimes.Stub}, true
	}
	name := runtimes.Name{Managed: true}
	if at := strings.LastIndex(symbol, ")["); at >= 0 && strings.HasSuffix(symbol, "]") {
		mark := symbol[at+2 : len(symbol)-1]
		symbol, name.Tier = symbol[:at+1], tiers[mark]
		name.Tier.Name = cmp.Or(name.Tier.Name, strings.ToLower(mark))
	}
	qualified, hasAssembly := afterAssembly(symbol)
	owner, method, isMethod := strings.Cut(withoutArguments(qualified), "::")
	method, parameters, hasParameters := strings.Cut(method, "(")
	if !hasAssembly || !isMethod || !hasParameters {
		return runtimes.Name{}, false
	}
	plainOwner, method, variant := asWritten(owner, method)
	name.Function = plainOwner + "::" + method
	name.Signature = name.Function + "(" + cmp.Or(variant, strings.TrimSuffix(parameters, ")")) + ")"
	ownerAsListed, _, _ := strings.Cut(qualified, "::")
	name.Generic = strings.Contains(ownerAsListed, "`") || strings.Contains(symbol, "!!")
	if variant == body {
		// Without parameters it keeps the plain name, and the few instructions that start it get the longer one.
		name.Signature = owner
	}
	return name, true
}

// afterAssembly returns what follows the assembly's name. Types have brackets
// and spaces too, but only that name stands between spaces, outside all others.
func afterAssembly(symbol string) (rest string, found bool) {
	depth := 0
	for i := range len(symbol) {
		if depth == 0 && strings.HasPrefix(symbol[i:], " [") {
			if end := strings.IndexByte(symbol[i:], ']'); end > 0 && strings.HasPrefix(symbol[i+end:], "] ") {
				return symbol[i+end+2:], true
			}
		}
		depth += nesting(symbol[i], "[(<", "])>")
	}
	return "", false
}

func nesting(c byte, opening, closing string) int {
	return strings.Count(opening, string(rune(c))) - strings.Count(closing, string(rune(c)))
}

var arity = regexp.MustCompile("`\\d+")

// withoutArguments drops the type arguments and the assemblies, and keeps the brackets of arrays.
func withoutArguments(qualified string) string {
	var kept []byte
	depth, start := 0, 0
	for i := range len(qualified) {
		change := nesting(qualified[i], "[", "]")
		if depth == 0 {
			start = i
		}
		depth += change
		if piece := qualified[start : i+1]; depth == 0 && (change == 0 || strings.Trim(piece, "[],") == "") {
			kept = append(kept, piece...)
		}
	}
	return arity.ReplaceAllString(string(kept), "")
}

// body is the variant that holds the code of an async method or an iterator.
const body = "body"

// asWritten undoes what C#'s compiler makes of async methods, iterators, lambdas and local functions.
// The variant, if not empty, tells the result from the other parts of that method.
func asWritten(owner, method string) (plainOwner, plainMethod, variant string) {
	var classes []string
	for class := range strings.SplitSeq(owner, "+") {
		inner, kind, _ := generated(class)
		switch {
		case kind == 'd' && method == "MoveNext":
			method, variant = inner, body
		case kind == 'd':
			method, variant = inner, method
		case kind == 0:
			classes = append(classes, class)
		}
	}
	switch inner, kind, rest := generated(method); kind {
	case 'b':
		method, variant = "lambda in "+topLevel(inner), strings.TrimSpace("#"+rest+" "+variant)
	case 'g':
		local, _, _ := strings.Cut(rest, "|")
		method = topLevel(inner) + "." + local
	}
	return strings.Join(classes, "+"), topLevel(method), variant
}

// generated takes "<Name>b__5" apart. Its kind is 0 for a name that the compiler did not make up.
func generated(name string) (inner string, kind byte, rest string) {
	end := strings.LastIndexByte(name, '>')
	if !strings.HasPrefix(name, "<") || end < 0 || end+1 == len(name) || !strings.Contains("bcdg", name[end+1:end+2]) {
		return "", 0, ""
	}
	return name[1:end], name[end+1], strings.TrimPrefix(name[end+2:], "__")
}

func topLevel(method string) string { return strings.Replace(method, "<Main>$", "Main", 1) }
