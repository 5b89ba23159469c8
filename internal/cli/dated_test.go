package cli

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestRotationRemovesOnlyItsOwnOldWindows(t *testing.T) {
	pattern := filepath.Join(t.TempDir(), "w-{time}.folded")
	write := func(path string) string {
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	window := func(second int64) string { return dated(pattern, time.Unix(second, 0)) }
	foreign, earlier := write(window(0)), write(window(1))
	markWindow(earlier)
	want := []string{foreign, window(2), window(4), window(5)}
	if !isMarkedWindow(earlier) {
		want = slices.Insert(want, 1, earlier) // This file system cannot tell whose it is.
	}
	r := newRotation(output{path: pattern}, 2)
	for second := range int64(4) {
		if err := r.add(write(window(2 + second))); err != nil {
			t.Fatal(err)
		}
		// The user changes the first one.
		if err := os.Chtimes(window(2), time.Time{}, time.Unix(1, 0)); err != nil {
			t.Fatal(err)
		}
	}
	if left, _ := filepath.Glob(filepath.Join(filepath.Dir(pattern), "*")); !slices.Equal(left, want) {
		t.Errorf("got %v, want %v", left, want)
	}
}

func TestMistakesInTheFlagsOfAService(t *testing.T) {
	for flags, want := range map[string]string{
		"--every 0s": "at least", "--keep 3": "needs --every", "--every 1s --keep 3 -o a.html": "{time}",
		"--every 1s --keep 0": "positive", "--every 1s -o a.data": ".data", "--delay 1s --paused": "not both",
		"--every 1s -o {time}/a.html": "folder", "--every 1s --from 2s": "convert", "--otlp nowhere": "URL",
	} {
		var said strings.Builder
		status := Main(append(strings.Fields("record "+flags), "--", "true"), nil, io.Discard, &said)
		if status != exitUsage || !strings.Contains(said.String(), want) {
			t.Errorf("%s: status %d, and %s", flags, status, &said)
		}
	}
}
