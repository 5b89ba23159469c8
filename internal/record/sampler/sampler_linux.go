// Package sampler gets records from the kernel, through perf_event_open.
package sampler

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/record/procfs"
	"github.com/jitscope/jitscope/internal/record/spool"
)

// Config says what to sample.
type Config struct {
	Event     string // empty for cycles where they exist, and else cpu-clock
	Frequency int
	// Callchains has the kernel follow frame pointers in user code, and Copies has it copy the stack.
	Callchains, Copies bool
	OffCPU             bool
	// Paused leaves sampling off until Sample is called.
	Paused bool
	// Leisurely asks for rings that hold a tenth of a second before they ring the bell.
	Leisurely bool
	// IsChained, if not nil, tells the threads whose callchains need only a short copy beside them.
	IsChained func(threadName string) bool
}

// Sampler has one ring for each CPU, which all its events write to.
type Sampler struct {
	// Events are the sampled event and then, if it is recorded, the off-CPU event.
	Events []*perfdata.Event
	// UserOnly is set if the kernel's own code may not be sampled.
	UserOnly bool

	cpus     []cpu
	rings    []*ring
	alarms   []*ring
	bell     *bell
	fds      []int
	counters []int // those of fds that are of the sampled event
	trimmer  *trimmer
	paused   bool
	gated    []int // those of fds that Sample switches
	own      int32 // this process, whose events Sample switches on too
	byID     map[uint64]*perfdata.Event
	scratch  []byte
	record   perfdata.Record
	// sources holds the one event whose samples are kept for a thread on a CPU. It is nil unless threads can have two.
	sources map[source]uint64
	lost    uint64
	// samples and periods add up the sampled event's.
	samples, periods uint64
}

type source struct {
	tid   int32
	cpu   int
	event *perfdata.Event
}

// New settles what the kernel allows, and maps the rings. They belong to the
// calling thread, which must be locked and must outlive the Sampler.
func New(c Config) (*Sampler, error) {
	s := &Sampler{cpus: usableCPUs(), byID: map[uint64]*perfdata.Event{}, scratch: make([]byte, 1<<16)}
	s.paused, s.own = c.Paused, int32(os.Getpid())
	s.trimmer = newTrimmer(c.IsChained)
	event, err := s.negotiate(c)
	if err != nil {
		return nil, err
	}
	size, err := s.mapRings(c)
	if err != nil {
		return nil, err
	}
	s.bell, err = newBell()
	if err != nil {
		s.Close()
		return nil, explain(err)
	}
	for _, r := range s.rings {
		s.bell.rings.add(r)
	}
	s.bell.rings.connect(true)
	if event.SampleType&perfdata.SampleStackUser != 0 {
		event.StackUser = copySize(size, c.Frequency)
	}
	s.Events = []*perfdata.Event{event}
	if c.OffCPU && !s.UserOnly {
		s.Events = append(s.Events, offCPUEvent(event))
	}
	return s, nil
}

// CPUs returns the number of CPUs.
func (s *Sampler) CPUs() int { return len(s.cpus) }

func open(attr perfdata.Attr, watermark uint32, tid int32, c cpu) (int, error) {
	raw := unix.PerfEventAttr{
		Type: attr.Type, Config: attr.Config, Sample: attr.Period, Sample_type: attr.SampleType,
		Read_format: attr.ReadFormat,
		Bits:        attr.Flags, Wakeup: watermark, Sample_regs_user: attr.RegsUser, Sample_stack_user: attr.StackUser,
		Clockid: attr.ClockID, Sample_max_stack: attr.MaxStack,
	}
	raw.Size = uint32(unsafe.Sizeof(raw))
	if attr.Type == perfdata.TypeHardware {
		raw.Config |= c.coreType << 32
	}
	return unix.PerfEventOpen(&raw, int(tid), c.number, -1, unix.PERF_FLAG_FD_CLOEXEC)
}

// FollowChildren samples the programs that the calling thread starts from now on,
// from their first instruction. The thread's own events stay off: only an exec turns them on.
func (s *Sampler) FollowChildren() error {
	if err := s.follow(0, perfdata.FlagDisabled|unix.PerfBitEnableOnExec); err != nil {
		return explain(err)
	}
	for _, c := range s.cpus {
		// Without an alarm, files are only opened a little later.
		if alarm, err := newAlarm(c); err == nil {
			s.alarms = append(s.alarms, alarm)
			s.bell.alarms.add(alarm)
		}
	}
	return nil
}

// Attach samples all threads of a running process, and those that they start.
func (s *Sampler) Attach(pid int32) error {
	// A thread that starts meanwhile may or may not have inherited the events.
	// It gets its own, and Drain drops the doubles.
	s.sources = map[source]uint64{}
	seen, attached := map[int32]bool{}, false
	const maxPasses = 8
	for pass, before := 0, -1; pass < maxPasses && len(seen) != before; pass++ {
		before = len(seen)
		tids, _ := procfs.Threads(pid) // none if it has ended
		for _, tid := range tids {
			if seen[tid] {
				continue
			}
			seen[tid] = true
			switch err := s.follow(tid, 0); {
			case err == nil:
				attached = true
			case errors.Is(err, unix.EACCES), errors.Is(err, unix.EPERM):
				return &DeniedError{
					fmt.Sprintf("process %d belongs to another user, or has more privileges", pid),
					"run jitscope as that user, or with sudo",
				}
			case !errors.Is(err, unix.ESRCH):
				return explain(err)
			}
		}
	}
	if !attached {
		return fmt.Errorf("process %d has ended", pid)
	}
	return nil
}

