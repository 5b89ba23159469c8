package memory

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"
)

func TestBlocksLastUntilForgotten(t *testing.T) {
	const size = 300 * blockSize
	random, content := rand.New(rand.NewPCG(2, 7)), make([]byte, size)
	m := New(bytes.NewReader(content))
	for range 20 {
		m.Forget()
		seen := map[uint64]uint64{}
		for range random.IntN(2000) {
			addr, faults := random.Uint64N(size/blockSize+9)*blockSize, m.Faults()
			if addr >= size {
				if m.Word(addr) != 0 || m.Faults() == faults {
					t.Fatalf("%#x is readable", addr)
				}
				continue
			}
			binary.LittleEndian.PutUint64(content[addr:], random.Uint64())
			if _, known := seen[addr]; !known {
				seen[addr] = binary.LittleEndian.Uint64(content[addr:])
			}
			if got := m.Word(addr); got != seen[addr] || m.Faults() > faults {
				t.Fatalf("%#x has %#x, want %#x", addr, got, seen[addr])
			}
		}
	}
}
