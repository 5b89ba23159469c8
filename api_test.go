package jitscope_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jitscope/jitscope"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/testkit"
)

const exampleRecording = "examples/recording/perf.data"

func open(t *testing.T, path string) *jitscope.Profile {
	t.Helper()
	p, err := jitscope.Convert(t.Context(), path, jitscope.Options{NoSource: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.Close() })
	return p
}

// repacked returns the profile after a trip through a pack in memory.
func repacked(t *testing.T, p *jitscope.Profile) *jitscope.Profile {
	t.Helper()
	var pack bytes.Buffer
	if err := p.Write(t.Context(), &pack, "jitpack"); err != nil {
		t.Fatal(err)
	}
	again, err := jitscope.ConvertReader(t.Context(), &pack, jitscope.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = again.Close() })
	return again
}

func TestSelectByPredicate(t *testing.T) {
	r := testkit.New(t)
	d := r.Runtime()
	d.Load(1, testkit.Code, 0x10, "JS:*hot /a.js:7:1")
	d.Load(1, testkit.Code+0x100, 0x10, "Builtin:ArrayMap")
	r.Hit(2, testkit.PID, testkit.Code)
	r.Fork(3, testkit.PID, testkit.PID+1)
	r.Hit(4, testkit.PID+1, testkit.Code+0x100, testkit.Code+1)
	whole := open(t, r.Save())
	part, err := whole.Select(jitscope.Selection{
		ProgramOnly: true, Keep: func(s jitscope.Sample) bool { return s.PID != testkit.PID },
	})
	if err != nil {
		t.Fatal(err)
	}
	var folded strings.Builder
	if err := part.Write(t.Context(), &folded, "folded"); err != nil || folded.String() != "vm;hot 1\n" {
		t.Errorf("the part is %q, with the error %v", folded.String(), err)
	}
	frames := slices.Collect(slices.Collect(part.Samples())[0].Frames())
	if len(frames) != 1 || frames[0].StartLine != 7 {
		t.Errorf("its frames are %+v", frames)
	}
	if part.Info().Start != testkit.At(4) || whole.Info().Start != testkit.At(2) {
		t.Errorf("the part has %+v, and the whole %+v", part.Info(), whole.Info())
	}
	processes := whole.Processes()
	if len(processes) != 2 || processes[1].PID != testkit.PID+1 || processes[1].Parent != processes[0] {
		t.Errorf("the processes are %+v", processes)
	}
}

func TestRecordingDescribesItself(t *testing.T) {
	direct := open(t, exampleRecording)
	for _, p := range []*jitscope.Profile{direct, repacked(t, direct)} {
		if info := p.Info(); info.Clock != "monotonic" || info.StartDate.IsZero() || info.End <= info.Start {
			t.Errorf("got %+v", info)
		}
		var launched []string
		for _, process := range p.Processes() {
			if process.Command != nil {
				launched = append(launched, process.Name, path.Base(process.Command[0]))
			}
		}
		if !slices.Equal(launched, []string{"tinyjit", "tinyjit"}) {
			t.Errorf("the launched processes and their commands are %q", launched)
		}
	}
}

func TestConvertReaderLeavesItsFileOpen(t *testing.T) {
	f, err := os.Open(exampleRecording)
	if err != nil {
		t.Fatal(err)
	}
	p, err := jitscope.ConvertReader(t.Context(), f, jitscope.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(p.Close(), f.Close()); err != nil {
		t.Error(err)
	}
}

func TestErrorsCanBeTold(t *testing.T) {
	ctx, p := t.Context(), open(t, exampleRecording)
	failure := func(_ *jitscope.Profile, err error) error { return err }
	for _, c := range [][2]error{
		{fs.ErrNotExist, failure(jitscope.Convert(ctx, "nowhere", jitscope.Options{}))},
		{jitscope.ErrNotRecording, failure(jitscope.Convert(ctx, "go.mod", jitscope.Options{}))},
		{jitscope.ErrNotRecording, failure(jitscope.ConvertReader(ctx, strings.NewReader(""), jitscope.Options{}))},
		{jitscope.ErrNoEvent, failure(jitscope.Convert(ctx, exampleRecording, jitscope.Options{Event: "x"}))},
		{jitscope.ErrNoSamples, failure(jitscope.Convert(ctx, exampleRecording, jitscope.Options{PIDs: []int{1}}))},
		{jitscope.ErrNoSamples, failure(p.Select(jitscope.Selection{From: time.Hour}))},
		{jitscope.ErrUnknownFormat, p.Write(ctx, io.Discard, "svg")},
	} {
		if !errors.Is(c[1], c[0]) {
			t.Errorf("got %v, want %v", c[1], c[0])
		}
	}
}

func TestProcessesHaveTheirCommandLines(t *testing.T) {
	const forked, worker = testkit.PID + 1, testkit.PID + 2
	r := testkit.New(t)
	r.Hit(1, testkit.PID, testkit.Code)
	for _, pid := range []int32{forked, worker} {
		r.Fork(2, testkit.PID, pid)
	}
	r.Comm(testkit.At(3), perfdata.Comm{PID: worker, TID: worker, Name: "node", Exec: true})
	r.Hit(4, forked, testkit.Code)
	r.Hit(5, worker, testkit.Code)
	r.Info.Execs = []perfdata.Exec{
		{PID: testkit.PID, Words: strings.Fields("python3 serve.py --token SECRET")},
		{PID: worker, Time: testkit.At(3), Words: strings.Fields("node worker.js --key=SECRET")},
	}
	direct := open(t, r.Save())
	for _, p := range []*jitscope.Profile{direct, repacked(t, direct)} {
		got := map[int]string{}
		for _, process := range p.Processes() {
			got[process.PID] = strings.Join(process.Command, " ")
		}
		const server = "python3 serve.py --token …"
		if !maps.Equal(got, map[int]string{testkit.PID: server, forked: server, worker: "node worker.js --key=…"}) {
			t.Errorf("got %v", got)
		}
	}
}
