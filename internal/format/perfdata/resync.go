package perfdata

import "github.com/jitscope/jitscope/internal/format/binread"

// plausible leaves room for record types that do not exist yet.
func plausible(kind uint32, size int) bool {
	const room = 1024
	return (kind-1 < room || kind-firstSimpleperfRecord < room) && size >= headerSize
}

// soundRunSize is the most bytes that it takes to recognise sound records.
const soundRunSize = 3 * (maxRecord + 1)

// resync returns how many bytes of b to skip to reach sound records. The format
// has no marker to look for, so it wants several well-formed records in a row.
func resync(b []byte, o binread.Order) int {
	for start := 1; start+headerSize <= len(b); start++ {
		if soundRun(b[start:], o) {
			return start
		}
	}
	return len(b)
}

func soundRun(b []byte, o binread.Order) bool {
	const enough = 4
	for seen := 0; seen < enough; seen++ {
		if len(b) < headerSize {
			return len(b) == 0 && seen > 0
		}
		kind, size := o.U32(b), int(o.U16(b[6:]))
		fromKernel := kind >= RecordMmap && kind <= RecordCallchainDeferred && size >= 16 && size%8 == 0
		if !fromKernel && (kind != RecordFinishedRound || size != headerSize) {
			return false
		}
		if size > len(b) {
			return seen >= 2
		}
		b = b[size:]
	}
	return true
}
