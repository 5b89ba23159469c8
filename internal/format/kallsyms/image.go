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
			texts = append(texts, t.textOf(e)...)
		}
	}
	binary.LittleEndian.PutUint32(pairs, uint32(len(pairs)/pairSize))
	return append(pairs, texts...)
}

// DecodeImage is the reverse of EncodeImage. It returns nil for anything else, and for nil.
// The names stay in encoded until they are asked for.
func DecodeImage(encoded *io.SectionReader, start uint64) *Table {
	if encoded == nil || encoded.Size() > maxSize {
		return nil
	}
	const perRead = 4096
	room := make([]byte, perRead*pairSize)
	_, err := io.ReadFull(encoded, room[:countSize])
	count := int64(binary.LittleEndian.Uint32(room))
	end := countSize + count*pairSize
	if err != nil || end > encoded.Size() {
		return nil
	}
	t := &Table{OnlyImage: true, stored: encoded, entries: make([]entry, count)}
	for i := range t.entries {
		if i%perRead == 0 {
			_, err = io.ReadFull(encoded, room[:min(len(t.entries)-i, perRead)*pairSize])
		}
		pair := room[i%perRead*pairSize:]
		length := int64(binary.LittleEndian.Uint32(pair[4:]))
		if err != nil || length < shortestText || length > encoded.Size()-end {
			return nil
		}
		t.entries[i] = entry{start + uint64(binary.LittleEndian.Uint32(pair)), uint32(end), uint32(end + length)}
		end += length
	}
	return t
}

// textOf is safe for concurrent use.
func (t *Table) textOf(e entry) []byte {
	if t.stored == nil {
		return t.text[e.start:e.end]
	}
	known, seen := t.recalled.Load(e.start)
	if !seen {
		text := make([]byte, e.end-e.start)
		if n, _ := t.stored.ReadAt(text, int64(e.start)); n < len(text) {
			clear(text) // It then has no type, and names nothing.
		}
		known, _ = t.recalled.LoadOrStore(e.start, text)
	}
	return known.([]byte)
}
