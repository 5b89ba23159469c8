package pack

import (
	"bufio"
	"bytes"
	"compress/flate"
	"io"
	"testing"
)

func TestGapsInflateToZerosBetweenTheirNeighbours(t *testing.T) {
	var packed, want bytes.Buffer
	d, text := &deflater{dst: bufio.NewWriter(&packed)}, bytes.Repeat([]byte("a function's code"), 99)
	for _, piece := range [][]byte{text, longGap[:], text, longGap[:], longGap[:], longGap[:7], text, longGap[:]} {
		if _, err := io.MultiWriter(d, &want).Write(piece); err != nil {
			t.Fatal(err)
		}
	}
	if err := d.Close(); err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(flate.NewReader(&packed)); err != nil || !bytes.Equal(got, want.Bytes()) {
		t.Errorf("%d of %d bytes: %v", len(got), want.Len(), err)
	}
}
