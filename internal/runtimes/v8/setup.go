package v8

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// V8 buffers its dump and loses the end when it is killed. Its map has no times, but is written line by line.
// Either one opens a log in the working folder. Where that fails, V8 aborts or logs to standard output.
var setUp = runtimes.SetUp{
	Settings: func(l *runtimes.Launch, _ string) []runtimes.Setting {
		if !needsLogs(l) || usesSnapshot(l) {
			return nil
		}
		var options []string
		logs := runtimes.CanWriteIn(".")
		addsMap := logs && lacksMap(l)
		// For a version that is only unknown, the map's names are enough.
		if logs && (wantsLogs(l) || !addsMap) && !hasFlag(l, "perf-prof", "no-perf-prof") {
			options = append(options, "--perf-prof")
		}
		if addsMap {
			options = append(options, "--perf-basic-prof")
		}
		// With this switch, V8's own profiler can hang.
		if !hasFlag(l, "jitless", "cpu-prof") {
			options = append(options, l.Absent("NODE_OPTIONS", "--", "interpreted-frames-native-stack"))
		}
		value := strings.TrimSpace(strings.Join(options, " "))
		return []runtimes.Setting{{Name: "NODE_OPTIONS", Value: value, Separator: " "}}
	},
	// Only the command line can move the log.
	Arguments: func(l *runtimes.Launch, scratch string) []string {
		isNode := slices.Contains([]string{"node", "nodejs"}, filepath.Base(l.Args[0]))
		if !isNode || runtimes.CanWriteIn(".") || !lacksMap(l) || !needsLogs(l) || usesSnapshot(l) {
			return nil
		}
		return []string{
			"--perf-basic-prof", "--no-logfile-per-isolate", "--logfile=" + filepath.Join(scratch, "v8.log"),
		}
	},
	Obstacle: func(l *runtimes.Launch) string {
		if usesSnapshot(l) && needsLogs(l) {
			return "it would then reject its start-up snapshot"
		}
		if hasFlag(l, "perf-prof") || writesMap(l) || runtimes.CanWriteIn(".") || !needsLogs(l) {
			return ""
		}
		return "it writes a log in the working folder, which this user cannot write to"
	},
	Writes: func(l *runtimes.Launch) runtimes.Files {
		return runtimes.FilesIf(hasFlag(l, "perf-prof"), runtimes.Dump|runtimes.Litter) |
			runtimes.FilesIf(writesMap(l), runtimes.Map|runtimes.Litter) |
			runtimes.FilesIf(hasFlag(l, logFlags...), runtimes.Litter)
	},
	LitterOwner: func(name string) (pid int32) {
		if rest, ok := strings.CutSuffix(name, "-v8.log"); ok && strings.HasPrefix(name, "isolate-0x") {
			_, pid, _ = runtimes.CutNumber(rest, '-')
		}
		return pid
	},
}

// needsLogs reports whether Node's memory will not serve.
func needsLogs(l *runtimes.Launch) bool { return wantsLogs(l) || isUnknownNode(l.Program("node")) }

// wantsLogs is needsLogs for any version. Only a stack copy shows which functions are interpreted.
func wantsLogs(l *runtimes.Launch) bool { return l.JITLogs || l.Unread || l.NoCopies || !isReadable }

// usesSnapshot reports whether Node makes or loads a snapshot, which holds only for the same flags.
func usesSnapshot(l *runtimes.Launch) bool { return hasFlag(l, "snapshot-blob", "build-snapshot") }

func lacksMap(l *runtimes.Launch) bool {
	return !writesMap(l) && !hasFlag(l, "no-perf-basic-prof") && canWriteInTmp()
}

// logFlags are those with which the user wants V8's log.
var logFlags = []string{"prof", "log-all", "log-code", "log-deopt", "log-ic", "log-maps"}

func hasFlag(l *runtimes.Launch, names ...string) bool { return mentions(l, "NODE_OPTIONS", names...) }

// mentions reports whether one of some flags is in the arguments or in a variable.
func mentions(l *runtimes.Launch, variable string, names ...string) bool {
	text := strings.ReplaceAll(strings.Join(l.Args, " ")+" "+l.Get(variable), "_", "-")
	parts := func(c rune) bool { return strings.ContainsRune(" \t\n\"'=,;", c) }
	for word := range strings.FieldsFuncSeq(text, parts) {
		if name, ok := strings.CutPrefix(word, "--"); ok && slices.Contains(names, name) {
			return true
		}
	}
	return false
}

func writesMap(l *runtimes.Launch) bool {
	return hasFlag(l, "perf-basic-prof", "perf-basic-prof-only-functions")
}

// canWriteInTmp reports whether the next processes can create their files there. V8 aborts if it cannot.
func canWriteInTmp() bool {
	const nextPIDs = 200
	for pid := os.Getpid(); pid < os.Getpid()+nextPIDs; pid++ {
		for _, name := range []string{"/tmp/perf-%d.map", "/tmp/jit-%d.dump"} {
			info, err := os.Lstat(fmt.Sprintf(name, pid))
			if err == nil && (!info.Mode().IsRegular() || !locate.IsOwn(info)) {
				return false
			}
		}
	}
	return runtimes.CanWriteIn("/tmp")
}
