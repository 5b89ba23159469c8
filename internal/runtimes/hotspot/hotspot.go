// Package hotspot describes OpenJDK's HotSpot.
package hotspot

import (
	"strings"

	"github.com/jitscope/jitscope/internal/runtimes"
)

// Runtime is the description.
var Runtime = &runtimes.Runtime{
	Name:     "OpenJDK",
	Binaries: []string{"libjvm", "java"},
	Switch: "run it with JAVA_TOOL_OPTIONS=" +
		"'-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer'",
	SetUp:     &setUp,
	FrameType: "jvm",
	LineEnds:  "\r",
	Command: runtimes.Command{
		Flags:   "-ea -da -server -client --enable-preview",
		Valued:  "-cp -classpath --class-path -p --module-path --add-modules --add-opens --add-exports --source",
		Entries: "-jar -m --module",
		Joined:  "-D -XX: -X -javaagent: -agentlib: -agentpath: -verbose:",
	},
	Asking: &runtimes.Asking{
		Ask: writeMap, Code: "no-jvm-map", Subject: "the JVM",
		Fix: "use OpenJDK 16 or later, let it take jcmd's requests, and run jitscope as its user or as root",
	},
	Parse: parse,
}

// parse reads "int pkg.Class.method(int, long)".
func parse(symbol string) (runtimes.Name, bool) {
	switch {
	case symbol == "Interpreter":
		return runtimes.Name{Function: symbol, Tier: runtimes.Interpreter}, true
	case strings.HasPrefix(symbol, "StubRoutines"), symbol == "I2C/C2I adapters", symbol == "vtable chunks":
		return runtimes.Name{Function: symbol, Tier: runtimes.Stub}, true
	}
	head, _, hasParameters := strings.Cut(symbol, "(")
	_, method, hasType := strings.Cut(head, " ")
	qualified := strings.Contains(method, ".") && !strings.Contains(method, " ")
	ok := hasParameters && hasType && qualified && strings.HasSuffix(symbol, ")")
	return runtimes.Name{Function: method, Signature: symbol, Managed: true}, ok
}

// A build tool may start a JVM of any version, and one before 16 does not know DumpPerfMapAtExit.
var setUp = runtimes.SetUp{
	Settings: func(l *runtimes.Launch, _ string) []runtimes.Setting {
		const variable = "JAVA_TOOL_OPTIONS"
		options := l.Absent(variable, "-XX:+", "DumpPerfMapAtExit", "PreserveFramePointer")
		if strings.Contains(options, "DumpPerfMapAtExit") {
			options = "-XX:+IgnoreUnrecognizedVMOptions -XX:+UnlockDiagnosticVMOptions " + options
		}
		return []runtimes.Setting{{Name: variable, Value: options, Separator: " "}}
	},
	Writes: func(l *runtimes.Launch) runtimes.Files {
		asked := l.Mentions("+DumpPerfMapAtExit", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS")
		return runtimes.FilesIf(asked, runtimes.Map)
	},
}
