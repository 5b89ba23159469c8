package perfdata

import "github.com/jitscope/jitscope/internal/format/binread"

// A recorder that has walked a stack to its end stores the frames as the callchain, and needs no copy.
// This mark follows the sample's last field, where perf does not look.
const walkedMark = 0x314b_4c41_5753_4a00

// WalkedSample appends a sample of e.Event with another callchain, and without its registers and stack copy.
// The event has only those three after the head's fields. The caller sees to it that the chain fits a record.
func (e *Encoder) WalkedSample(record []byte, chain []uint64) {
	const noRegisters, noCopy = 0, 0
	start := len(e.Buf)
	e.Buf = append(e.Buf, record[:headerSize+e.Event.size(headFields)]...)
	e.U64(uint64(len(chain)))
	e.U64(chain...)
	e.U64(noRegisters, noCopy, walkedMark)
	e.End(start)
}

// isWalked takes what follows the size of an empty copy.
func isWalked(rest []byte, o binread.Order) bool { return len(rest) == 8 && o.U64(rest) == walkedMark }
