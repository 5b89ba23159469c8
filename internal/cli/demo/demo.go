// Package demo is the program that jitscope demo profiles, and a recording to show where it cannot.
package demo

import (
	"archive/zip"
	"cmp"
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/jitscope/jitscope/internal/cli/demo/tinyjit"
	"github.com/jitscope/jitscope/jitlog"
)

const (
	sourceName = "demo.tiny"
	duration   = 1500 * time.Millisecond
)

var (
	//go:embed demo.tiny
	source string
	// examples/recording/regenerate makes this.
	//go:embed recording.zip
	recording string
)

// Obstacle returns why the program cannot run on this machine, or nil.
func Obstacle() error {
	_, err := tinyjit.Compile(source, tinyjit.Options{})
	return err
}

// Run compiles, logs and runs the program, and moves its hottest function midway.
func Run() error {
	runtime.LockOSThread() // for one track in the timeline
	defer runtime.UnlockOSThread()
	program, err := tinyjit.Compile(source, tinyjit.Options{})
	if err != nil {
		return err
	}
	options := jitlog.Options{Mode: jitlog.Dump}
	if os.Getenv("JITLOG") == "dump" {
		options.Mode = jitlog.FromEnv // so that the recorder, which set it, removes the dump
	}
	log, err := jitlog.Open(options)
	if err != nil { // a folder that is mounted noexec can hold no dump, but a map still gives names
		log, _ = jitlog.Open(jitlog.Options{Mode: jitlog.Map})
		if log == nil {
			return err
		}
	}
	defer log.Close()
	var funcs []jitlog.Func
	for _, f := range program.Functions {
		funcs = append(funcs, jitlog.Func{Name: f.Name, Code: f.Code, File: sourceName, Lines: f.Lines})
	}
	err = log.LoadAll(funcs)
	x := program.Run(1, duration/2)

	program.Move(program.Functions[0])
	funcs[0].Code = program.Functions[0].Code
	err = errors.Join(err, log.Move(&funcs[0]))
	program.Run(x, duration/2)
	return err
}

// WriteSource puts the program's source in dir, where a conversion can be told to look for it.
func WriteSource(dir string) error {
	return os.WriteFile(filepath.Join(dir, sourceName), []byte(source), 0o600)
}

// WriteRecording puts in dir a recording of the example JIT in C, and returns its path.
func WriteRecording(dir string) (string, error) {
	files, err := zip.NewReader(strings.NewReader(recording), int64(len(recording)))
	if err != nil {
		return "", err
	}
	err = os.CopyFS(dir, files)
	// A source file that is newer than its recording would be reported as changed.
	for _, f := range files.File {
		err = cmp.Or(err, os.Chtimes(filepath.Join(dir, f.Name), time.Time{}, time.Unix(0, 0)))
	}
	return filepath.Join(dir, "perf.data"), err
}
