package record

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitscope/jitscope/internal/record/held"
)

func TestTheGuardKeepsHalfOfASmallDisk(t *testing.T) {
	f, err := os.Create(filepath.Join(t.TempDir(), "spool"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	for first, reserve := range map[uint64]uint64{20 << 20: 10 << 20, 100 << 30: 1 << 30} {
		g := newDiskGuard()
		for i, free := range []uint64{first, reserve, reserve - 1} {
			g.free = func(*os.File) (uint64, error) { return free, nil }
			if err := g.check(f); (err != nil) != (i == 2) {
				t.Errorf("with %d of at first %d bytes free: %v", free, first, err)
			}
		}
	}
}

func TestOnlyARoomyDiskIsSpentToSaveTime(t *testing.T) {
	for disk, want := range map[unix.Statfs_t]int{
		{}:                                 0,
		{Bsize: 1 << 20, Bavail: 2047}:     0,
		{Bsize: 1 << 20, Bavail: 4 << 10}:  128 << 20,
		{Bsize: 1 << 20, Bavail: 99 << 10}: 1 << 30,
		{Bsize: 1 << 20, Bavail: 99 << 10, Type: unix.TMPFS_MAGIC}: 64 << 20,
	} {
		if got := spareRoom(&disk); got != want {
			t.Errorf("%+v: %d bytes, want %d", disk, got, want)
		}
	}
}

func TestOnlyAWholeRecordingReplacesAnEarlierOne(t *testing.T) {
	for whole, want := range map[bool]string{true: "new", false: "earlier"} {
		t.Setenv("TMPDIR", t.TempDir())
		output := filepath.Join(t.TempDir(), "run.data")
		s, err := newStorage(output)
		if err != nil {
			t.Fatal(err)
		}
		files := held.New(nil, nil, time.Now())
		_, err = s.file.WriteString("new")
		err = errors.Join(err, os.WriteFile(output, []byte("earlier"), 0o644))
		kept, keepErr := s.keep(files, whole)
		info, statErr := os.Stat(kept[0])
		if err := errors.Join(err, keepErr, statErr, files.Close()); err != nil {
			t.Fatal(err)
		}
		got, _ := os.ReadFile(output)
		if left, _ := os.ReadDir(os.TempDir()); string(got) != want || info.Mode().Perm() != 0o600 || len(left) > 0 {
			t.Errorf("the output holds %q, the recording has mode %v, and %v is left", got, info.Mode(), left)
		}
	}
}

func TestACommandThatCannotRunIsExplained(t *testing.T) {
	t.Chdir(t.TempDir())
	_ = os.WriteFile("here", nil, 0o700)
	for command, want := range map[string]string{"no-such-program": "command not found", "here": "write ./here"} {
		if _, err := Run(Options{Command: []string{command}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", command, err)
		}
	}
}
