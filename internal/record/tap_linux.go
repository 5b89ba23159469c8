package record

import (
	"path"
	"sync"
	"sync/atomic"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/record/held"
	"github.com/jitscope/jitscope/internal/record/ledger"
	"github.com/jitscope/jitscope/internal/record/procfs"
	"github.com/jitscope/jitscope/internal/record/reading"
	"github.com/jitscope/jitscope/internal/record/sampler"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// A batch is what one round hands from the goroutine that has the rings to the one that has the files.
type batch struct {
	changes []held.Change
	// records are for the readers. Their data is in arena.
	records []perfdata.Record
	arena   []byte
	// cut is set if a window ends with this round.
	cut *cut
	// isUrgent is set if a sample has frames that are not on its stack.
	isUrgent bool
	// isOwed is set if its samples are still to be spooled.
	isOwed bool
}

var batches = sync.Pool{New: func() any { return new(batch) }}

func (b *batch) recycle() {
	*b = batch{changes: b.changes[:0], records: b.records[:0], arena: b.arena[:0]}
	batches.Put(b)
}

// A tap copies the records that readers need.
type tap struct {
	known runtimes.List // nil if no memory is read
	// read has the processes of runtimes with a reader.
	read map[int32]*runtimes.Runtime
	// unread has those of the other runtimes.
	unread map[int32]bool
	// urgent is the time of the latest sample whose frames have to be read at once.
	urgent atomic.Uint64
	next   *batch
	ledger *ledger.Ledger // nil unless there are windows, or waits to end at a pause
}

// add reports whether it has copied the record.
func (t *tap) add(r *perfdata.Record) (isKept bool) {
	if t.ledger != nil {
		t.ledger.Add(r)
	}
	if t.known == nil {
		return false
	}
	if r.Type == perfdata.RecordSample {
		runtime := t.read[sampler.PIDOf(r)]
		if runtime == nil {
			return false
		}
		if runtime.OffStack {
			t.urgent.Store(r.Time)
			t.next.isUrgent = true
		}
	}
	b, kept := t.next, *r
	if cap(b.arena)-len(b.arena) < len(r.Data) {
		// To grow it would copy the records before this one, which keep the old one alive.
		b.arena = make([]byte, 0, max(2*cap(b.arena), 4*len(r.Data)))
	}
	start := len(b.arena)
	b.arena = sampler.AppendRecord(b.arena, r)
	kept.Data = b.arena[start:]
	b.records = append(b.records, kept)
	t.follow(r)
	return true
}

func (t *tap) follow(r *perfdata.Record) {
	switch r.Type {
	case perfdata.RecordMmap2:
		m, _ := r.Mmap() // The kernel's records are whole.
		runtime := t.known.OfBinary(path.Base(locate.Undeleted(m.Path)))
		if runtime != nil && runtime.NewReader != nil {
			t.read[m.PID] = runtime
		}
		t.followGenerated(&m, runtime)
	case perfdata.RecordComm:
		if comm, _ := r.Comm(); comm.Exec {
			delete(t.unread, comm.PID)
		}
	case perfdata.RecordExit:
		if task, _ := r.Task(); task.TID == task.PID {
			delete(t.unread, task.PID)
		}
	case perfdata.RecordFork:
		task, _ := r.Task()
		if t.read[task.ParentPID] != nil {
			t.read[task.PID] = t.read[task.ParentPID]
		}
		if t.unread[task.ParentPID] {
			t.unread[task.PID] = true
		}
	}
}

// followGenerated takes in a process that generates code and has no known runtime, since it may list that code.
func (t *tap) followGenerated(m *perfdata.Mmap, mapped *runtimes.Runtime) {
	if mapped != nil && mapped.NewReader == nil {
		if t.unread == nil {
			t.unread = map[int32]bool{}
		}
		t.unread[m.PID] = true
	}
	isGenerated := m.Prot&perfdata.ProtExec != 0 && locate.BackingOf(m) == locate.ByMemory
	if isGenerated && t.read[m.PID] == nil && !t.unread[m.PID] {
		t.read[m.PID] = t.known.Finder()
	}
}

// isRoutine reports whether a change is only more memory for the code of a process that is being read.
func (t *tap) isRoutine(c *held.Change) bool {
	runtime := t.read[c.PID()]
	return runtime != nil && runtime.NewReader != nil && c.MapsMemory()
}

// take returns the round's batch, and starts the next.
func (t *tap) take() (full *batch) {
	full, t.next = t.next, batches.Get().(*batch)
	return full
}

// newFollower is called once the held files exist.
func (s *session) newFollower() *reading.Follower {
	machine := locate.Machine{OSRelease: s.describe().OSRelease}
	// The host adds the vdso, and the binaries that were let go.
	s.host = &locate.Host{Machine: func() locate.Machine { return machine }}
	return reading.New(reading.Options{
		Runtimes: s.Runtimes, Binaries: locate.Chain{s.files, s.host}, Folder: s.storage.keptFolder(),
		SetUp: s.setup != nil, HasCopies: s.Stacks != FramePointers, Open: openMemory, Windows: s.Every > 0,
		NoSource: s.NoSource, Shortens: s.detour != nil,
		Meanwhile: s.prompter.catchSamples,
		Mappings: func(pid int32) []perfdata.Mmap {
			mappings, _ := procfs.Mappings(pid, pid) // A process that has ended has none.
			return mappings
		},
		InnerTID: func(tid int32) int32 {
			status, _ := procfs.ReadStatus(tid) // It is 0 for a thread that has ended.
			return status.InnerTID
		},
	})
}
