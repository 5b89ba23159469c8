package locate

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/jitscope/jitscope/internal/atomicfile"
)

// MaxMemo is the size of the largest content that is kept.
const MaxMemo = 64 << 20

// Memo keeps something that is slow to read in the user's cache folder. It only saves time, so
// it has no errors. A nil Memo keeps nothing.
type Memo struct {
	path string
	key  [sha256.Size]byte
}

// NewMemo returns the one Memo of a name. Its content holds only as long as the key is the same.
func NewMemo(name string, key []byte) *Memo {
	dir, err := os.UserCacheDir()
	if err != nil {
		return nil
	}
	return &Memo{filepath.Join(dir, "jitscope", name), sha256.Sum256(key)}
}

func (m *Memo) seal(sum uint32) []byte { return binary.LittleEndian.AppendUint32(m.key[:], sum) }

// Open returns nil unless this user has stored something under the key. Little of the content is
// ever needed, so it stays in its file, which is closed once the reader is garbage.
func (m *Memo) Open() *io.SectionReader {
	if m == nil {
		return nil
	}
	f, info, err := OpenRegular(m.path, false)
	if err != nil {
		return nil
	}
	seal := m.seal(0)
	start, sum := int64(len(seal)), crc32.NewIEEE()
	if _, err := io.ReadFull(f, seal); err == nil && IsOwn(info) && info.Size()-start <= MaxMemo {
		size, err := io.Copy(sum, io.LimitReader(f, MaxMemo))
		if err == nil && bytes.Equal(seal, m.seal(sum.Sum32())) {
			return io.NewSectionReader(f, start, size)
		}
	}
	_ = f.Close() // It was only read.
	return nil
}

// CanStore makes the folder, and reports whether Store is likely to work.
func (m *Memo) CanStore() bool {
	return m != nil && isOwnPlace(m.path) && os.MkdirAll(filepath.Dir(m.path), 0o700) == nil
}

// Store replaces the content.
func (m *Memo) Store(content []byte) {
	if !m.CanStore() {
		return
	}
	seal := m.seal(crc32.ChecksumIEEE(content))
	_ = atomicfile.Write(context.Background(), m.path, 0o600, func(f *os.File) error { // The next run tries again.
		_, err := io.Copy(f, io.MultiReader(bytes.NewReader(seal), bytes.NewReader(content)))
		return err
	})
}

// isOwnPlace keeps a run under sudo from leaving root's files in its user's home, and any run from making a home.
func isOwnPlace(path string) bool {
	const levels = 4 // The file, its folder, the cache and the home.
	for level := range levels {
		info, err := os.Lstat(path)
		if !errors.Is(err, fs.ErrNotExist) {
			return err == nil && IsOwn(info) && (level > 0 || info.Mode().IsRegular())
		}
		path = filepath.Dir(path)
	}
	return false
}
