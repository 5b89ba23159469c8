package v8

import "encoding/binary"

// A translation says how to rebuild the interpreter's frames at one point of optimized code. It is a list of
// operations, any run of which may stand for those at the same place in an earlier translation.
// The numbers here are those of V8 13.6.

const (
	lastInterpretedFrame = 1
	lastFrame            = 10
	firstBegin           = 14
	lastBegin            = 15
	// repeatEarlier has a count. A higher number is short for it, and holds the count itself.
	repeatEarlier = 44
)

// operandCounts has a digit for each operation.
const operandCounts = "643321343331003311101111111111111111101111121"

// An operation has its first two operands.
type operation struct {
	kind          byte
	first, second uint64
}

// A virtualFrame is a place in the bytecode of one of the code's literals. The offset of the entry is -1.
type virtualFrame struct{ literal, offset int64 }

// nextOperation returns a nil rest if the bytes hold no whole operation.
func nextOperation(encoded []byte) (op operation, rest []byte) {
	if len(encoded) == 0 {
		return op, nil
	}
	op.kind, rest = encoded[0], encoded[1:]
	if op.kind > repeatEarlier {
		return operation{kind: repeatEarlier, first: uint64(op.kind - repeatEarlier - 1)}, rest
	}
	for i := range operandCounts[op.kind] - '0' {
		value, n := binary.Uvarint(rest)
		if n <= 0 {
			return op, nil
		}
		rest = rest[n:]
		switch i {
		case 0:
			op.first = value
		case 1:
			op.second = value
		}
	}
	return op, rest
}

func signed(operand uint64) int64 { return int64(operand>>1) * (1 - 2*int64(operand&1)) }

// framesAt returns the interpreter's frames in the translation at an offset, the outermost first, or nil.
func framesAt(translations []byte, at uint64) (frames []virtualFrame) {
	const mostOperations = 1 << 14
	if at >= uint64(len(translations)) {
		return nil
	}
	begin, own := nextOperation(translations[at:])
	if own == nil || begin.kind < firstBegin || begin.kind > lastBegin || begin.first > at {
		return nil
	}
	_, earlier := nextOperation(translations[at-begin.first:])
	var op operation
	for left, repeats, steps := signed(begin.second), uint64(0), 0; left > 0; steps++ {
		if repeats == 0 {
			op, own = nextOperation(own)
			if op.kind == repeatEarlier {
				repeats = op.first
			}
		}
		var same operation
		same, earlier = nextOperation(earlier)
		if own == nil || repeats > 0 && earlier == nil || steps == mostOperations {
			return nil
		}
		if repeats > 0 {
			op, repeats = same, repeats-1
		}
		if op.kind <= lastInterpretedFrame {
			frames = append(frames, virtualFrame{literal: signed(op.second), offset: signed(op.first)})
		}
		if op.kind <= lastFrame {
			left--
		}
	}
	return frames
}
