//go:build linux

// Package jitlog_test runs one suite against the Go and the C writer, through a driver program for each.
package jitlog_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
	"github.com/jitscope/jitscope/jitdump"
	"github.com/jitscope/jitscope/jitlog"
)

func TestMain(m *testing.M) {
	if err := harness.Main(m); err != nil {
		log.Fatal(err)
	}
}

// A recipe builds a program, in the root of the repository.
type recipe struct {
	name, tool string
	env, args  []string
	emulator   string
}

func cc(name, tool string, args ...string) recipe {
	return recipe{
		name: name, tool: tool, args: append([]string{
			"-O2", "-g", "-Wall", "-Wextra", "-Werror", "-pedantic", "-pthread", "-Ic",
		}, args...),
	}
}

func (r recipe) onARM64() recipe {
	r.emulator, r.env = "qemu-aarch64", []string{"GOARCH=arm64", "CGO_ENABLED=0"}
	return r
}

const driverC, engineC = "e2e/jitlog/testdata/driver.c", "e2e/jitlog/testdata/engine.c"

var (
	goDriver = recipe{
		name: "go", tool: "go", env: []string{"CGO_ENABLED=1"}, args: []string{"-race", "./e2e/jitlog/testdata/driver"},
	}
	cDriver = cc("c", "gcc", "-std=c99", "-fsanitize=undefined", "-fno-sanitize-recover", driverC, engineC)
	writers = []recipe{goDriver, cDriver, cc("c++", "g++", "-x", "c++", driverC, engineC)}
)

// build returns the command that runs the program.
func (r recipe) build(t testing.TB) []string {
	t.Helper()
	path := filepath.Join(filepath.Dir(harness.Jitscope), "built-"+r.name)
	if _, err := os.Stat(path); err != nil {
		args, dir := append([]string{"-o", path}, r.args...), harness.Root()
		if r.tool == "go" {
			args = append([]string{"build"}, args...)
			if last := &args[len(args)-1]; strings.HasPrefix(*last, "./e2e/") {
				*last, dir = strings.Replace(*last, "/e2e", "", 1), harness.Root("e2e")
			}
		}
		cmd := exec.Command(harness.Need(t, r.tool), args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), r.env...)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", cmd, err, out)
		}
	}
	if r.emulator != "" {
		return []string{harness.Need(t, r.emulator), path}
	}
	return []string{path}
}

func forEach(t *testing.T, recipes []recipe, test func(*testing.T, recipe)) {
	for _, r := range recipes {
		t.Run(r.name, func(t *testing.T) { test(t, r) })
	}
}

// A driver is a running driver program.
type driver struct {
	*harness.Session
	t      *testing.T
	cmd    *exec.Cmd
	in     io.WriteCloser
	out    *bufio.Reader
	stderr bytes.Buffer
	pid    int
	killed bool
}

// eachWriter runs a test with a fresh driver of each writer.
func eachWriter(t *testing.T, test func(*testing.T, *driver)) {
	forEach(t, writers, func(t *testing.T, r recipe) { test(t, start(t, r.build(t))) })
}

