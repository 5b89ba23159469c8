package record

import (
	"fmt"
	"math/bits"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/record/held"
	"github.com/jitscope/jitscope/internal/record/procfs"
	"github.com/jitscope/jitscope/internal/record/sampler"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// An attachment is processes that ran before the recording, and that it leaves running.
type attachment struct {
	*session
	pids       []int32
	children   []child
	done, over chan struct{}
}

func newAttachment(s *session) (target, error) {
	a := &attachment{session: s, done: make(chan struct{}), over: make(chan struct{})}
	for _, pid := range s.PIDs {
		status, _ := procfs.ReadStatus(pid) // then it is not alive
		if !status.Alive() {
			return nil, fmt.Errorf("there is no process %d", pid)
		}
		if !slices.Contains(a.pids, status.PID) {
			a.pids = append(a.pids, status.PID)
		}
	}
	return a, nil
}

func (a *attachment) follow() error {
	a.files = held.New(a.Runtimes, nil, a.boot())
	for _, pid := range a.pids {
		if _, err := a.adopt(pid); err != nil {
			return &DeniedError{
				Cause: fmt.Sprintf("the mappings of process %d cannot be read: %v", pid, err),
				Fix:   "run jitscope as its user, or with sudo",
			}
		}
	}
	// Code that is announced only now has no name in earlier samples.
	asked := map[int32]bool{}
	for _, p := range a.files.Running() {
		asked[p.PID] = a.switchOn(p)
	}
	for _, pid := range a.pids {
		if err := a.sampler.Attach(pid); err != nil {
			return err
		}
	}
	a.followChildren()
	warned := map[*runtimes.Runtime]bool{}
	for _, p := range a.files.Running() {
		if asked[p.PID] || a.switchOn(p) {
			continue
		}
		if p.Runtime != nil && !p.Announces && a.needsSwitch(p.Runtime) && !warned[p.Runtime] {
			warned[p.Runtime] = true
			a.Warn(model.Diagnostic{
				Code: "runtime-not-set-up", Fix: "start it again under jitscope record, or " + p.Runtime.Switch,
				Message: fmt.Sprintf("process %d runs %s without its perf support, so its functions will have no "+
					"names", p.PID, p.Runtime.Name),
			})
		}
	}
	return nil
}

func (a *attachment) needsSwitch(r *runtimes.Runtime) bool {
	return !r.MostlyNative && (r.NewReader == nil || a.NoReadMemory) && (r.Asking == nil || a.NoRuntimeSetup)
}

// adopt holds a process's files, and returns its code.
func (a *attachment) adopt(pid int32) ([]perfdata.Mmap, error) {
	var mappings []perfdata.Mmap
	tids, err := procfs.Threads(pid)
	// A main thread that has ended has no mappings.
	for i := 0; err == nil && len(mappings) == 0 && i < len(tids); i++ {
		mappings, err = procfs.Mappings(pid, tids[i])
	}
	if err != nil {
		return nil, err
	}
	age, err := procfs.StartedAfterBoot(pid)
	return a.files.Adopt(pid, time.Now().Round(0).Add(age-time.Duration(now(unix.CLOCK_BOOTTIME))), mappings), err
}

// start describes the processes as they are now that the kernel reports each change.
func (a *attachment) start() error {
	pids := slices.Clone(a.pids)
	for _, c := range a.children {
		pids = append(pids, c.pid)
		a.synthesize(func(e *perfdata.Encoder) { e.Descent(c.pid, c.parent) })
	}
	for _, pid := range pids {
		mappings, _ := a.adopt(pid)    // if it has just ended, its samples stay unnamed
		tids, _ := procfs.Threads(pid) // likewise
		a.synthesize(func(e *perfdata.Encoder) {
			for _, tid := range tids {
				e.Comm(0, perfdata.Comm{PID: pid, TID: tid, Name: procfs.Name(tid)})
			}
			// A file's mapping takes the place of JIT code, so dumps come last.
			for _, dumps := range []bool{false, true} {
				for _, m := range mappings {
					if (locate.BackingOf(&m) == locate.ByDump) == dumps {
						e.Mmap(0, m)
					}
				}
			}
		})
		if len(a.sampler.Events) > 1 && !a.startsPaused() {
			for _, tid := range tids {
				a.synthesize(func(e *perfdata.Encoder) { sampleBlocked(e, a.sampler.Events[1], pid, tid) })
			}
		}
	}
	go a.watch()
	a.Notify("Recording. Press Ctrl-C to stop.")
	return nil
}

// sampleBlocked gives a thread that is blocked already the sample that it would
// have had when it blocked. The kernel tells only its pc and its stack pointer.
func sampleBlocked(e *perfdata.Encoder, event *perfdata.Event, pid, tid int32) {
	s := perfdata.Sample{PID: pid, TID: tid, Time: now(unix.CLOCK_MONOTONIC), Period: 1}
	sp, pc, blocked := procfs.Blocked(tid)
	if !blocked {
		return
	}
	s.IP, s.Callchain = pc, []uint64{perfdata.ContextUser, pc}
	if event.StackUser > 0 {
		regs := sampler.UserRegisters
		s.RegsABI, s.Regs = unix.PERF_SAMPLE_REGS_ABI_64, make([]uint64, bits.OnesCount64(event.RegsUser))
		s.Regs[regs.SP], s.Regs[regs.PC] = sp, pc
		if memory, err := os.Open(procfs.Path(tid, "mem")); err == nil {
			s.Stack = make([]byte, event.StackUser)
			n, _ := memory.ReadAt(s.Stack, int64(sp)) // the stack may end sooner
			s.Stack = s.Stack[:n]
			if n > 0 {
				s.Callchain = nil // perf would show the pc twice.
			}
			_ = memory.Close()
		}
	}
	e.Event = event
	e.Sample(perfdata.ModeUser, &s)
}

func (a *attachment) watch() {
	for slices.ContainsFunc(a.pids, func(pid int32) bool {
		status, _ := procfs.ReadStatus(pid) // then it is not alive
		return status.Alive()
	}) {
		select {
		case <-a.over:
			return
		case <-time.After(10 * round):
		}
	}
	close(a.done)
}

func (a *attachment) ended() <-chan struct{} { return a.done }

func (a *attachment) finish(os.Signal) int {
	close(a.over)
	return 0
}
