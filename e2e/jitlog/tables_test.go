//go:build linux

package jitlog_test

import (
	"encoding/hex"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
	"github.com/jitscope/jitscope/jitlog"
)

const armRet = "\xc0\x03\x5f\xd6"

// prologues holds each shape that Pointer or Size stands for, and the rows that readelf must find.
var prologues = []struct {
	frame      jitlog.Frame
	code, rows string
}{
	{
		jitlog.Frame{Arch: jitlog.AMD64, Pointer: true}, "\x55\x48\x89\xe5\x5d\xc3",
		"0 rsp+8 u c-8, 1 rsp+16 c-16 c-8, 4 rbp+16 c-16 c-8, 5 rsp+8 u c-8",
	},
	{
		jitlog.Frame{Arch: jitlog.AMD64, Pointer: true}, "\x55\x48\x8b\xec\xcc",
		"0 rsp+8 u c-8, 1 rsp+16 c-16 c-8, 4 rbp+16 c-16 c-8",
	},
	{jitlog.Frame{Arch: jitlog.AMD64, Size: 24}, frameless, "0 rsp+8 c-8, 4 rsp+32 c-8, 9 rsp+8 c-8"},
	{jitlog.Frame{Arch: jitlog.AMD64, Size: 4104}, "\x48\x81\xec\x08\x10\x00\x00\xcc", "0 rsp+8 c-8, 7 rsp+4112 c-8"},
	{
		jitlog.Frame{Arch: jitlog.ARM64, Pointer: true}, "\xfd\x7b\xbd\xa9\xfd\x03\x00\x91\xfd\x7b\xc3\xa8" + armRet,
		"0 sp+0 u u, 4 sp+48 c-48 c-40, 8 x29+48 c-48 c-40, c sp+0 u u",
	},
	{
		jitlog.Frame{Arch: jitlog.ARM64, Size: 32}, "\xfe\x0f\x1e\xf8\xfe\x07\x42\xf8" + armRet,
		"0 sp+0 u, 4 sp+32 c-32, 8 sp+0 u",
	},
	{
		jitlog.Frame{Arch: jitlog.ARM64, Size: 8192}, "\xff\x0b\x40\xd1\xff\x0b\x40\x91" + armRet,
		"0 sp+0, 4 sp+8192, 8 sp+0",
	},
}

func (d *driver) table(f jitlog.Frame, code string) (table string, ok bool) {
	d.do("func", 0, "f", 0x1000, code, "", 0)
	for _, s := range f.Steps {
		d.do("step", s.End, s.Op, s.Reg, s.N)
	}
	return d.try("table", 0, f.Arch, map[bool]int{true: 1}[f.Pointer], f.Size)
}

func TestReadelfUnderstandsTheTables(t *testing.T) {
	eachWriter(t, func(t *testing.T, d *driver) {
		for _, c := range prologues {
			text, ok := d.table(c.frame, c.code)
			if !ok {
				t.Fatalf("%+v: %s", c.frame, text)
			}
			table, _ := hex.DecodeString(text)
			must(t, os.WriteFile(d.Path("table"), table[:len(table)-20], 0o600))
			objcopy, format := "x86_64-linux-gnu-objcopy", "elf64-x86-64"
			if c.frame.Arch == jitlog.ARM64 {
				objcopy, format = "aarch64-linux-gnu-objcopy", "elf64-littleaarch64"
			}
			// The table lies after the code, so this puts the code at 0.
			address := hex.EncodeToString([]byte{byte(len(c.code)+7) &^ 7})
			d.Run(harness.Need(t, objcopy), "-I", "binary", "-O", format, "--rename-section", ".data=.eh_frame",
				"--change-section-address", ".data=0x"+address, "table", "table.o")
			out, complaints := d.Run(harness.Need(t, "readelf"), "--debug-dump=frames-interp", "table.o")
			_, out, _ = strings.Cut(out, "FDE")
			var rows []string
			for line := range strings.Lines(out) {
				if fields := strings.Fields(line); len(fields) > 1 && len(fields[0]) == 16 {
					rows = append(rows, strings.Join(fields, " ")[15:])
				}
			}
			expect(t, "rows", complaints+strings.Join(rows, ", "), c.rows)
		}
	})
}

// The Go builder's rows have tests of their own, beside it.
func TestBothBuildersAgree(t *testing.T) {
	d, random, built := start(t, cDriver.build(t)), rand.New(rand.NewPCG(1, 2)), 0
	pick := func(values ...int) int { return values[random.IntN(len(values))] }
	for range 3000 {
		c := prologues[random.IntN(len(prologues))]
		frame, code := c.frame, c.code+strings.Repeat("\x90", pick(0, 40, 400, 400))+c.code
		switch random.IntN(8) {
		case 0, 1:
			frame = jitlog.Frame{Arch: frame.Arch}
		case 2:
			frame = prologues[random.IntN(len(prologues))].frame
		}
		for end, n := pick(0, 8, 8, 8), random.IntN(5); n > 0; n-- {
			end += pick(0, 1, 4, 4, 8, 100)
			frame.Steps = append(frame.Steps, jitlog.Step{
				End: end, Op: jitlog.Op(1 + random.IntN(8)), Reg: pick(3, 3, 5, 6, 12, 29),
				N: pick(0, 0, 8, 16, 400, -8, 5),
			})
		}
		want, err := frame.AppendTable(nil, []byte(code))
		if got, ok := d.table(frame, code); ok != (err == nil) || ok && got != hex.EncodeToString(want) {
			t.Fatalf("%+v, % x:\nC  %s\nGo %x %v", frame, code, got, want, err)
		}
		if err == nil && len(frame.Steps) > 1 {
			built++
		}
	}
	if built < 100 {
		t.Errorf("only %d frames with several steps were valid", built)
	}
}

func TestHeaderCompilesAnywhere(t *testing.T) {
	s := harness.NewSession(t)
	must(t, os.WriteFile(s.Path("jitlog.h"), []byte(read(t, harness.Root("c", "jitlog.h"))), 0o600))
	must(t, os.WriteFile(s.Path("main.c"), []byte(`#include <stdio.h>
#include "jitlog.h"
#include "jitlog.h"
int main(void) {
    static jitlog_func f;
    jitlog *log;
    int err = jitlog_open(&log, NULL);
    f.name = "f", f.code = "code", f.size = 4;
    err |= jitlog_load(log, &f);
    printf("%d", log != NULL);
    return err | jitlog_close(log);
}
`), 0o600))
	s.Env = []string{"JITLOG=dump", "JITDUMPDIR=" + s.Dir}
	for command, enabled := range map[string]string{
		"gcc -std=c99": "1", "gcc -std=c99 -pthread": "1", "gcc -std=gnu17": "1", "g++ -xc++ -std=c++11": "1",
		"gcc -std=c99 -U__linux__": "0",
	} {
		args := append(strings.Fields(command), "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-pedantic",
			"-Werror", "main.c")
		s.Run(harness.Need(t, args[0]), args[1:]...)
		out, _ := s.Run(s.Path("a.out"))
		expect(t, command, out, enabled)
	}
}
