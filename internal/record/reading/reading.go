// Package reading walks stacks while they are recorded, so that each runtime's
// reader learns which code to look up while the process still lives.
//
// A Follower belongs to one goroutine.
package reading

import (
	"cmp"
	"io"
	"slices"
	"time"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/convert/machine"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
	"github.com/jitscope/jitscope/internal/stack/walk"
)

// tooLate is the age from which memory says too little about a sample.
const tooLate = uint64(500 * time.Millisecond)

// tendingTime spares rounds that follow each sample the work that can wait.
const tendingTime = uint64(5 * time.Millisecond)

// savingTime bounds the facts that are lost if the recorder is killed. Their samples reach the disk no sooner.
const savingTime = uint64(250 * time.Millisecond)

// Memory is a process's, with addresses as offsets.
type Memory interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
}

// Options is what a Follower needs of the recorder.
type Options struct {
	Runtimes runtimes.List
	// Binaries finds the files that processes have mapped.
	Binaries locate.Locator
	// Folder is where the facts go. It is made when the first are written.
	Folder string
	// Windows keeps the facts in memory instead, for Cut.
	Windows bool
	// SetUp allows writes, for a command that jitscope has launched.
	SetUp     bool
	HasCopies bool
	NoSource  bool
	// Shortens has Round put a sample's frames in place of its stack copy, where no later walk can do better.
	Shortens bool
	// Open opens the memory of a process, through one of its threads.
	Open     func(tid int32, writable bool) (Memory, error)
	InnerTID func(tid int32) int32
	// Meanwhile is called between the samples of a round, and may call Catch.
	Meanwhile func()
	// Mappings lists all of a process's, as they are now.
	Mappings func(pid int32) []perfdata.Mmap
}

// Follower follows the processes of the runtimes that have readers.
type Follower struct {
	Options
	// Warnings has what the readers have found wrong so far.
	Warnings []model.Diagnostic

	shelf   *image.Shelf
	images  *image.Registry
	machine *machine.Machine
	walker  *walk.Walker
	splicer *walk.Splicer
	tracker *walk.Tracker
	living  map[int32]*process
	files   map[int32]*file
	sample  perfdata.Sample
	sites   siteCache
	shorter []byte
	// now is the time of this round, and tended that of the last one which saw to every process.
	now, tended uint64
}

// New returns a Follower.
func New(o Options) *Follower {
	f := &Follower{Options: o, living: map[int32]*process{}, files: map[int32]*file{}}
	f.shelf = image.NewShelf(onlyBinaries{o.Binaries})
	f.newMachine()
	return f
}

func (f *Follower) newMachine() {
	if f.images != nil {
		clear(f.sites.slots[:])
	}
	info := &perfdata.Info{Arch: locate.HostArch()}
	f.images = f.shelf.NewRegistry(onlyBinaries{f.Binaries}, f.Runtimes)
	f.machine, f.walker = machine.New(f.images, info), walk.New(f.images, info)
	f.splicer, f.tracker = walk.NewSplicer(f.walker), walk.NewTracker(f.walker)
}

// Round takes the records that have come since the last one. now is on their clock.
func (f *Follower) Round(records []perfdata.Record, now uint64) {
	slices.SortStableFunc(records, func(a, b perfdata.Record) int { return cmp.Compare(a.Time, b.Time) })
	isFresh := func(r perfdata.Record) bool { return r.Type == perfdata.RecordSample && r.Time+tooLate > now }
	span := round{first: now, last: now}
	if at := slices.IndexFunc(records, isFresh); at >= 0 {
		span = round{records[at].Time, records[len(records)-1].Time}
	}
	f.now = now
	for _, p := range f.living {
		p.begun = false
	}
	for i := range records {
		switch r := &records[i]; {
		case isFresh(*r):
			f.walk(r, span)
			f.Meanwhile()
		case r.Type != perfdata.RecordSample:
			f.apply(r)
		}
	}
	if now < f.tended+tendingTime {
		return
	}
	f.tended = now
	for pid, p := range f.living {
		if p.End != 0 {
			f.end(p)
			p.file.release()
			delete(f.living, pid)
			continue
		}
		p.begin(span) // A runtime is set up as soon as it has started, whether it has samples or not.
		if now > p.saved+savingTime {
			p.saved = now
			f.save(p)
		}
	}
}

