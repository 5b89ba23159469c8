package pack

import (
	"bufio"
	"bytes"
	"cmp"
	"sync"

	"github.com/klauspost/compress/flate"
)

// tiny is the size below which setting up a compressor costs more than it saves.
const tiny = 16 << 10

var compressors = sync.Pool{New: func() any {
	const level = 2                     // Higher ones take twice as long over machine code, and save a tenth.
	z, _ := flate.NewWriter(nil, level) // only the level could be wrong
	return z
}}

// A deflater takes a full compressor only once it has more than a tiny input.
type deflater struct {
	dst  *bufio.Writer
	head []byte
	z    *flate.Writer
}

func (d *deflater) Write(b []byte) (int, error) {
	if d.z == nil {
		if len(d.head)+len(b) <= tiny {
			d.head = append(d.head, b...)
			return len(b), nil
		}
		d.z = compressors.Get().(*flate.Writer)
		d.z.Reset(d.dst)
		if _, err := d.z.Write(d.head); err != nil {
			return 0, err
		}
	}
	if bytes.Equal(b, longGap[:]) {
		return len(b), d.writeGap()
	}
	return d.z.Write(b)
}

func (d *deflater) Close() error {
	if d.z == nil {
		return cmp.Or(flate.StatelessDeflate(d.dst, d.head, true, nil), d.dst.Flush())
	}
	defer compressors.Put(d.z)
	return cmp.Or(d.z.Close(), d.dst.Flush())
}

// longGap is a run of zeros. The part of a binary that was not sampled has dozens of megabytes of them.
var longGap [256 << 10]byte

// deflatedGap has blocks that refer to nothing before them, and end at a byte.
var deflatedGap = sync.OnceValue(func() []byte {
	var blocks bytes.Buffer
	z := compressors.Get().(*flate.Writer)
	defer compressors.Put(z)
	z.Reset(&blocks)
	_, _ = z.Write(longGap[:]) // A buffer takes all.
	_ = z.Flush()
	return blocks.Bytes()
})

// writeGap spares the compressor a longGap. What follows cannot refer to what came before.
func (d *deflater) writeGap() error {
	if err := d.z.Flush(); err != nil {
		return err
	}
	d.z.Reset(d.dst)
	_, err := d.dst.Write(deflatedGap())
	return err
}
