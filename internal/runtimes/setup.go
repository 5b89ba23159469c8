package runtimes

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/code/locate"
)

// Files is a set of the kinds of file that a runtime writes for a profiler.
type Files uint8

// The kinds.
const (
	Dump Files = 1 << iota
	Map
	Log // of no use to a profile: Node's isolate-*.log and .NET's perfinfo-PID.map
)

// LogOwner returns the pid in the base name of a Log, or 0 for any other name.
func LogOwner(name string) (pid int32) {
	if rest, ok := strings.CutSuffix(name, "-v8.log"); ok && strings.HasPrefix(name, "isolate-0x") {
		_, pid, _ = cutNumber(rest, '-')
	} else if rest, ok := strings.CutSuffix(name, ".map"); ok && strings.HasPrefix(name, "perfinfo-") {
		_, pid, _ = cutNumber(rest, '-')
	}
	return pid
}

// Launch is how a process is started.
type Launch struct{ Args, Env []string }

func (l *Launch) lookup(name string) (value string, set bool) {
	for _, entry := range slices.Backward(l.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

func (l *Launch) get(name string) string {
	value, _ := l.lookup(name)
	return value
}

func (l *Launch) set(name, value string) {
	others := slices.DeleteFunc(slices.Clone(l.Env), func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	l.Env = append(others, name+"="+value)
}

// mentions reports whether text is in an argument, which may be a shell's script, or in one of the variables.
func (l *Launch) mentions(text string, variables ...string) bool {
	return slices.ContainsFunc(l.Args, func(arg string) bool { return strings.Contains(arg, text) }) ||
		slices.ContainsFunc(variables, func(name string) bool { return strings.Contains(l.get(name), text) })
}

// program returns the real path of the program of this name that the launch
// would run: one that its arguments name, or else the one on PATH.
func (l *Launch) program(name string) string {
	if at := slices.IndexFunc(l.Args, func(arg string) bool { return filepath.Base(arg) == name }); at >= 0 {
		name = l.Args[at]
	}
	return realPath(name)
}

func realPath(program string) string {
	path, _ := exec.LookPath(program) // empty if there is none
	if path, err := filepath.EvalSymlinks(path); err == nil && path != "." {
		if path, err = filepath.Abs(path); err == nil {
			return path
		}
	}
	return ""
}

// A setting is an addition to an environment variable.
type setting struct {
	name, value string
	// separator goes between the value and what the user has set, which comes
	// last so that it wins. Without one, a variable that is set stays as it is.
	separator string
}

// A setUp is how a runtime is made to announce its code.
type setUp struct {
	// settings returns the switches that the launch lacks and its runtime accepts.
	// Files that they need go in the scratch folder.
	settings func(l *Launch, scratch string) []setting
	// obstacle, if not nil, says why the settings leave a switch out, or is empty.
	obstacle func(l *Launch) string
	// arguments, if not nil, returns switches that go right after the command's name.
	arguments func(l *Launch, scratch string) []string
	// writes returns the files that a process started like this writes.
	writes func(l *Launch) Files
	// mapStart, if not empty, starts the first name in each map that the runtime writes.
	mapStart string
	// dumpMark, if not 0, fills the pad in the header of its dumps.
	dumpMark uint32
}

// Setup is a launch in which runtimes announce their code.
type Setup struct {
	Launch
	// Obstacles says why a runtime could not be set up.
	Obstacles map[*Runtime]string

	added     map[*Runtime][]setting
	arguments []string
}

// SetUp adds the switches of every runtime to a launch's environment. scratch is
// an empty folder that lasts as long as the program.
func SetUp(l Launch, scratch string) *Setup {
	s := &Setup{Obstacles: map[*Runtime]string{}, added: map[*Runtime][]setting{}}
	for _, r := range all {
		if r.setUp == nil {
			continue
		}
		for _, add := range r.setUp.settings(&l, scratch) {
			switch old := l.get(add.name); {
			case add.value == "" || old != "" && add.separator == "":
				continue
			case old == "":
				l.set(add.name, add.value)
			default:
				l.set(add.name, add.value+add.separator+old)
			}
			s.added[r] = append(s.added[r], add)
		}
		if r.setUp.arguments != nil {
			s.arguments = r.setUp.arguments(&l, scratch)
			l.Args = slices.Concat(l.Args[:1], s.arguments, l.Args[1:])
		}
		if r.setUp.obstacle != nil {
			s.Obstacles[r] = r.setUp.obstacle(&l)
		}
	}
	s.Launch = l
	return s
}

// Caused returns the files that a process of runtime r writes only because of the set-up.
func (s *Setup) Caused(r *Runtime, process Launch) Files {
	if r.setUp == nil {
		return 0
	}
	without := process
	without.Args = slices.DeleteFunc(slices.Clone(process.Args), func(arg string) bool { return slices.Contains(s.arguments, arg) })
	for _, add := range s.added[r] {
		if before, after, found := strings.Cut(without.get(add.name), add.value); found {
			without.set(add.name, before+strings.TrimPrefix(after, add.separator))
		}
	}
	return r.setUp.writes(&process) &^ r.setUp.writes(&without)
}

// OfDump returns the runtime that fills the pad in a dump's header with this mark, or nil.
func OfDump(mark uint32) *Runtime {
	for _, r := range all {
		if r.setUp != nil && mark != 0 && r.setUp.dumpMark == mark {
			return r
		}
	}
	return nil
}

// IsLibrary reports whether r can be part of any program.
func (r *Runtime) IsLibrary() bool { return r == &jitlog }

// IsDumpFolder reports whether a base name is that of a folder that LLVM makes on the way to its dump.
func IsDumpFolder(name string) bool {
	return strings.HasPrefix(name, "llvm-IR-jit-") || name == "jit" || name == ".debug"
}

// MayHaveWritten reports whether a map whose first name is this can be the runtime's own, rather than its program's.
func (r *Runtime) MayHaveWritten(firstName string) bool {
	return r.setUp != nil && strings.HasPrefix(firstName, r.setUp.mapStart)
}

// absent joins those of the options that the launch does not mention, whether to turn them on or off.
func (l *Launch) absent(variable string, options ...string) string {
	return strings.Join(slices.DeleteFunc(options, func(option string) bool {
		return l.mentions(strings.TrimPrefix(strings.TrimPrefix(option, "-XX:+"), "--"), variable)
	}), " ")
}

func filesIf(condition bool, files Files) Files {
	if condition {
		return files
	}
	return 0
}

// isOn reads a variable that is a number.
func isOn(value string) bool { return value != "" && value != "0" }

func canWriteIn(dir string) bool {
	f, err := os.CreateTemp(dir, ".jitscope-probe-")
	return err == nil && f.Close() == nil && os.Remove(f.Name()) == nil
}

// canWriteMaps reports whether the next processes can create their maps. V8 aborts if it cannot.
func canWriteMaps() bool {
	const nextPIDs = 200
	for pid := os.Getpid(); pid < os.Getpid()+nextPIDs; pid++ {
		name := fmt.Sprintf("/tmp/perf-%d.map", pid)
		info, err := os.Lstat(name)
		if err != nil {
			continue
		}
		if !info.Mode().IsRegular() || !locate.IsOwn(info) {
			return false
		}
	}
	return canWriteIn("/tmp")
}
