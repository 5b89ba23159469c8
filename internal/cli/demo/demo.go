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

// Run runs the program in two tiers: as it is written, and then with its calls inlined.
func Run() error {
	runtime.LockOSThread() // for one track in the timeline
	defer runtime.UnlockOSThread()
	log, err := openLog()
	if err != nil {
		return err
	}
	defer log.Close()
	err = runTier(log, "baseline", tinyjit.Options{})
	return errors.Join(err, runTier(log, "optimized", tinyjit.Options{Inline: true}))
}

func openLog() (*jitlog.Log, error) {
	options := jitlog.Options{Mode: jitlog.Dump}
	if os.Getenv("JITLOG") == "dump" {
		options.Mode = jitlog.FromEnv // so that the recorder, which set it, removes the dump
	}
	log, err := jitlog.Open(options)
	if err != nil { // a folder that is mounted noexec can hold no dump, but a map still gives names
		log, _ = jitlog.Open(jitlog.Options{Mode: jitlog.Map})
		if log == nil {
			return nil, err
		}
	}
	return log, nil
}

// runTier compiles, logs and runs the program, and then unloads it.
func runTier(log *jitlog.Log, tier string, options tinyjit.Options) error {
	program, err := tinyjit.Compile(source, options)
	if err != nil {
		return err
	}
	var funcs []jitlog.Func
	for _, f := range program.Functions {
		funcs = append(funcs, jitlog.Func{
			Name: f.Name, Code: f.Code, Tier: tier, File: sourceName, Lines: f.Lines, Inlined: f.Inlined,
		})
	}
	err = log.LoadAll(funcs)
	program.Run(1, duration/2)
	for i := range funcs {
		err = errors.Join(err, log.Unload(&funcs[i]))
	}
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
