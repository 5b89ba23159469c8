package jitlog

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/format/cfi"
)

// rows lists each offset at which the rules change, as "offset: CFA register+offset, saved register@offset".
func rows(t *testing.T, table []byte, size int) string {
	const addr = 0x7003
	parsed, base := cfi.JITTable(table, tableHeaderSize, addr, uint64(size))
	if parsed == nil || base != addr {
		t.Fatalf("the table is unreadable, or starts at %#x", base)
	}
	var all []string
	previous := ""
	for offset := range uint64(size) {
		row := new(cfi.Row)
		err := parsed.Find(addr+offset, row)
		if err != nil {
			t.Fatalf("offset %d: %v", offset, err)
		}
		text := fmt.Sprintf("r%d+%d", row.CFA.Reg, row.CFA.Offset)
		for reg, rule := range row.Regs {
			if rule.Kind != cfi.Unchanged && reg != 16 {
				text += fmt.Sprintf(" r%d@%d", reg, -rule.Offset)
			}
		}
		if text != previous {
			all, previous = append(all, fmt.Sprintf("%d: %s", offset, text)), text
		}
	}
	return strings.Join(all, "; ")
}

func padded(start string, size int, end string) []byte {
	return []byte(start + strings.Repeat("\x90", size-len(start)-len(end)) + end)
}

func TestTableRows(t *testing.T) {
	const rbx, rbp, rsi, r12 = 3, 5, 6, 12
	for name, c := range map[string]struct {
		frame Frame
		code  []byte
		want  string
	}{
		"leaf": {Frame{Arch: AMD64}, padded("", 5, amd64.ret), "0: r7+8"},
		"pointer with an early return": {
			Frame{
				Arch: AMD64, Pointer: true, Steps: []Step{
					{End: 5, Op: Push, Reg: rbx}, {End: 20, Op: Pop, Reg: rbx}, {End: 22, Op: Return},
				},
			},
			padded("\x55\x48\x89\xe5", 300, amd64.ret),
			"0: r7+8; 1: r7+16 r6@16; 4: r6+16 r6@16; 5: r6+16 r3@24 r6@16; 20: r6+16 r6@16; 21: r7+8; " +
				"22: r6+16 r3@24 r6@16; 299: r7+8",
		},
		"pop of the pointer finds the stack pointer again": {
			Frame{Arch: AMD64, Steps: []Step{
				{End: 2, Op: Push, Reg: r12}, {End: 3, Op: Push, Reg: rbp}, {End: 7, Op: Grow, N: 64},
				{End: 12, Op: SetPointer, N: 64}, {End: 30, Op: Pop, Reg: rbp},
			}},
			padded("", 33, amd64.ret),
			"0: r7+8; 2: r7+16 r12@16; 3: r7+24 r6@24 r12@16; 7: r7+88 r6@24 r12@16; 12: r6+24 r6@24 r12@16; " +
				"30: r7+16 r12@16; 32: r7+8",
		},
		"arguments pushed in the body, then a tail call": {
			Frame{Arch: AMD64, Size: 24, Steps: []Step{
				{End: 9, Op: Save, Reg: rsi, N: 8}, {End: 10, Op: Grow, N: 8}, {End: 16, Op: Grow, N: -8},
				{End: 25, Op: Return, N: 5},
			}},
			padded("\x48\x83\xec\x18", 70000, ""),
			"0: r7+8; 4: r7+32; 9: r7+32 r4@24; 10: r7+40 r4@24; 16: r7+32 r4@24; 20: r7+8; 25: r7+32 r4@24",
		},
		"a side trace, entered with its frame built": {
			Frame{Arch: AMD64, Steps: []Step{
				{Op: Push, Reg: rbx}, {Op: Grow, N: 32}, {End: 14, Op: Free, N: 32},
			}},
			padded("", 16, amd64.ret),
			"0: r7+48 r3@16; 14: r7+16 r3@16; 15: r7+8",
		},
		"large size": {
			Frame{Arch: AMD64, Size: 4096}, padded("\x48\x81\xec\x00\x10\x00\x00", 16, amd64.ret),
			"0: r7+8; 7: r7+4104; 15: r7+8",
		},
		"arm64 pointer": {
			Frame{Arch: ARM64, Pointer: true}, padded("\xfd\x7b\xbf\xa9\xfd\x03\x00\x91", 20, arm64.ret),
			"0: r31+0; 4: r31+16 r29@16 r30@8; 8: r29+16 r29@16 r30@8; 16: r31+0",
		},
		"arm64 str": {
			Frame{Arch: ARM64, Size: 16}, padded("\xfe\x0f\x1f\xf8", 12, arm64.ret),
			"0: r31+0; 4: r31+16 r30@16; 8: r31+0",
		},
		"arm64 sub": {
			Frame{
				Arch: ARM64, Size: 32, Steps: []Step{
					{End: 8, Op: Save, Reg: 30, N: 24}, {End: 16, Op: Restore, Reg: 30}, {End: 20, Op: Free, N: 32},
					{End: 24, Op: Return},
				},
			},
			padded("\xff\x83\x00\xd1", 32, ""),
			"0: r31+0; 4: r31+32; 8: r31+32 r30@8; 16: r31+32; 20: r31+0; 24: r31+32 r30@8",
		},
	} {
		t.Run(name, func(t *testing.T) {
			table, err := c.frame.AppendTable([]byte("odd"), c.code)
			if err != nil || !bytes.HasPrefix(table, []byte("odd")) {
				t.Fatalf("%q, %v", table, err)
			}
			if got := rows(t, table[3:], len(c.code)); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestImpossibleFrames(t *testing.T) {
	steps := func(s ...Step) Frame { return Frame{Arch: AMD64, Steps: s} }
	for want, frame := range map[string]Frame{
		"only built for":        {Arch: 9},
		"does not start with":   {Arch: AMD64, Pointer: true},
		"describe it":           {Arch: AMD64, Size: 32},
		"both Pointer and":      {Arch: AMD64, Pointer: true, Size: 24},
		"Steps[1] is out of":    steps(Step{End: 4, Op: Grow}, Step{End: 3, Op: Grow}),
		"outside the code":      steps(Step{End: 17, Op: Grow}),
		"impossible Reg":        steps(Step{End: 1, Op: Push, Reg: 16}),
		"no known Op":           steps(Step{End: 1}),
		"outside the frame, or": steps(Step{End: 1, Op: Save, Reg: 3}),
		"before it is saved":    steps(Step{End: 1, Op: SetPointer}),
		"is not saved":          steps(Step{End: 1, Op: Pop, Reg: 3}),
		"frees more":            steps(Step{End: 1, Op: Free, N: 8}),
		"starts before":         steps(Step{End: 2, Op: Return, N: 5}),
	} {
		got, err := frame.AppendTable([]byte("kept"), padded("\x48\x83\xec\x18", 16, ""))
		if err == nil || !strings.Contains(err.Error(), want) || string(got) != "kept" {
			t.Errorf("%+v: got %q and %v, want %q", frame, got, err, want)
		}
	}
}
