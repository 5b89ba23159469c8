package runtimes

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Launch is how a process is started.
type Launch struct {
	Args, Env []string
	// Unread is set if no runtime's memory will be read, and NoCopies if samples will have no stack copies.
	Unread, NoCopies bool
	// JITLogs is set if the user wants the dumps and maps even of runtimes whose memory is read.
	JITLogs bool
}

// Lookup returns a variable of the environment, and whether it is set.
func (l *Launch) Lookup(name string) (value string, set bool) {
	for _, entry := range slices.Backward(l.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

// Get returns a variable of the environment, or "".
func (l *Launch) Get(name string) string {
	value, _ := l.Lookup(name)
	return value
}

func (l *Launch) set(name, value string) {
	isOld := func(entry string) bool { return strings.HasPrefix(entry, name+"=") }
	l.Env = append(slices.DeleteFunc(slices.Clone(l.Env), isOld), name+"="+value)
}

// Mentions reports whether text is in an argument, which may be a shell's script, or in one of the variables.
func (l *Launch) Mentions(text string, variables ...string) bool {
	return slices.ContainsFunc(l.Args, func(arg string) bool { return strings.Contains(arg, text) }) ||
		slices.ContainsFunc(variables, func(name string) bool { return strings.Contains(l.Get(name), text) })
}

// Absent joins those of the options that the launch does not mention, whether to turn them on or off.
// Each option is its prefix and one of the names.
func (l *Launch) Absent(variable, prefix string, names ...string) string {
	var options []string
	for _, name := range names {
		if !l.Mentions(name, variable) {
			options = append(options, prefix+name)
		}
	}
	return strings.Join(options, " ")
}

// Program returns the real path of the program of this name that the launch
// would run: one that its arguments name, or else the one on PATH.
func (l *Launch) Program(name string) string {
	if at := slices.IndexFunc(l.Args, func(arg string) bool { return filepath.Base(arg) == name }); at >= 0 {
		name = l.Args[at]
	}
	return RealPath(name)
}

// Likely is Program, if the launch mentions that name or is a script, which may run it. Otherwise it returns "".
func (l *Launch) Likely(name string) string {
	if l.Mentions(name) || isScript(RealPath(l.Args[0])) {
		return l.Program(name)
	}
	return ""
}

func isScript(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	var start [2]byte
	_, _ = f.Read(start[:]) // An error leaves zeros.
	return string(start[:]) == "#!"
}

// RealPath returns the absolute path, without links, of a program, or "".
func RealPath(program string) string {
	path, err := exec.LookPath(program)
	if err != nil && path == "" {
		return ""
	}
	path, err = filepath.EvalSymlinks(path)
	if err != nil {
		return ""
	}
	path, _ = filepath.Abs(path) // It is empty after an error.
	return path
}

// IsOn reads a variable that is a number.
func IsOn(value string) bool { return value != "" && value != "0" }

// CanWriteIn reports whether this user can make files in a folder.
func CanWriteIn(dir string) bool {
	f, err := os.CreateTemp(dir, ".jitscope-probe-")
	if err != nil {
		return false
	}
	_ = f.Close() // Nothing was written.
	return os.Remove(f.Name()) == nil
}

// FileContains reports whether a file, such as a runtime's binary, holds some text.
func FileContains(path, text string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	buf := make([]byte, 128<<10)
	for at := int64(0); ; at += int64(len(buf) - len(text)) {
		n, err := f.ReadAt(buf, at)
		if found := bytes.Contains(buf[:n], []byte(text)); found || err != nil {
			return found
		}
	}
}
