package runtimes

import "strings"

var openJDK = Runtime{
	Name:     "OpenJDK",
	Binaries: []string{"libjvm", "java"},
	Switch:   "run it with JAVA_TOOL_OPTIONS='-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer'",
	setUp:    &openJDKSetUp,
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

// IsJVM reports whether the runtime is HotSpot, which writes its map when it is asked to.
func (r *Runtime) IsJVM() bool { return r == &openJDK }

// A build tool may start a JVM of any version, and one before 16 does not know DumpPerfMapAtExit.
var openJDKSetUp = setUp{
	settings: func(l *Launch, _ string) []setting {
		const variable = "JAVA_TOOL_OPTIONS"
		options := l.absent(variable, "-XX:+DumpPerfMapAtExit", "-XX:+PreserveFramePointer")
		if strings.Contains(options, "DumpPerfMapAtExit") {
			options = "-XX:+IgnoreUnrecognizedVMOptions -XX:+UnlockDiagnosticVMOptions " + options
		}
		return []setting{{variable, options, " "}}
	},
	writes: func(l *Launch) Files {
		return filesIf(l.mentions("+DumpPerfMapAtExit", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"), Map)
	},
}
