package record

import (
	"testing"
	"time"
)

// steadyRhythm has had a sample of thread 7 each millisecond, the last at the time that it returns.
func steadyRhythm(samples int) (*rhythm, uint64) {
	r, at := &rhythm{period: time.Millisecond}, uint64(time.Hour)
	for range samples {
		at += uint64(time.Millisecond)
		r.add(7, at)
	}
	return r, at
}

func TestRhythmForeseesABusyThreadsNextSample(t *testing.T) {
	r, at := steadyRhythm(20)
	for since, want := range map[uint64]time.Duration{200: 815, 1000: 15, 1090: 15, 1101: 0} {
		if got := r.wait(at + since*1000); got != want*time.Microsecond {
			t.Errorf("%d µs after a sample, it waits %v; want %d µs", since, got, int(want))
		}
	}
}

func TestRhythmLeavesAllElseToSignals(t *testing.T) {
	if r, at := steadyRhythm(5); r.wait(at) != 0 {
		t.Error("a short burst is taken for a rhythm")
	}
	for name, next := range map[string]struct {
		thread int32
		gap    time.Duration
	}{
		"another thread": {8, time.Millisecond}, "a pause": {7, 2 * time.Millisecond},
		"an early sample": {7, 300 * time.Microsecond}, "an older sample of another CPU": {7, -time.Millisecond},
	} {
		r, at := steadyRhythm(20)
		at += uint64(next.gap)
		r.add(next.thread, at)
		if got := r.wait(at); got != 0 {
			t.Errorf("after %s, it waits %v", name, got)
		}
	}
}