func (s *Sampler) follow(tid int32, flags uint64) error {
	if s.paused {
		return s.followPaused(tid, flags)
	}
	for _, event := range s.Events {
		attr := event.Attr
		attr.Flags |= flags
		if err := s.openOnEachCPU(event, attr, tid); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sampler) openOnEachCPU(event *perfdata.Event, attr perfdata.Attr, tid int32) error {
	for i, c := range s.cpus {
		fd, err := open(attr, 0, tid, c)
		if err != nil {
			return err
		}
		s.fds = append(s.fds, fd)
		if event == s.Events[0] {
			s.counters = append(s.counters, fd)
		}
		var id uint64
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.PERF_EVENT_IOC_ID,
			uintptr(unsafe.Pointer(&id))); errno != 0 {
			return errno
		}
		event.IDs = append(event.IDs, id)
		s.byID[id] = event
		if err := unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_SET_OUTPUT, s.rings[i].fd); err != nil {
			return err
		}
	}
	return nil
}

// Drain empties each ring, and shows each record to visit. They are not in time order.
func (s *Sampler) Drain(visit func(*perfdata.Record)) {
	for cpu, ring := range s.rings {
		ring.drain(s.scratch, func(data []byte) {
			if spool.Order.U32(data) != perfdata.RecordSample {
				s.record = Frame(s.Events[0], data)
				visit(&s.record)
				s.note(&s.record)
				return
			}
			data = s.trimmer.trim(s.Events[0], data)
			if event := s.countSample(cpu, data); event != nil {
				s.record = Frame(event, data)
				visit(&s.record)
			}
		})
	}
}

func (s *Sampler) note(r *perfdata.Record) {
	if r.Type == perfdata.RecordLost {
		s.lost += r.Lost()
	}
	if r.Type == perfdata.RecordComm {
		comm, _ := r.Comm() // The kernel's records are whole.
		delete(s.trimmer.stacks, comm.TID)
	}
	if r.Type != perfdata.RecordExit {
		return
	}
	task, _ := r.Task() // the kernel's records are whole
	delete(s.trimmer.stacks, task.TID)
	for cpu := range s.rings {
		for _, event := range s.Events {
			delete(s.sources, source{task.TID, cpu, event})
		}
	}
}

// countSample returns the sample's event, or nil for a double.
func (s *Sampler) countSample(cpu int, data []byte) *perfdata.Event {
	if s.paused && int32(spool.Order.U32(data[sampleTID-4:])) == s.own {
		return nil
	}
	id := spool.Order.U64(data[sampleID:])
	event := cmp.Or(s.byID[id], s.Events[0])
	if s.sources != nil {
		key := source{int32(spool.Order.U32(data[sampleTID:])), cpu, event}
		if first, seen := s.sources[key]; !seen {
			s.sources[key] = id
		} else if first != id {
			return nil
		}
	}
	if event == s.Events[0] {
		s.samples++
		s.periods += spool.Order.U64(data[samplePeriod:])
	}
	return event
}

// Stop turns the events off. The rings keep what they hold.
func (s *Sampler) Stop() {
	for _, fd := range s.fds {
		_ = unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_DISABLE, 0) // it cannot fail on an event
	}
}

// Unreported writes of the losses that the kernel has written no record about. For a full ring it does so
// only when the next record fits, and for a timer's missed periods never.
func (s *Sampler) Unreported(e *perfdata.Encoder, time uint64) {
	var total uint64
	for _, fd := range s.fds {
		var countAndLost [16]byte
		if n, _ := unix.Read(fd, countAndLost[:]); n == len(countAndLost) {
			total += spool.Order.U64(countAndLost[8:])
		}
	}
	switch {
	case total <= s.lost:
	case slices.ContainsFunc(s.rings, func(r *ring) bool { return r.wasFull }):
		e.Lost(time, total-s.lost)
	default:
		e.LostSamples(time, total)
	}
}

// Coverage compares the samples with what the kernel counted.
type Coverage struct {
	Samples uint64
	// Sampled and Counted are in the event's own unit.
	Sampled, Counted uint64
	Lost             bool
}

// Coverage is complete after Stop and the last Drain.
func (s *Sampler) Coverage() Coverage {
	c := Coverage{Samples: s.samples, Sampled: s.periods, Lost: s.lost > 0}
	for _, fd := range s.counters {
		var countAndLost [16]byte
		if n, _ := unix.Read(fd, countAndLost[:]); n >= 8 {
			c.Counted += spool.Order.U64(countAndLost[:])
			c.Lost = c.Lost || spool.Order.U64(countAndLost[8:]) > 0
		}
	}
	return c
}

// Close releases the events and the rings.
func (s *Sampler) Close() {
	for _, fd := range s.fds {
		_ = unix.Close(fd)
	}
	for _, r := range slices.Concat(s.rings, s.alarms) {
		r.close()
	}
	if s.bell != nil {
		s.bell.close()
	}
	s.fds, s.counters, s.rings, s.alarms, s.bell = nil, nil, nil, nil, nil
}

// mapRings makes the largest rings, up to a useful size, that the limit on locked memory allows.
func (s *Sampler) mapRings(c Config) (size int, err error) {
	for size = idealRingSize(c, len(s.cpus)); size >= max(minRingSize, os.Getpagesize()); size /= 2 {
		for _, cpu := range s.cpus {
			var r *ring
			r, err = newRing(cpu, size, c.watermark(size))
			if err != nil {
				break
			}
			s.rings = append(s.rings, r)
		}
		if err == nil {
			return size, nil
		}
		s.Close()
		if !errors.Is(err, unix.EPERM) && !errors.Is(err, unix.ENOMEM) {
			return 0, explain(err)
		}
	}
	return 0, &DeniedError{
		"this user's other profilers hold all the locked memory that sample buffers may take",
		"stop them, or raise the limit with ulimit -l",
	}
}
