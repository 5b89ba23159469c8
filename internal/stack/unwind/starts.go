package unwind

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// FindStarts returns, in order, where the functions of code without symbols start: at what it
// calls, takes the address of, or jumps to from another function. It adds those that are known.
func (a *Arch) FindStarts(code []byte, known []int) []int {
	starts := slices.Clone(known)
	var leaps [][2]int
	for at := 0; at < len(code); {
		f := a.entry
		in := a.decode(code[at:], &f)
		target := at + int(in.target)
		switch {
		case in.flow == invalid:
			in.size = a.alignment()
		case target < 0 || target >= len(code):
		case in.pointsAtFunction:
			starts = append(starts, target)
		case in.flow == jumps:
			leaps = append(leaps, [2]int{at, target})
		}
		at += in.size
	}
	slices.Sort(starts)
	called := slices.Compact(starts)
	starts = slices.Clip(called)
	for _, leap := range leaps {
		from, _ := slices.BinarySearch(called, leap[0]+1)
		if to, _ := slices.BinarySearch(called, leap[1]+1); from != to {
			starts = append(starts, leap[1])
		}
	}
	slices.Sort(starts)
	return slices.Compact(starts)
}

func (a *Arch) alignment() int {
	if a == ARM64 {
		return 4
	}
	return 1
}

// LongestCall is how many bytes before a return address EndsInCall and EndsInFirstCall need.
const LongestCall = 16

// EndsInCall reports whether the last instruction of some code can be a call.
func (a *Arch) EndsInCall(code []byte) bool {
	for size := a.alignment(); size <= len(code); size += a.alignment() {
		f := a.entry
		if in := a.decode(code[len(code)-size:], &f); in.flow == calls && in.size == size {
			return true
		}
	}
	return false
}

// EndsInFirstCall reports whether code clears the frame pointer and then calls
// through a register, which is how the ABI has a thread start.
func (a *Arch) EndsInFirstCall(code []byte) bool {
	n := len(code)
	if n < LongestCall {
		return false
	}
	if a == ARM64 {
		// ldp x1, x0, [sp], #16, which takes the function and its argument off the new stack
		const loadPair = 0xa8c103e1
		last := armInstruction(binary.LittleEndian.Uint32(code[n-4:]))
		return last.is(0xfffffc1f, 0xd63f0000) && binary.LittleEndian.Uint32(code[n-8:]) == loadPair
	}
	const clearFP, reach = "\x31\xed", 8
	return code[n-2] == 0xff && code[n-1]&0xf8 == 0xd0 && bytes.Contains(code[n-reach:], []byte(clearFP))
}
