package sampler

import (
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/record/spool"
)

// followPaused leaves the sampled events off. One that counts nothing tells of processes and their code meanwhile.
func (s *Sampler) followPaused(tid int32, flags uint64) error {
	const reports = tracking | flagKsymbol | flagBuildID
	tracker := s.Events[0].Attr
	tracker.Type, tracker.Config, tracker.Period = perfdata.TypeSoftware, unix.PERF_COUNT_SW_DUMMY, 1
	tracker.Flags = tracker.Flags&^perfdata.FlagFreq | flags
	if err := s.openOnEachCPU(s.Events[0], tracker, tid); err != nil {
		return err
	}
	for _, event := range s.Events {
		attr, first := event.Attr, len(s.fds)
		attr.Flags = attr.Flags&^reports | perfdata.FlagDisabled
		err := s.openOnEachCPU(event, attr, tid)
		s.gated = append(s.gated, s.fds[first:]...)
		if err != nil {
			return err
		}
	}
	return nil
}

// Sample starts or stops the sampling of a Sampler that began Paused.
func (s *Sampler) Sample(on bool) {
	request := uint(unix.PERF_EVENT_IOC_DISABLE)
	if on {
		request = unix.PERF_EVENT_IOC_ENABLE
	}
	for _, fd := range s.gated {
		_ = unix.IoctlSetInt(fd, request, 0) // It cannot fail on an event.
	}
}

// HoldBack has the next Drain leave the records from a past time on in the rings.
func (s *Sampler) HoldBack(from uint64) {
	for _, r := range s.rings {
		r.stop, r.stops = r.firstFrom(from), true
	}
}

// firstFrom returns the position of the first record that is not older than a time, or that of the ring's head.
func (r *ring) firstFrom(time uint64) uint64 {
	// Records are aligned, so no word wraps.
	word := func(at uint64) []byte { return r.data[at&uint64(len(r.data)-1):] }
	head, at := atomic.LoadUint64(&r.control.Data_head), r.control.Data_tail
	for at < head {
		size := uint64(spool.Order.U16(word(at)[6:]))
		if size == 0 {
			return head
		}
		timeAt := at + size - trailerTime
		if spool.Order.U32(word(at)) == perfdata.RecordSample {
			timeAt = at + sampleTID + 4
		}
		if spool.Order.U64(word(timeAt)) >= time {
			break
		}
		at += size
	}
	return at
}
