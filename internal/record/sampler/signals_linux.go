package sampler

import (
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/record/spool"
)

// A Glimpse says whose a sample is.
type Glimpse struct {
	PID, TID int32
	Time     uint64
	Blocked  bool
}

// A Lookout learns of each sample as it is taken, and leaves it in its ring. A ring's watermark is fixed, but
// signals can be turned on and off, so only recordings that need this pay for it. It belongs to one goroutine.
type Lookout struct {
	sampler   *Sampler
	thread    int
	signals   unix.Sigset_t
	seen      []uint64 // for each ring, how far
	signalled bool
}

// NewLookout keeps the calling goroutine on its thread for good.
func (s *Sampler) NewLookout() *Lookout {
	runtime.LockOSThread()
	l := &Lookout{sampler: s, thread: unix.Gettid(), seen: make([]uint64, len(s.rings))}
	l.signals.Val[0] = 1 << (unix.SIGIO - 1)
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &l.signals, nil) // The arguments are valid.
	// The recorder's other timers may be late, but this thread's must keep step with the samples.
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(time.Microsecond), 0, 0, 0)
	// A thread that asks for short turns gets them sooner on a busy machine. Kernels before 6.12 ignore this.
	if attr, err := unix.SchedGetAttr(0, 0); err == nil && attr.Policy == unix.SCHED_NORMAL {
		attr.Runtime = uint64(100 * time.Microsecond)
		_ = unix.SchedSetAttr(0, attr, 0)
	}
	l.Look(func(Glimpse) {})
	return l
}

// Signal says whether each sample is to end a Wait. It reports whether that is a change.
func (l *Lookout) Signal(on bool) bool {
	if on == l.signalled {
		return false
	}
	const ownerIsThread = 0
	owner, flags := [2]int32{ownerIsThread, int32(l.thread)}, 0
	if on {
		flags = unix.O_ASYNC
	}
	for _, fd := range l.sampler.fds {
		// Without signals, samples are only seen later.
		_, _, _ = unix.RawSyscall(unix.SYS_FCNTL, uintptr(fd), unix.F_SETOWN_EX, uintptr(unsafe.Pointer(&owner)))
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, flags)
	}
	l.signalled = on
	return true
}

// Wait returns after a sample, a Nudge or the timeout if that is not 0, or sooner.
// It does not tell Go's scheduler, whose work at
// each wake-up costs more than reading a stack. A collection interrupts it, as it would a busy goroutine.
func (l *Lookout) Wait(timeout time.Duration) {
	const setSize = 8
	var limit *unix.Timespec
	if timeout > 0 {
		limit = new(unix.NsecToTimespec(int64(timeout)))
	}
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGTIMEDWAIT,
		uintptr(unsafe.Pointer(&l.signals)), 0, uintptr(unsafe.Pointer(limit)), setSize, 0, 0)
}

// Watch says whether the Lookout is the one to notice a ring that fills up. While samples send signals,
// each would wake the bell's thread too.
func (l *Lookout) Watch(on bool) { l.sampler.bell.rings.connect(!on || !l.signalled) }

// Nudge ends the current Wait, or else the next. Any goroutine may call it.
func (l *Lookout) Nudge() { _ = unix.Tgkill(unix.Getpid(), l.thread, unix.SIGIO) }

// Look shows the samples that have come since the last call, whether they have been drained or not.
// It reports whether a ring is filling up.
func (l *Lookout) Look(visit func(Glimpse)) (isFilling bool) {
	for i, r := range l.sampler.rings {
		head, at := atomic.LoadUint64(&r.control.Data_head), l.seen[i]
		l.seen[i] = head
		isFilling = isFilling || head > atomic.LoadUint64(&r.control.Data_tail)+uint64(len(r.data)/4)
		// Records are aligned, so no field wraps around.
		field := func(offset uint64) []byte { return r.data[(at+offset)&uint64(len(r.data)-1):] }
		if head-at > uint64(len(r.data)/2) {
			continue // The kernel may be writing over these.
		}
		for size := uint64(1); at < head && size > 0; at += size {
			size = uint64(spool.Order.U16(field(6)))
			if spool.Order.U32(field(0)) != perfdata.RecordSample {
				continue
			}
			event := l.sampler.byID[spool.Order.U64(field(sampleID))]
			visit(Glimpse{
				PID: int32(spool.Order.U32(field(sampleTID - 4))), TID: int32(spool.Order.U32(field(sampleTID))),
				Time: spool.Order.U64(field(sampleTID + 4)), Blocked: event != l.sampler.Events[0],
			})
		}
	}
	return isFilling
}
