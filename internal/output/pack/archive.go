package pack

import (
	"archive/zip"
	"bufio"
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"path"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/jitscope/jitscope/internal/code/locate"
)

// An entry is a file on its way into the archive.
type entry struct {
	name string
	// Exactly one of these produces it. What is written in place is compressed already.
	deflated func(io.Writer) error
	inPlace  func(io.WriterAt) error

	header zip.FileHeader
	packed spool
}

// entryName makes a name that is safe to unpack on any system, whatever the recorded path.
func entryName(folder string, n int, recorded string) string {
	base := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || strings.ContainsRune("._+-", r) {
			return r
		}
		return '_'
	}, path.Base(locate.Undeleted(recorded)))
	base = cmp.Or(strings.Trim(base[max(len(base)-100, 0):], "._"), "file")
	return fmt.Sprintf("%s/%d/%s", folder, n, base)
}

// A meter passes bytes on, and counts and sums them. It stops a long copy when its context ends.
type meter struct {
	ctx  context.Context
	dst  io.Writer
	size uint64
	sum  uint32
}

func (m *meter) Write(b []byte) (int, error) {
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	m.size, m.sum = m.size+uint64(len(b)), crc32.Update(m.sum, crc32.IEEETable, b)
	return m.dst.Write(b)
}

func (e *entry) build(ctx context.Context, scratch *store) (err error) {
	const firstOf1980 = 1<<5 | 1 // a fixed date keeps packs reproducible
	e.packed.store = scratch
	//nolint:staticcheck // CreateRaw reads no other date.
	e.header = zip.FileHeader{Name: e.name, ModifiedDate: firstOf1980, ReaderVersion: 20}
	e.header.SetMode(0o600)
	m := &meter{ctx: ctx, dst: io.Discard}
	if e.inPlace != nil {
		err = e.inPlace(&e.packed)
		if err == nil {
			_, err = io.Copy(m, e.packed.reader())
		}
	} else {
		z := &deflater{dst: bufio.NewWriter(&e.packed)}
		e.header.Method, m.dst = zip.Deflate, z
		err = cmp.Or(e.deflated(m), z.Close())
	}
	e.header.CRC32, e.header.UncompressedSize64, e.header.CompressedSize64 = m.sum, m.size, uint64(e.packed.size)
	return err
}

// writeArchive compresses the entries in parallel, and writes them in order.
func writeArchive(ctx context.Context, dst io.Writer, entries []*entry, jsonSize uint64) error {
	var scratch store
	defer scratch.Close()
	if err := forEach(ctx, entries, func(e *entry) error { return e.build(ctx, &scratch) }); err != nil {
		return err
	}
	var inflated, packed uint64
	for _, e := range entries {
		inflated, packed = inflated+e.header.UncompressedSize64, packed+e.header.CompressedSize64
	}
	// Huge binaries are mostly zeros here, and must not make a pack that readers refuse.
	if least := max(inflation.leastSize(inflated), jsonInflation.leastSize(jsonSize)); packed < least {
		size := 2 * (least - packed) // it counts as inflated too
		padding := &entry{name: "padding", inPlace: func(w io.WriterAt) error {
			_, err := w.WriteAt([]byte{0}, int64(size))
			return err
		}}
		if err := padding.build(ctx, &scratch); err != nil {
			return err
		}
		entries = append(entries, padding)
	}
	buffer := bufio.NewWriterSize(dst, 64<<10)
	archive := zip.NewWriter(buffer)
	for _, e := range entries {
		w, err := archive.CreateRaw(&e.header)
		if err == nil {
			_, err = io.Copy(w, e.packed.reader())
		}
		if err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return buffer.Flush()
}

// forEach runs job for each item on all cores, until one fails.
func forEach[T any](ctx context.Context, items []T, job func(T) error) error {
	jobs, ctx := errgroup.WithContext(ctx)
	jobs.SetLimit(runtime.GOMAXPROCS(0))
	for _, item := range items {
		jobs.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return job(item)
		})
	}
	return jobs.Wait()
}
