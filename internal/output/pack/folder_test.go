package pack_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/testkit"
)

// tenSeconds has a sample a second, in generated and in native code, on a machine that was booted at a date.
func tenSeconds(t *testing.T, boot uint64) *convert.Result {
	r := testkit.New(t)
	r.Info.WallTime, r.Info.ClockTime = boot+testkit.At(0), testkit.At(0)
	dump := r.Runtime()
	dump.Load(1, code, 64, "JS:*early /app.js:1:1")
	dump.Load(5000, code, 64, "JS:*late /app.js:9:1")
	r.Map(1, pid, library, 0x1000, r.WriteFile("lib.so", libraryFile.Bytes()), 0x1000)
	for i := range 10 {
		r.Hit(float64(2+1000*i), pid, code+uint64(i), library+1+0x400*uint64(i/8))
	}
	return open(t, r.Save(), convert.Options{})
}

func addPack(t *testing.T, folder, name string, whole *convert.Result, from, to time.Duration) {
	part := must(whole.Select(model.Filter{From: from * time.Second, To: to * time.Second}))
	if err := os.WriteFile(filepath.Join(folder, name+".jitpack"), export(t, part, "jitpack"), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestAFolderReadsAsTheWholeRecording(t *testing.T) {
	whole, folder := tenSeconds(t, 17e17), t.TempDir()
	// The names are in another order, and one pack is there twice.
	for name, span := range map[string][2]time.Duration{"c": {0, 3}, "b": {3, 7}, "copy": {3, 7}, "a": {7, 0}} {
		addPack(t, folder, name, whole, span[0], span[1])
	}
	for _, filter := range []model.Filter{{}, {From: 4 * time.Second, To: 9 * time.Second}, {From: 8 * time.Second}} {
		got, want := open(t, folder, convert.Options{Filter: filter}), must(whole.Select(filter))
		if a, b := export(t, got, "jsonl"), export(t, want, "jsonl"); !slices.Equal(a, b) {
			t.Errorf("from %v:\n got %s\nwant %s", filter.From, a, b)
		}
		if !got.Meta.Wall.Equal(want.Meta.Wall) || len(got.Processes) != 1 || len(got.Threads) != 1 {
			t.Errorf("from %v: %v, with %v and %v", filter.From, got.Meta.Wall, got.Processes, got.Threads)
		}
	}
	joined := open(t, folder, convert.Options{})
	if len(joined.Symbols) != len(whole.Symbols) {
		t.Errorf("the folder has the compilations %v, and the recording %v", joined.Symbols, whole.Symbols)
	}
	repacked := open(t, save(t, export(t, joined, "jitpack")), convert.Options{})
	if !slices.Equal(export(t, repacked, "jsonl"), export(t, whole, "jsonl")) {
		t.Error("a pack of the folder has other samples")
	}
	_, err := convert.Run(t.Context(), folder, convert.Options{Filter: model.Filter{From: time.Hour}})
	if !errors.Is(err, convert.ErrNoSamples) {
		t.Errorf("past its end: %v", err)
	}
}

func TestPacksOfTwoBootsFollowByDate(t *testing.T) {
	folder := t.TempDir()
	addPack(t, folder, "a", tenSeconds(t, 17e17+uint64(time.Hour)), 0, 0)
	addPack(t, folder, "b", tenSeconds(t, 17e17), 0, 0)
	p := open(t, folder, convert.Options{})
	if lasts := time.Duration(p.Meta.End - p.Meta.Start); p.Samples.Len() != 20 || len(p.Processes) != 2 ||
		lasts != time.Hour+9*time.Second {
		t.Errorf("%d samples of %d processes over %v", p.Samples.Len(), len(p.Processes), lasts)
	}
}

func TestADamagedPackCostsOnlyItself(t *testing.T) {
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "cut.jitpack"), []byte("PK\x03\x04"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := convert.Run(t.Context(), folder, convert.Options{})
	if !strings.Contains(fmt.Sprint(err), "cut.jitpack") {
		t.Errorf("with no other pack: %v", err)
	}
	addPack(t, folder, "sound", tenSeconds(t, 17e17), 0, 0)
	p := open(t, folder, convert.Options{})
	if p.Samples.Len() != 10 || len(p.Diagnostics) == 0 || p.Diagnostics[0].Code != "pack-left-out" {
		t.Errorf("%d samples, with the warnings %v", p.Samples.Len(), p.Diagnostics)
	}
}
