// Package testkit builds small recordings, dumps and ELF files whose right reading is known.
package testkit

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/binread"
	"github.com/jitscope/jitscope/internal/format/perfdata"
)

const (
	// PID is above the kernel's highest, so no real perf map has its name.
	PID = 5_000_000
	// Code is where Start maps a megabyte of anonymous code.
	Code = 0x7e00_0000_0000
	// Period is that of every Hit.
	Period = 250_000
)

// At returns the time that is ms milliseconds into a recording.
func At(ms float64) uint64 { return 500e9 + uint64(ms*1e6) }

// Recording is a perf.data under construction. Records keep the order of the calls.
type Recording struct {
	perfdata.Encoder
	Dir    string
	Events []*perfdata.Event
	Info   perfdata.Info
	// Features has further feature sections.
	Features map[int][]byte

	t     testing.TB
	dumps map[string]*Dump
}

// NewEvent returns a cpu-clock event with callchains, on the monotonic clock.
func NewEvent(name string, id uint64) *perfdata.Event {
	return &perfdata.Event{Name: name, IDs: []uint64{id}, Attr: perfdata.Attr{
		Type: perfdata.TypeSoftware, Period: Period, ClockID: perfdata.ClockMonotonic,
		SampleType: perfdata.SampleIdentifier | perfdata.SampleIP | perfdata.SampleTID | perfdata.SampleTime |
			perfdata.SamplePeriod | perfdata.SampleCallchain,
		Flags: perfdata.FlagSampleIDAll | perfdata.FlagUseClockID | perfdata.FlagMmap2 | perfdata.FlagCommExec,
	}}
}

// New starts a recording of one event in a fresh folder. Change Event or Order before adding records.
func New(t testing.TB) *Recording {
	event := NewEvent("cpu-clock", 1)
	return &Recording{
		Encoder: perfdata.Encoder{Event: event, Order: binread.Little}, Events: []*perfdata.Event{event},
		Dir: t.TempDir(), Info: perfdata.Info{Arch: "x86_64"}, t: t, dumps: map[string]*Dump{},
	}
}

// Start executes a program called "vm", with anonymous code at Code.
func (r *Recording) Start(ms float64, pid int32) {
	r.Comm(At(ms), perfdata.Comm{PID: pid, TID: pid, Name: "vm", Exec: true})
	r.Map(ms, pid, Code, 1<<20, "//anon", 0)
}

// Map adds an executable mapping.
func (r *Recording) Map(ms float64, pid int32, addr, size uint64, path string, offset uint64) {
	r.Mmap(At(ms), perfdata.Mmap{
		PID: pid, TID: pid, Addr: addr, Size: size, Offset: offset, Prot: perfdata.ProtExec, Path: path,
	})
}

// Fork starts a process.
func (r *Recording) Fork(ms float64, parent, child int32) {
	r.Task(perfdata.RecordFork, At(ms), perfdata.Task{PID: child, ParentPID: parent, TID: child, ParentTID: parent})
}

// Hit samples a process's main thread: at an address, and then with return addresses toward the root.
func (r *Recording) Hit(ms float64, pid int32, chain ...uint64) { r.HitFor(Period, ms, pid, chain...) }

// HitFor is Hit with another period.
func (r *Recording) HitFor(period uint64, ms float64, pid int32, chain ...uint64) {
	r.Sample(perfdata.ModeUser, &perfdata.Sample{
		IP: chain[0], PID: pid, TID: pid, Time: At(ms), Period: period,
		Callchain: append([]uint64{perfdata.ContextUser}, chain...),
	})
}

// PerfMap writes a process's map beside the recording.
func (r *Recording) PerfMap(pid int32, content string) {
	r.WriteFile(fmt.Sprintf("perf-%d.map", pid), []byte(content))
}

// MapTimes says when a process's map grew, as the recorder would.
func (r *Recording) MapTimes(pid int32, growth ...locate.Growth) {
	r.WriteFile(fmt.Sprintf("perf-%d.map%s", pid, locate.GrowthSuffix), locate.EncodeGrowth(growth))
}

// WriteFile writes a file under Dir, and returns its path.
func (r *Recording) WriteFile(name string, content []byte) string {
	r.t.Helper()
	path := filepath.Join(r.Dir, name)
	r.check(os.MkdirAll(filepath.Dir(path), 0o700))
	r.check(os.WriteFile(path, content, 0o600))
	return path
}

// Save writes the dumps and the recording, and returns the recording's path.
func (r *Recording) Save() string {
	r.t.Helper()
	for name, dump := range r.dumps {
		r.WriteFile(name, dump.Bytes())
	}
	f, err := os.Create(filepath.Join(r.Dir, "perf.data"))
	r.check(err)
	w, err := perfdata.NewWriter(f, r.Order, r.Events)
	r.check(err)
	_, err = w.Write(r.Buf)
	r.check(err)
	features := w.Describe(r.Info)
	maps.Copy(features, r.Features)
	r.check(w.Finish(features))
	r.check(f.Close())
	return f.Name()
}

func (r *Recording) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}
