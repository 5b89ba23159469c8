package cpython

import (
	"fmt"

	"github.com/jitscope/jitscope/internal/code/memory"
	"github.com/jitscope/jitscope/internal/runtimes"
)

const oldestKnown, newestKnown = 11, 15

// These offsets are the same in all known versions. A free-threaded build has them after its longer header.
const (
	objectType, objectSize = 8, 16
	bytesData, stringState = 32, 32
	// These are in a code object.
	codeConstants, codeNames, codeFlags = 24, 32, 48
	// The items of a tuple start here, and from 3.14 on a word later.
	tupleItems = 24
)

// A layout has the offsets of the fields that are read, in a 64-bit build.
type layout struct {
	minor int
	// header is by how much that of an object is longer than with the GIL.
	header uint64
	// Where each thread has its own copy of the bytecode, these are a frame's index into its code's array of them.
	copyIndex, copies uint64
	// The first is in the runtime, and the others in an interpreter.
	interpreters, nextInterpreter, threads uint64
	// These are in a thread's state. Up to 3.12, topFrame is in a C frame, which the state points to.
	nextThread, nativeID, status, chunk, cFrame, topFrame uint64
	// These are in a frame.
	previous, code, instruction, owner uint64
	// These are in a code object.
	file, name, lines, firstLine, bytecode uint64
	// These are the sizes of the headers of strings.
	ascii, compact uint64
}

// Only 3.11 has these: the thread that holds the GIL, the mark of an evaluator's first frame, and a C frame's caller.
const runningThread, entryMark, outerCFrame = 576, 68, 16

var builtIn = map[int]layout{
	11: {
		interpreters: 40, threads: 16, nextThread: 8, nativeID: 160, chunk: 296, cFrame: 56, topFrame: 8,
		previous: 48, code: 32, instruction: 56, owner: 69,
		file: 112, name: 128, lines: 136, firstLine: 72, bytecode: 184, ascii: 48, compact: 72,
	},
	12: {
		interpreters: 40, threads: 72, nextThread: 8, nativeID: 144, status: 24, chunk: 232, cFrame: 56,
		previous: 8, instruction: 56, owner: 70,
		file: 112, name: 128, lines: 136, firstLine: 68, bytecode: 192, ascii: 40, compact: 56,
	},
}

// readOffsets reads _Py_DebugOffsets, which starts the runtime from 3.13 on.
func readOffsets(m *memory.Memory, runtime uint64, minor int) layout {
	at := func(places ...uint64) uint64 { return m.Word(runtime + places[minor-13]) }
	l := layout{
		interpreters: at(40, 40, 40), nextInterpreter: at(64, 64, 64), threads: at(72, 72, 72),
		nextThread: at(168, 192, 192), topFrame: at(184, 208, 208), nativeID: at(200, 224, 248),
		chunk: at(208, 232, 256), status: at(216, 240, 264),
		previous: at(232, 256, 320), code: at(240, 264, 328), instruction: at(248, 272, 336), owner: at(264, 288, 352),
		file: at(280, 320, 384), name: at(296, 336, 400), lines: at(304, 344, 408), firstLine: at(312, 352, 416),
		bytecode: at(344, 384, 448), ascii: at(560, 640, 736),
	}
	l.compact = l.ascii + 16
	if isFreeThreaded := at(16, 16, 16) != 0; isFreeThreaded {
		l.header = 16
	}
	if l.header != 0 && minor > 13 {
		l.copyIndex, l.copies = at(0, 304, 368), at(0, 392, 456)
	}
	return l
}

func unknownBuild(cause string) error {
	return &runtimes.Unreadable{
		Cause: cause,
		Fix: fmt.Sprintf("use a released CPython from 3.%d to 3.%d; from 3.12 on, record --jit-logs "+
			"gives names too, but can harm the program", oldestKnown, newestKnown),
	}
}

// layoutOf takes the value of Py_Version and the address of _PyRuntime.
func layoutOf(m *memory.Memory, version, runtime uint64) (layout, error) {
	const candidate, largestOffset = 0xc, 1 << 10
	major, minor := version>>24, int(version>>16&0xff)
	switch {
	case major != 3 || minor < oldestKnown || minor > newestKnown:
		return layout{}, unknownBuild(fmt.Sprintf("this jitscope does not know version %d.%d", major, minor))
	case version>>4&0xf < candidate:
		return layout{}, unknownBuild("it is an alpha or beta version")
	}
	l, isBuiltIn := builtIn[minor]
	if !isBuiltIn {
		l = readOffsets(m, runtime, minor)
		cookie := string(m.Bytes(runtime, 8))
		if cookie != "xdebugpy" || max(l.previous, l.code, l.instruction, l.owner, l.copyIndex) > largestOffset {
			return l, unknownBuild("its table of offsets is not as expected")
		}
	}
	l.minor = minor
	return l, nil
}
