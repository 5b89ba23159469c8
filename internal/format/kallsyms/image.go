package kallsyms

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"math"
)

// Start returns the first symbol of the kernel's code. Its address is 0 if the kernel hides it.
// The kernel is slow to list the rest, so they are not read.
func Start(src io.Reader) (name string, addr uint64) {
	for lines := bufio.NewScanner(src); lines.Scan(); {
		fields := bytes.Fields(lines.Bytes())
		if len(fields) == 3 && (string(fields[2]) == "_text" || string(fields[2]) == "_stext") {
			addr, _ = parseAddr(fields[0]) // It is 0 after an error.
			return string(fields[2]), addr
		}
	}
	return "", 0
}

// An encoded image has a count, that many pairs of a distance and a length, and then the texts.
const countSize, pairSize = 4, 8

// EncodeImage returns the symbols of the kernel's own image, which begins at start.
// It holds only distances, so it does not give the kernel's place away.
func (t *Table) EncodeImage(start uint64) []byte {
	pairs, texts := make([]byte, countSize, countSize+pairSize*len(t.entries)), make([]byte, 0, len(t.text))
	for _, e := range t.entries {
		if e.addr-start <= math.MaxUint32 && !t.isInModule(e) {
			pairs = binary.LittleEndian.AppendUint32(pairs, uint32(e.addr-start))
			pairs = binary.LittleEndian.AppendUint32(pairs, e.end-e.start)
			texts = append(texts, t.text[e.start:e.end]...)
		}
	}
	binary.LittleEndian.PutUint32(pairs, uint32(len(pairs)/pairSize))
	return append(pairs, texts...)
}

// DecodeImage is the reverse of EncodeImage. It returns nil for anything else.
func DecodeImage(encoded []byte, start uint64) *Table {
	if len(encoded) < countSize || len(encoded) > maxSize {
		return nil
	}
	count, pairs := uint64(binary.LittleEndian.Uint32(encoded)), encoded[countSize:]
	if count*pairSize > uint64(len(pairs)) {
		return nil
	}
	t := &Table{OnlyImage: true, text: pairs[count*pairSize:], entries: make([]entry, count)}
	var end uint32
	for i := range t.entries {
		pair := pairs[i*pairSize:]
		length := binary.LittleEndian.Uint32(pair[4:])
		if length < shortestText || length > uint32(len(t.text))-end {
			return nil
		}
		t.entries[i] = entry{start + uint64(binary.LittleEndian.Uint32(pair)), end, end + length}
		end += length
	}
	return t
}
