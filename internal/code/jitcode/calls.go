package jitcode

import (
	"slices"

	"github.com/jitscope/jitscope/internal/format/facts"
)

// MaxFrames bounds the interpreter's frames of one sample.
const MaxFrames = 1024

type moment struct {
	time uint64
	tid  int32
}

type numberedFrame struct {
	facts.Frame
	number int32
}

// AppendFrames appends the interpreter's frames of a sample, from leaf to root.
func (b *Book) AppendFrames(frames []facts.Frame, tid int32, time uint64) []facts.Frame {
	number := b.samples[moment{time, tid}]
	for depth := 0; number > 0 && depth < MaxFrames; depth++ {
		call := &b.calls[number-1]
		frames, number = append(frames, call.Frame), call.Caller
	}
	return frames
}

// AddSample notes the interpreter's frames of a sample, from leaf to root. Samples share their common callers.
func (j *Journal) AddSample(tid int32, time uint64, frames []facts.Frame) {
	if j.numbers == nil {
		j.numbers = map[facts.Call]int32{}
	}
	// Most of a stack is that of the sample before.
	var number int32
	shared := 0
	for shared < min(len(frames), len(j.lastCalls)) && j.lastCalls[shared].Frame == frames[len(frames)-1-shared] {
		number = j.lastCalls[shared].number
		shared++
	}
	j.lastCalls = j.lastCalls[:shared]
	for _, frame := range slices.Backward(frames[:len(frames)-shared]) {
		call := facts.Call{Caller: number, Frame: frame}
		number = j.numbers[call]
		if number == 0 {
			number = int32(len(j.numbers) + 1)
			j.numbers[call] = number
			j.pending = facts.Append(j.pending, call)
		}
		j.lastCalls = append(j.lastCalls, numberedFrame{frame, number})
	}
	if number > 0 {
		j.pending = facts.Append(j.pending, facts.Sample{Time: time, TID: tid, Call: number})
	}
}
