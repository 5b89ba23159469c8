// Package hotspot describes OpenJDK's HotSpot, and reads its memory.
package hotspot

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/runtimes"
)

// Runtime is the description.
var Runtime = &runtimes.Runtime{
	Name:     "OpenJDK",
	Binaries: []string{"libjvm", "java"},
	Switch: "use jitscope record, or run java with " +
		"-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer",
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
		Ask: writeMap, Reclaims: reclaims, Code: "no-jvm-map", Subject: "the JVM",
		Fix: "use OpenJDK 16 or later, let it take jcmd's requests, and run jitscope as its user or as root",
	},
	Parse:          parse,
	NewReader:      newReader,
	OpenCode:       runtimes.OpenFacts,
	Step:           step,
	ThreadRole:     threadRole,
	ChainedThreads: []string{"C1 CompilerThre", "C2 CompilerThre", "GC Thread#", "G1 Conc#", "G1 Refine#"},
	SourceRoots: []string{
		"src/*/java", "src/*/kotlin", "src/*/scala", "src", "*/src/*/java", "*/src/*/kotlin", "*/src",
	},

	NativeRoles: nativeRoles,
}

// reclaimers are in the names of the functions that unload classes and free compiled code.
var reclaimers = []string{
	"NMethodSweeper16sweep_code_cache", "CodeCache4free", "do_unloading", "ClassUnloadingContext", "G1FullCollector",
	"G1ConcurrentMark6remark", "PSParallelCompact", "GenMarkSweep", "SerialFullGC", "ZUnload", "XUnload",
	"ShenandoahUnload",
}

func reclaims(symbol string) bool {
	return slices.ContainsFunc(reclaimers, func(part string) bool { return strings.Contains(symbol, part) })
}

// Any variable that gives a JVM options makes it print a line, which breaks start scripts.
// So only a command that is java itself gets options, and only if its memory will not serve.
var setUp = runtimes.SetUp{
	Settings: func(*runtimes.Launch, string) []runtimes.Setting { return nil },
	Arguments: func(l *runtimes.Launch, _ string) (options []string) {
		if filepath.Base(l.Args[0]) != "java" || !l.Unread && !l.NoCopies {
			return nil
		}
		if accepts(l, "PreserveFramePointer") {
			options = append(options, "-XX:+PreserveFramePointer")
		}
		if l.Unread && accepts(l, "DumpPerfMapAtExit") {
			options = append(options, "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit")
		}
		return options
	},
	Writes: func(l *runtimes.Launch) runtimes.Files {
		return runtimes.FilesIf(l.Mentions("+DumpPerfMapAtExit", optionVariables...), runtimes.Map)
	},
}

var optionVariables = []string{"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"}

// accepts reports whether the launch's JVM knows an option that the user has not set. It would not start otherwise.
func accepts(l *runtimes.Launch, option string) bool {
	home := filepath.Join(runtimes.RealPath(l.Args[0]), "../..")
	for _, pattern := range []string{"lib/server/libjvm.so", "lib/*/server/libjvm.so", "jre/lib/*/server/libjvm.so"} {
		if found, _ := filepath.Glob(filepath.Join(home, pattern)); len(found) > 0 { // A bad pattern matches nothing.
			return !l.Mentions(option, optionVariables...) && runtimes.FileContains(found[0], option)
		}
	}
	return false
}
