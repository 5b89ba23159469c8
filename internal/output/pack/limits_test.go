package pack_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/testkit"
	"github.com/jitscope/jitscope/jitdump"
)

func TestManifestGrowsInStepWithForks(t *testing.T) {
	for name, parentOf := range map[string]func(int32) int32{
		"fan": func(int32) int32 { return pid }, "chain": func(child int32) int32 { return child - 1 },
	} {
		size := func(n int32) int {
			r := testkit.New(t)
			r.Start(0, pid)
			path := r.WriteFile("lib.so", libraryFile.Bytes())
			for i := range uint64(n) {
				r.Map(1, pid, library+0x2000*i, 0x1000, path, 0x1000)
			}
			for child := int32(pid + 1); child <= pid+n; child++ {
				r.Fork(2, parentOf(child), child)
				r.Map(2, child, 0x1000, 0x1000, fmt.Sprintf("/gone/jit-%d.dump", child), 0)
				r.Hit(2, child, library)
			}
			return len(entriesOf(export(t, open(t, r.Save(), convert.Options{}), "jitpack"))["manifest.json"])
		}
		if small, large := size(50), size(500); large > 15*small {
			t.Errorf("%s: %d bytes, and %d for ten times the forks", name, small, large)
		}
	}
}

func TestEmptyObjectsCountTowardTheLimit(t *testing.T) {
	modules := strings.Repeat("{},", 2_000_000)
	manifest := `{"format":"jitpack","version":2,"recording":{"entry":"x"},"modules":[` + modules + `{}]}`
	path := save(t, zipped(nil, func(w *zip.Writer) { must(must(w.Create("manifest.json")).Write([]byte(manifest))) }))
	if _, err := convert.Run(t.Context(), path, convert.Options{}); !strings.Contains(fmt.Sprint(err), "limit") {
		t.Errorf("got %v", err)
	}
}

func TestPackWithoutSourceSaysSo(t *testing.T) {
	r := testkit.New(t)
	d, source := r.Runtime(), r.WriteFile("a.js", []byte("function hot() {}\n"))
	d.Lines(1, testkit.Code, jitdump.DebugEntry{Addr: testkit.Code, Line: 1, File: source})
	d.Load(1, testkit.Code, 8, "hot")
	r.Hit(2, pid, testkit.Code)
	packed := export(t, open(t, r.Save(), convert.Options{NoSource: true}), "jitpack")
	_, err := open(t, save(t, packed), convert.Options{}).Sources.Read(source)
	if !strings.Contains(fmt.Sprint(err), "written with --no-source") {
		t.Errorf("got %v", err)
	}
}

func TestCorruptedBinariesGiveTheSameOncePacked(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 7))
	for i := range 200 {
		content := bytes.Clone(libraryFile.Bytes())
		for range 3 {
			// The headers are at the start, and the tables at the end.
			at := random.IntN(176)
			if random.IntN(2) == 0 {
				at = len(content) - 1 - random.IntN(600)
			}
			content[at] = byte(random.IntN(256) * random.IntN(2))
		}
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			r := testkit.New(t)
			r.Start(0, pid)
			r.Map(1, pid, library, 0x1000, r.WriteFile("lib.so", content), 0x1000)
			for at := range uint64(16) {
				r.Hit(2, pid, library+0x40*at)
			}
			roundTrip(t, r, r.Save(), convert.Options{})
		})
	}
}
