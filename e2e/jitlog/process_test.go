//go:build linux

package jitlog_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jitscope/jitscope/jitdump"
	"github.com/jitscope/jitscope/jitlog"
)

func TestThreadsAndEnginesShareOneFile(t *testing.T) {
	const engines, threads, count = 3, 6, 200
	forEach(t, append([]recipe{
		cc("c-thread-sanitizer", "gcc", "-fsanitize=thread", driverC, engineC),
		cc("c-address-sanitizer", "gcc", "-fsanitize=address", driverC, engineC),
		cc("c-arm64", "aarch64-linux-gnu-gcc", "-static", driverC, engineC).onARM64(),
	}, writers...), func(t *testing.T, r recipe) {
		// The sanitizers of older compilers cannot cope with a newer kernel's random addresses.
		d := start(t, append([]string{"setarch", "-R"}, r.build(t)...))
		for slot := range engines {
			d.open(slot, jitlog.Both)
		}
		d.do("func", 0, "f", 0, strings.Repeat("x", 700), "f.x", 0)
		d.do("line", 0, 1, 1, "")
		d.do("storm", engines, threads, count)
		expect(t, "records", len(sound(t, d.dump())), threads*count*4)
		expect(t, "map lines", strings.Count(read(t, d.perfMap()), " 2bc f  \n"), threads*count*2)
		d.passesCheck(d.dump())
	})
}

func TestEnginesComeAndGo(t *testing.T) {
	eachWriter(t, func(t *testing.T, d *driver) {
		load := func(slot int, name string) {
			d.define(0, name, int(name[0]))
			d.do("load", slot, 0)
		}
		d.open(0, jitlog.Both)
		d.open(1, jitlog.Both)
		load(0, "a")
		d.do("close", 0)
		load(1, "b")
		d.do("close", 1)
		for _, name := range []string{"c", "d"} {
			d.open(0, jitlog.Both)
			load(0, name)
			d.do("close", 0)
		}
		expect(t, "dump", story(t, d.dump()), "a@61 b@62 c@63 d@64")
		expect(t, "map", read(t, d.perfMap()), "61 4 a  \n62 4 b  \n63 4 c  \n64 4 d  \n")
	})
}

func TestGoJoinsTheFileOfC(t *testing.T) {
	d := start(t, cDriver.build(t))
	for _, name := range []string{"c", "go"} {
		d.open(0, jitlog.Dump)
		d.define(0, name, 0x10)
		d.do("load", 0, 0)
		if name == "c" {
			d.do("exec", goDriver.build(t)[0])
		}
	}
	expect(t, "dump", story(t, d.dump()), "c@10 go@10")
}

func (d *driver) kill() {
	d.killed = true
	must(d.t, d.cmd.Process.Kill())
	_, _ = io.Copy(io.Discard, d.out)
}

func TestRecordsSurviveSIGKILL(t *testing.T) {
	eachWriter(t, func(t *testing.T, d *driver) {
		d.open(0, jitlog.Both)
		d.define(0, "last words", 0x10)
		d.do("load", 0, 0)
		d.do("move", 0, 0, 0x20)
		d.kill()
		expect(t, "dump", story(t, d.dump()), "last words@10 10>20")
		expect(t, "map", read(t, d.perfMap()), "10 4 last words\n20 4 last words\n")
	})
}

func TestSIGKILLInACallCostsOnlyThatCall(t *testing.T) {
	eachWriter(t, func(t *testing.T, d *driver) {
		const enough = 100_000
		d.open(0, jitlog.Dump)
		d.define(0, "f", 0)
		d.send("storm", 1, 4, 100_000)
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
			if info, err := os.Stat(d.dump()); err == nil && info.Size() > enough {
				break
			}
		}
		d.kill()
		if records, err := readDump(t, d.dump()); len(records) < enough/100 ||
			err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%d records, then %v", len(records), err)
		}
	})
}

func TestForkedChildStartsItsOwnFiles(t *testing.T) {
	for inHandler, name := range []string{"after fork", "in a fork handler"} {
		t.Run(name, func(t *testing.T) {
			d := start(t, cDriver.build(t))
			d.do("open", 0, jitlog.Both, ".", "")
			d.define(0, "parent", 0x10)
			d.define(1, "child", 0x20)
			d.do("load", 0, 0)

			d.do("fork", inHandler)
			d.askPID()
			d.do("chdir", "/")
			if inHandler == 0 {
				d.do("load", 0, 1)
			}
			d.do("move", 0, 0, 0x30)
			expect(t, "child's dump", story(t, d.dump()), "child@20 parent@30")
			expect(t, "child's map", read(t, d.perfMap()), "20 4 child\n30 4 parent\n")
			expect(t, "child's pid", int(sound(t, d.dump())[1].Load.PID), d.pid)
			expect(t, "markers", strings.Count(read(t, fmt.Sprintf("/proc/%d/maps", d.pid)), ".dump"), 1)
			d.passesCheck(d.dump())
			d.do("close", 0)
			d.do("exit")

			d.askPID()
			d.do("move", 0, 0, 0x40)
			expect(t, "parent's dump", story(t, d.dump()), "parent@10 10>40")
			expect(t, "parent's map", read(t, d.perfMap()), "10 4 parent\n40 4 parent\n")
		})
	}
}

func TestChildThatReusesDescriptorsKeepsThem(t *testing.T) {
	d := start(t, cDriver.build(t))
	d.open(0, jitlog.Dump)
	d.define(0, "child", 0x10)
	d.do("fork", 0)
	d.askPID()
	d.do("reopen", 9, "own")
	d.do("load", 0, 0)
	expect(t, "dump", story(t, d.dump()), "child@10")
	for fd := 3; fd <= 9; fd++ {
		target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", d.pid, fd))
		expect(t, "descriptor", filepath.Base(target), "own")
	}
	d.do("exit")
}

func TestForkWhileThreadsLog(t *testing.T) {
	d := start(t, cDriver.build(t))
	d.open(0, jitlog.Dump)
	d.define(0, "parent", 0)
	d.define(1, "child", 0x10)
	d.do("forkstorm", 1, 2, 20_000)
	dumps, _ := filepath.Glob(d.Path("jit-*.dump"))
	expect(t, "dumps", len(dumps), 21)
	for _, path := range dumps {
		if path != d.dump() {
			expect(t, path, story(t, path), "child@10")
		}
	}
	for _, r := range sound(t, d.dump()) {
		if r.Type == jitdump.TypeLoad && r.Load.Name != "parent" {
			t.Fatalf("the parent's dump holds %+v", r.Load)
		}
	}
}
