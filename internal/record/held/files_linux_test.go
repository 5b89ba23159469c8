package held

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/runtimes/all"
)

// pid is above the kernel's highest, so /proc has nothing on it.
const pid = 5_000_001

// started returns Files with one process, and the path of its map in a /tmp of its own.
func started(t *testing.T) (*Files, string) {
	h, tmp := New(all.Runtimes(), nil, time.Now()), t.TempDir()
	t.Cleanup(func() { _ = h.Close() })
	h.ownTmp = h.holdDir(tmp)
	h.Apply([]Change{{kind: perfdata.RecordComm, task: perfdata.Task{PID: pid}}})
	return h, filepath.Join(tmp, "perf-5000001.map")
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// mapOf returns the process's map, or why it has none.
func mapOf(h *Files) string {
	h.Finish()
	f, err := h.Find(locate.Request{Kind: locate.PerfMap, PID: pid}, nil)
	if err != nil {
		return err.Error()
	}
	text, _ := io.ReadAll(f.Reader())
	return string(text)
}

func TestMapOutlivesItsName(t *testing.T) {
	h, name := started(t)
	check(t, os.WriteFile(name, []byte("1 1 real\n"), 0o600))
	h.Finish()
	check(t, os.Remove(name))
	check(t, os.WriteFile(name, []byte("1 1 other\n"), 0o600))
	if got := mapOf(h); got != "1 1 real\n" {
		t.Errorf("got %q", got)
	}
}

func TestAnEarlierProcessesLinesAreLeftOut(t *testing.T) {
	for written, want := range map[string]string{
		"1 1 old\n2 1 appended\n": "2 1 appended\n", "2 1 written afresh\n": "2 1 written afresh\n",
	} {
		h, name := started(t)
		check(t, os.WriteFile(name, []byte("1 1 old\n"), 0o600))
		check(t, os.Chtimes(name, time.Time{}, time.Now().Add(-time.Hour)))
		if got := mapOf(h); !strings.Contains(got, "older than the process") {
			t.Errorf("got %q", got)
		}
		check(t, os.WriteFile(name, []byte(written), 0o600))
		if mapOf(h) != want {
			t.Errorf("got %q, want %q", mapOf(h), want)
		}
	}
}

func TestLinksAreNotFollowed(t *testing.T) {
	for _, link := range []func(string, string) error{os.Symlink, os.Link} {
		h, name := started(t)
		check(t, os.WriteFile(name+".target", []byte("1 1 planted\n"), 0o600))
		check(t, link(name+".target", name))
		if !strings.Contains(mapOf(h), " link") {
			t.Errorf("got %q", mapOf(h))
		}
	}
}

func TestAMapIsWatchedAndKeptWithItsTimes(t *testing.T) {
	h, name := started(t)
	h.living[pid].mapIsOurs = true
	var between uint64
	for _, text := range []string{"1 1 a\n", "1 1 a\n", "1 1 a\n1 1 b\n"} {
		check(t, os.WriteFile(name, []byte(text), 0o644))
		h.lookForMap(h.living[pid], true)
		if len(text) < 12 {
			between = monotonic()
		}
		h.Apply(nil)
	}
	if info, err := os.Stat(name); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("others can read the map: %v, %v", info, err)
	}
	folder := filepath.Join(t.TempDir(), "run.data.files")
	keepIn(t, h, folder)
	host := &locate.Host{Kept: folder}
	defer host.Close()
	f, err := host.Find(locate.Request{Kind: locate.PerfMap, Path: filepath.Base(name)}, nil)
	check(t, err)
	if g := f.Growth; len(g) != 2 || g[0].Size != 6 || g[0].Latest > between || g[1].Size != 12 ||
		g[1].Earliest < between {
		t.Errorf("around %d, it grew as %v", between, g)
	}
}

func TestOnlyKeptFilesAreRemoved(t *testing.T) {
	h, name := started(t)
	check(t, os.WriteFile(name, []byte("1 1 a\n"), 0o600))
	h.Finish()
	folder := filepath.Join(t.TempDir(), "run.data.files")
	keepIn(t, h, folder)
	check(t, os.WriteFile(filepath.Join(folder, "notes.txt"), nil, 0o600))
	RemoveKept(folder)
	if left, _ := os.ReadDir(folder); len(left) != 1 || left[0].Name() != "notes.txt" {
		t.Errorf("left: %v", left)
	}
	theirs := filepath.Join(folder, filepath.Base(name))
	check(t, os.WriteFile(theirs, []byte("mine"), 0o600))
	_, err := h.Keep(folder, "/nowhere", nil)
	if text, _ := os.ReadFile(theirs); err == nil || string(text) != "mine" {
		t.Errorf("the user's file holds %q after %v", text, err)
	}
}

func keepIn(t *testing.T, h *Files, folder string) {
	t.Helper()
	_, err := h.Keep(folder, "/nowhere", nil)
	check(t, err)
}
