package v8

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/jitscope/jitscope/internal/code/memory"
)

func TestAMovedStringIsAFaultAndNoEmptyName(t *testing.T) {
	const meta, shape, text, oneByteString = 0x100, 0x200, 0x300, 8
	raw := make([]byte, 4096)
	for at, word := range map[int]uint64{
		meta: meta + 1, shape: meta + 1, shape + 8: oneByteString << 32, text: shape + 1, text + 8: 1 << 32,
	} {
		binary.LittleEndian.PutUint64(raw[at:], word)
	}
	raw[text+16] = 'f'
	h := &heap{Memory: memory.New(bytes.NewReader(raw))}
	if name := h.text(text+1) + h.text(0); name != "f" || h.Faults() != 0 {
		t.Fatalf("the name is %q, with %d faults", name, h.Faults())
	}
	binary.LittleEndian.PutUint64(raw[text:], 0x400) // The collector leaves the new address in place of the map.
	h.Forget()
	if name := h.text(text + 1); name != "" || h.Faults() == 0 {
		t.Errorf("the name is %q, with %d faults", name, h.Faults())
	}
}
