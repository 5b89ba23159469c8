package harness

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
)

// Sample is a line of the JSON Lines output.
type Sample struct {
	Time      uint64
	PID, TID  int
	Comm      string
	Event     string
	Period    uint64
	Truncated bool
	Frames    []Frame
}

// Frame is a frame of a Sample.
type Frame struct {
	Kind, Symbol, Function, Tier, Module, Offset, File string
	Line                                               int
	Inlined                                            bool
}

// Convert returns the samples of a recording.
func (s *Session) Convert(recording string, flags ...string) []Sample {
	s.t.Helper()
	s.Run(Jitscope, append([]string{"convert", recording, "-o", s.Path("samples.jsonl")}, flags...)...)
	return s.ReadSamples(s.Path("samples.jsonl"))
}

// ReadSamples parses a JSON Lines file. What the sampled processes left in /tmp is removed when the test ends.
func (s *Session) ReadSamples(path string) (samples []Sample) {
	s.t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		s.t.Fatal(err)
	}
	pids := map[int]bool{}
	for line := range strings.Lines(string(content)) {
		var sample Sample
		if err := json.Unmarshal([]byte(line), &sample); err != nil {
			s.t.Fatalf("%s: %v in %s", path, err, line)
		}
		samples = append(samples, sample)
		pids[sample.PID] = true
	}
	s.t.Cleanup(func() {
		for pid := range pids {
			for _, pattern := range []string{"/tmp/perf-%d.map", "/tmp/perfinfo-%d.map", "/tmp/jit-%d.dump"} {
				_ = os.Remove(fmt.Sprintf(pattern, pid))
			}
		}
	})
	return samples
}

// Holds reports whether the stack has frames whose symbols contain these names, in this order from the leaf.
func (s *Sample) Holds(names ...string) bool {
	for _, f := range s.Frames {
		if len(names) > 0 && strings.Contains(f.Symbol, names[0]) {
			names = names[1:]
		}
	}
	return len(names) == 0
}

// CountHolding counts the samples that hold the names.
func CountHolding(samples []Sample, names ...string) (n int) {
	for i := range samples {
		if samples[i].Holds(names...) {
			n++
		}
	}
	return n
}
