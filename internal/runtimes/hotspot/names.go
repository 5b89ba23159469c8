package hotspot

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/runtimes"
)

const (
	interpreterName = "Interpreter"
	callStubName    = "call_stub"
)

// parse reads "int pkg.Class.method(int, long)".
func parse(symbol string) (runtimes.Name, bool) {
	switch {
	case symbol == interpreterName:
		return runtimes.Name{Function: symbol, Tier: runtimes.Interpreter}, true
	case symbol == callStubName:
		return runtimes.Name{Function: symbol, Tier: runtimes.Stub, Plumbing: true}, true
	case isContinuationStub(symbol):
		return runtimes.Name{Function: "virtual thread (older frames are in the heap)", Tier: runtimes.Stub}, true
	case isStub(symbol):
		return runtimes.Name{Function: symbol, Tier: runtimes.Stub}, true
	}
	head, parameters, hasParameters := strings.Cut(symbol, "(")
	_, qualified, hasType := strings.Cut(head, " ")
	at := strings.LastIndexByte(qualified, '.')
	if !hasParameters || !hasType || at < 0 || strings.Contains(qualified[:at], " ") ||
		!strings.HasSuffix(symbol, ")") {
		return runtimes.Name{}, false
	}
	class, method := qualified[:at], qualified[at+1:]
	if plain, isAdapter := adapterClass(class); isAdapter {
		return runtimes.Name{Function: plain + "." + method, Managed: true, Plumbing: true}, true
	}
	name := runtimes.Name{Function: qualified, Signature: symbol, Managed: true}
	if owner, isLambda := lambdaOwner(method); isLambda {
		name.Function, name.Signature = class+".lambda in "+owner, qualified+"("+parameters
	}
	return name, true
}

// adapterClass recognises the classes that the VM makes to call a lambda or a method handle.
// It returns the name without the numbers that differ from run to run.
func adapterClass(class string) (plain string, isAdapter bool) {
	if owner, _, isProxy := strings.Cut(class, "$$Lambda"); isProxy {
		return owner + "$$Lambda", true
	}
	plain, _, _ = strings.Cut(class, "/")
	inner, isHandle := strings.CutPrefix(plain, "java.lang.invoke.")
	forms := []string{"LambdaForm$MH", "LambdaForm$DMH", "LambdaForm$BMH", "LambdaForm$VH", "MethodHandle"}
	return plain, isHandle && (slices.Contains(forms, inner) || strings.HasSuffix(inner, "$Holder"))
}

// lambdaOwner returns the method that javac's "lambda$name$3" stands in.
func lambdaOwner(method string) (owner string, isLambda bool) {
	rest, isLambda := strings.CutPrefix(method, "lambda$")
	owner, _, _ = strings.Cut(rest, "$")
	special := map[string]string{"new": "<init>", "static": "<clinit>", "null": "a lambda"}
	return cmp.Or(special[owner], owner), isLambda && owner != ""
}

func isContinuationStub(name string) bool {
	return strings.HasPrefix(name, "StubRoutines") && strings.Contains(name, "continuation")
}

func isStub(symbol string) bool {
	return strings.HasPrefix(symbol, "StubRoutines") || strings.HasSuffix(symbol, " Runtime1 stub") ||
		symbol == "I2C/C2I adapters" || symbol == "vtable chunks"
}