func (f *Follower) apply(r *perfdata.Record) {
	if f.machine.Apply(r) != nil {
		return
	}
	// The frames of a fork's first samples have to be read at once too.
	if task, err := r.Task(); r.Type == perfdata.RecordFork && err == nil && f.living[task.ParentPID].isTeller() {
		f.follow(f.machine.Process(task.PID), task.TID)
	}
	if m, err := r.Mmap(); r.Type == perfdata.RecordMmap2 && err == nil && m.PID > 0 {
		f.follow(f.machine.Process(m.PID), m.TID)
	}
}

// follow returns the state of a process, or nil if it has no reader.
func (f *Follower) follow(p *machine.Process, tid int32) *process {
	known := f.living[p.PID]
	if known != nil && known.Process == p && known.runtime == p.Runtime {
		return known
	}
	hasReader := p.Runtime != nil && p.Runtime.NewReader != nil
	mayHaveList := p.Runtime == nil && p.Generates() && f.Runtimes.Finder() != nil
	if !hasReader && !mayHaveList || p.End != 0 {
		return nil
	}
	if known != nil {
		f.end(known)
	}
	f.living[p.PID] = f.start(p, tid)
	return f.living[p.PID]
}

func (f *Follower) walk(r *perfdata.Record, span round) {
	s := &f.sample
	if r.Sample(s) != nil {
		return
	}
	t := f.machine.Thread(s.PID, s.TID)
	p := f.follow(t.Process, s.TID)
	if p == nil || !p.begin(span) {
		return
	}
	if p.runtime == nil && !p.finder.HasList() {
		return
	}
	p.nameThread(t, s.Time)
	if teller, ok := p.reader.(runtimes.Teller); ok {
		described := f.splicer.Describe(p, r, s, p.Runtime, teller)
		described.Now = f.now
		p.file.journal.AddSample(s.TID, s.Time, teller.Tell(&described))
		return
	}
	// The kernel can interrupt a prologue too, and only its instructions tell where the caller is.
	pc := walk.UserPC(r, s, locate.HostArch())
	isGenerated := pc != 0 && f.images.Sites[p.Site(pc)].Code != nil
	if isGenerated {
		p.reader.Ran(pc)
	}
	// A compiler's threads run none of the program, and can have half of all samples.
	if t.Role() == model.Compiler && pc != 0 && !isGenerated {
		return
	}
	stack := f.walker.Sample(p, r, s)
	if slices.ContainsFunc(stack.Frames, func(at image.Frame) bool { return f.images.Sites[at.Site].Code != nil }) {
		p.samples++
		if stack.Cut == model.CutStackCopy {
			p.tooDeep++
		}
	}
	if f.Shortens {
		f.shorten(r, stack)
	}
}

func (f *Follower) shorten(r *perfdata.Record, stack walk.Stack) {
	chain := f.tracker.FinalChain(r, stack)
	if chain == nil || 8*len(chain) > len(f.sample.Stack) {
		return
	}
	e := perfdata.Encoder{Buf: f.shorter[:0], Order: r.Order, Event: r.Event}
	e.WalkedSample(r.Data, chain)
	f.shorter = e.Buf
	r.Data = append(r.Data[:0], e.Buf...)
}

// Reads reports whether a process has a reader that has not given up.
func (f *Follower) Reads(pid int32) bool {
	file := f.files[pid]
	return file == nil || !file.failed
}

// Finish ends the reading, and returns the paths of the files that it has written.
func (f *Follower) Finish() (paths []string) {
	for _, p := range f.living {
		f.end(p)
	}
	clear(f.living)
	for _, file := range f.files {
		if file.written {
			paths = append(paths, file.path)
		}
	}
	return paths
}

func (f *Follower) warn(d model.Diagnostic) {
	// A build can start hundreds of processes with one problem.
	if !slices.ContainsFunc(f.Warnings, func(old model.Diagnostic) bool { return old.Fix == d.Fix }) {
		f.Warnings = append(f.Warnings, d)
	}
}
