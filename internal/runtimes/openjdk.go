package runtimes

import "strings"

var openJDK = Runtime{
	Name:     "OpenJDK",
	Binaries: []string{"libjvm", "java"},
	Switch:   "run it with JAVA_TOOL_OPTIONS='-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer'",
	parse:    parseOpenJDK,
}

// parseOpenJDK reads "int pkg.Class.method(int, long)".
func parseOpenJDK(symbol string) (Name, bool) {
	switch {
	case symbol == "Interpreter":
		return Name{Function: symbol, Tier: interpreterTier}, true
	case strings.HasPrefix(symbol, "StubRoutines"), symbol == "I2C/C2I adapters", symbol == "vtable chunks":
		return Name{Function: symbol, Tier: stubTier}, true
	}
	head, _, hasParameters := strings.Cut(symbol, "(")
	_, method, hasType := strings.Cut(head, " ")
	ok := hasParameters && hasType && strings.HasSuffix(symbol, ")") && strings.Contains(method, ".") && !strings.Contains(method, " ")
	return Name{Function: method, Signature: symbol, Managed: true}, ok
}
