package perfdata

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/jitscope/jitscope/internal/format/binread"
)

func openMapped(t *testing.T, samples uint64) (*File, *os.File) {
	shrinkWindow(t)
	old := leastMapped
	t.Cleanup(func() { leastMapped = old })
	leastMapped = 1
	b := newBuilder(t, binread.Little)
	b.Buf = interleaved(b, 5, samples)
	content := b.file()
	stored, err := os.Create(filepath.Join(t.TempDir(), "perf.data"))
	must(t, err)
	t.Cleanup(func() { _ = stored.Close() })
	_, err = stored.Write(content)
	must(t, err)
	f, err := Open(Part{Data: stored, Size: int64(len(content))})
	must(t, err)
	return f, stored
}

func TestMappedFileIsSorted(t *testing.T) {
	f, _ := openMapped(t, 400)
	expectTimes(t, f.Ordered, upTo(400)...)
}

func TestMappedFileThatShrinksGivesAnError(t *testing.T) {
	f, stored := openMapped(t, 400)
	err := f.Ordered(t.Context(), func(*Record) error { return stored.Truncate(0) })
	if !errors.Is(err, errChanged) {
		t.Errorf("got %v", err)
	}
}