func start(t *testing.T, command []string, env ...string) *driver {
	d := &driver{Session: harness.NewSession(t), t: t}
	d.Env = append([]string{
		"JITLOG=", "JITDUMPDIR=" + d.Dir, "GORACE=atexit_sleep_ms=0", "ASAN_OPTIONS=detect_leaks=0",
	}, env...)
	d.cmd = d.Command(command[0], command[1:]...)
	d.cmd.Stderr = &d.stderr
	in, inErr := d.cmd.StdinPipe()
	out, outErr := d.cmd.StdoutPipe()
	must(t, errors.Join(inErr, outErr, d.cmd.Start()))
	d.in, d.out = in, bufio.NewReader(out)
	t.Cleanup(func() {
		_ = in.Close()
		if err := d.cmd.Wait(); err != nil && !d.killed {
			t.Errorf("the driver ended with %v\n%s", err, d.stderr.Bytes())
		}
	})
	d.askPID()
	return d
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// askPID makes dump and perfMap name the files of the process that now obeys.
func (d *driver) askPID() {
	d.pid, _ = strconv.Atoi(d.do("pid"))
	left := []string{d.perfMap(), fmt.Sprintf("/tmp/jit-%d.dump", d.pid)}
	remove := func() {
		for _, path := range left {
			_ = os.Remove(path)
		}
	}
	d.t.Cleanup(remove)
}

func (d *driver) dump() string    { return d.Path(fmt.Sprintf("jit-%d.dump", d.pid)) }
func (d *driver) perfMap() string { return fmt.Sprintf("/tmp/perf-%d.map", d.pid) }

func (d *driver) send(command string, args ...any) {
	for _, arg := range args {
		if text, ok := arg.(string); ok {
			command += fmt.Sprintf(" x%x", text)
		} else {
			command += fmt.Sprintf(" %d", arg)
		}
	}
	_, err := fmt.Fprintln(d.in, command)
	must(d.t, err)
}

func (d *driver) try(command string, args ...any) (value string, ok bool) {
	d.t.Helper()
	d.send(command, args...)
	answer, err := d.out.ReadString('\n')
	if err != nil {
		d.t.Fatalf("the driver died at %s %v", command, args)
	}
	status, value, _ := strings.Cut(strings.TrimSpace(answer), " ")
	return value, status == "ok"
}

func (d *driver) do(command string, args ...any) string {
	d.t.Helper()
	value, ok := d.try(command, args...)
	if !ok {
		d.t.Fatalf("%s %v: %s", command, args, value)
	}
	return value
}

func (d *driver) fail(command string, args ...any) string {
	d.t.Helper()
	why, ok := d.try(command, args...)
	if ok {
		d.t.Fatalf("%s %v did not fail", command, args)
	}
	return strings.ToLower(why)
}

func (d *driver) open(slot int, mode jitlog.Mode) { d.t.Helper(); d.do("open", slot, mode, "", "") }

// define describes a function of 4 bytes without tables.
func (d *driver) define(id int, name string, addr int) { d.do("func", id, name, addr, "code", "", 0) }

// A record is a jitdump record, decoded.
type record struct {
	Type   jitdump.Type
	Time   uint64
	Load   jitdump.Load
	Move   jitdump.Move
	Lines  jitdump.DebugInfo
	Unwind jitdump.UnwindingInfo
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

// readDump returns the records up to the first fault, and that fault.
func readDump(t *testing.T, path string) (records []record, err error) {
	t.Helper()
	r, err := jitdump.NewReader(strings.NewReader(read(t, path)))
	for err == nil {
		var raw *jitdump.Record
		raw, err = r.Next()
		if err != nil {
			break
		}
		raw.Body = bytes.Clone(raw.Body)
		next := record{Type: raw.Type, Time: raw.Time}
		switch raw.Type {
		case jitdump.TypeLoad:
			next.Load, err = raw.Load()
		case jitdump.TypeMove:
			next.Move, err = raw.Move()
		case jitdump.TypeDebugInfo:
			next.Lines, err = raw.DebugInfo()
			if err == nil && len(next.Lines.Entries) == 0 {
				continue // a note
			}
		default:
			next.Unwind, err = raw.UnwindingInfo()
		}
		records = append(records, next)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return records, err
}

// sound returns the records of a dump, and fails unless each function's lie
// together, its index is its own, and each move finds its code.
func sound(t *testing.T, path string) []record {
	t.Helper()
	records, err := readDump(t, path)
	must(t, err)
	places := map[uint64]uint64{}
	for i, r := range records {
		next := append(slices.Clone(records[i+1:min(i+3, len(records))]), record{}, record{})
		_, repeated := places[r.Load.Index]
		switch {
		case r.Type == jitdump.TypeDebugInfo &&
			(next[0].Type != jitdump.TypeUnwindingInfo || next[1].Load.Addr != r.Lines.Addr),
			r.Type == jitdump.TypeUnwindingInfo && next[0].Load.Name == "",
			r.Type == jitdump.TypeLoad && (i == 0 || records[i-1].Type != jitdump.TypeUnwindingInfo || repeated),
			r.Type == jitdump.TypeMove && places[r.Move.Index] != r.Move.OldAddr:
			t.Fatalf("record %d is out of place: %+v", i, r)
		case r.Type == jitdump.TypeLoad:
			places[r.Load.Index] = r.Load.Addr
		case r.Type == jitdump.TypeMove:
			places[r.Move.Index] = r.Move.NewAddr
		}
	}
	return records
}

// story lists a sound dump's loads and moves.
func story(t *testing.T, path string) string {
	t.Helper()
	var events []string
	for _, r := range sound(t, path) {
		switch r.Type {
		case jitdump.TypeLoad:
			events = append(events, fmt.Sprintf("%s@%x", r.Load.Name, r.Load.Addr))
		case jitdump.TypeMove:
			events = append(events, fmt.Sprintf("%x>%x", r.Move.OldAddr, r.Move.NewAddr))
		}
	}
	return strings.Join(events, " ")
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}
