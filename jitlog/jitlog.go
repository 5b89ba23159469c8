// Package jitlog lets a JIT compiler tell profilers about the code that it
// generates. It writes the jitdump and perf map files that jitscope, perf and
// samply read.
//
// Open a [Log] once, and call [Log.Load] for each function after its code is in
// place and before it runs. Nothing is buffered: when a call returns, its
// records survive a crash or SIGKILL of the process.
//
// A nil *Log is switched off, and its methods do nothing. [Open] returns one
// when logging is off, when it fails, and on systems other than Linux, so a
// runtime can report the error and carry on.
//
// All the Logs of a process that use one directory share one file, also with
// engines that use the C header of this library, jitlog.h.
package jitlog

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/jitscope/jitscope/perfmap"
)

// Mode says which files a Log writes.
type Mode int

// The modes.
const (
	// FromEnv takes the mode from an environment variable, which holds "dump"
	// (or "1"), "map", "both" or "off" (or "0"). Without it, logging is off.
	FromEnv Mode = iota
	// Off writes nothing.
	Off
	// Dump writes jit-PID.dump, with times, machine code, lines and unwind tables.
	Dump
	// Map writes /tmp/perf-PID.map, with only addresses and names.
	Map
	// Both writes both files.
	Both
)

// Options configures a Log. The zero value obeys $JITLOG.
type Options struct {
	Mode Mode
	// Env names the variable that FromEnv reads, if it is not JITLOG.
	Env string
	// Dir is the dump's directory. The default is $JITDUMPDIR, or else /tmp.
	Dir string
}

var modeNames = map[string]Mode{"": Off, "0": Off, "off": Off, "1": Dump, "dump": Dump, "map": Map, "both": Both}

func (o Options) mode() (Mode, error) {
	if o.Mode < FromEnv || o.Mode > Both {
		return Off, fmt.Errorf("there is no mode %d", o.Mode)
	}
	if o.Mode != FromEnv {
		return o.Mode, nil
	}
	name := cmp.Or(o.Env, "JITLOG")
	value := getenv(name)
	if mode, ok := modeNames[strings.ToLower(value)]; ok {
		return mode, nil
	}
	return Off, fmt.Errorf("$%s is %q, but must be dump, map, both or off", name, value)
}

// getenv keeps the caller of a set-id program from making it write files.
func getenv(name string) string {
	if os.Getuid() != os.Geteuid() || os.Getgid() != os.Getegid() {
		return ""
	}
	return os.Getenv(name)
}

// Log writes a process's files. It is safe for concurrent use.
type Log struct {
	mu      sync.Mutex
	closed  bool
	dump    *dumpFile // nil without a dump
	mapFile *file     // nil without a map
	names   *perfmap.Writer
}

// Open creates the files, readable by their owner alone, or joins those that
// this process already has. It refuses a link, another user's file, and a dump
// that a different library is writing.
func Open(options Options) (*Log, error) {
	if runtime.GOOS != "linux" {
		return nil, nil
	}
	mode, err := options.mode()
	if mode == Off {
		return nil, wrap(err)
	}
	l := &Log{}
	if mode != Map {
		dir := cmp.Or(options.Dir, getenv("JITDUMPDIR"), "/tmp")
		asked := options.Mode == FromEnv && cmp.Or(options.Env, "JITLOG") == "JITLOG"
		l.dump, err = openDump(filepath.Join(dir, fmt.Sprintf("jit-%d.dump", os.Getpid())), asked)
	}
	if mode != Dump && err == nil {
		l.mapFile, err = openFile(fmt.Sprintf("/tmp/perf-%d.map", os.Getpid()), nil)
		l.names = perfmap.NewWriter(l.mapFile)
	}
	if err != nil {
		_ = l.Close()
		return nil, wrap(err)
	}
	return l, nil
}

func wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("jitlog: %w", err)
}

// Enabled reports whether l writes anything, so that a runtime can skip building names and tables.
func (l *Log) Enabled() bool { return l != nil }

// Load announces a function, with one write to each file. It holds until it is
// unloaded, or other code is announced at its addresses.
//
// An error leaves the files readable and the Log usable.
func (l *Log) Load(f *Func) error {
	if l == nil {
		return nil
	}
	return l.log(one(f), false)
}

// LoadAll announces many functions, with one write to each file. If one of them
// is invalid, none is written.
func (l *Log) LoadAll(funcs []Func) error {
	if l == nil {
		return nil
	}
	return l.log(funcs, false)
}

// Move announces that a function has moved. Pass the Func that was loaded, or a
// copy of it, with Code and Addr changed to the new place.
//
// A function with an unwind table is written anew, because perf loses the table
// in a move; jitscope still counts one compilation. One that changed its size,
// or that l has not loaded, is a new compilation.
func (l *Log) Move(f *Func) error {
	if l == nil {
		return nil
	}
	return l.log(one(f), true)
}

// Unload announces that the code in f.Code is gone, so that whatever runs there next does not get
// its name. Only Code and Addr are read, and Code may span many functions. Call it before the
// memory is used again.
//
// Only jitscope understands this, and only from a dump.
func (l *Log) Unload(f *Func) error {
	if l == nil {
		return nil
	}
	if f == nil || len(f.Code) == 0 {
		return wrap(errors.New("there is no code to unload"))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.closed:
		return wrap(fs.ErrClosed)
	case l.dump == nil:
		return nil
	}
	return wrap(l.dump.unload(f))
}

func (l *Log) log(funcs []Func, moved bool) error {
	total := 0
	for i := range funcs {
		size, err := funcs[i].measure()
		if err != nil {
			return wrap(err)
		}
		total += size
		if total > maxWriteSize {
			return wrap(errors.New("the functions are larger than 1 GiB; log them in several calls"))
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return wrap(fs.ErrClosed)
	}
	var err error
	if l.dump != nil {
		err = l.dump.log(funcs, total, moved)
	}
	if l.mapFile != nil {
		err = errors.Join(err, l.logNames(funcs))
	}
	return wrap(err)
}

func (l *Log) logNames(funcs []Func) (refused error) {
	for i := range funcs {
		f := &funcs[i]
		// A name of nothing but blanks fits in a dump, but not in a map.
		if err := l.names.Write(perfmap.Entry{Addr: f.addr(), Size: uint64(len(f.Code)), Name: f.Name}); err != nil {
			refused = err
		}
	}
	return cmp.Or(l.names.Flush(), refused)
}

// Close releases the files, which stay on disk for the profiler. Later calls to
// log code fail with fs.ErrClosed. A process need not call it before it exits.
func (l *Log) Close() (err error) {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	// No CLOSE record: it would declare the code of other engines gone too.
	if l.dump != nil {
		err = l.dump.close()
	}
	if l.mapFile != nil {
		err = errors.Join(err, l.mapFile.close())
	}
	l.closed, l.dump, l.mapFile, l.names = true, nil, nil, nil
	return wrap(err)
}
