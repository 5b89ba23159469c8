package perfdata

import (
	"encoding/binary"
	"math/bits"

	"github.com/jitscope/jitscope/internal/format/binread"
)

// Encoder appends records to Buf, laid out for one event.
type Encoder struct {
	Buf   []byte
	Order binread.Order
	Event *Event
}

// U16 appends two bytes.
func (e *Encoder) U16(v uint16) {
	if e.Order == binread.Big {
		v = bits.ReverseBytes16(v)
	}
	e.Buf = binary.LittleEndian.AppendUint16(e.Buf, v)
}

// U32 appends four bytes for each value.
func (e *Encoder) U32(values ...uint32) {
	for _, v := range values {
		if e.Order == binread.Big {
			v = bits.ReverseBytes32(v)
		}
		e.Buf = binary.LittleEndian.AppendUint32(e.Buf, v)
	}
}

// U64 appends eight bytes for each value.
func (e *Encoder) U64(values ...uint64) {
	for _, v := range values {
		if e.Order == binread.Big {
			v = bits.ReverseBytes64(v)
		}
		e.Buf = binary.LittleEndian.AppendUint64(e.Buf, v)
	}
}

// Text appends s and enough NULs, at least one, to fill a multiple of eight bytes.
func (e *Encoder) Text(s string) {
	e.Buf = append(append(e.Buf, s...), make([]byte, 8-len(s)%8)...)
}

// Begin starts a record, and returns the place to pass to End.
func (e *Encoder) Begin(kind uint32, misc uint16) int {
	start := len(e.Buf)
	e.U32(kind)
	e.U16(misc)
	e.U16(0)
	return start
}

// End sets the size of the record begun at start, which must fit in 16 bits.
func (e *Encoder) End(start int) {
	header := Encoder{Buf: e.Buf[:start+6], Order: e.Order}
	header.U16(uint16(len(e.Buf) - start))
}

func (e *Encoder) field(bit, value uint64) {
	if e.Event.SampleType&bit != 0 {
		e.U64(value)
	}
}

func (e *Encoder) thread(pid, tid int32) {
	if e.Event.SampleType&SampleTID != 0 {
		e.U32(uint32(pid), uint32(tid))
	}
}

func (e *Encoder) id() uint64 {
	if len(e.Event.IDs) == 0 {
		return 0
	}
	return e.Event.IDs[0]
}

// EndWithTrailer ends a kernel record other than a sample.
func (e *Encoder) EndWithTrailer(start int, pid, tid int32, time uint64) {
	if e.Event.Flags&FlagSampleIDAll != 0 {
		e.thread(pid, tid)
		e.field(SampleTime, time)
		e.field(SampleID, e.id())
		e.field(SampleStreamID, e.id())
		e.field(SampleCPU, 0)
		e.field(SampleIdentifier, e.id())
	}
	e.End(start)
}

// Mmap appends a RecordMmap2. A PID of -1 makes it the kernel's.
func (e *Encoder) Mmap(time uint64, m Mmap) {
	misc := uint16(ModeUser)
	if m.PID == -1 {
		misc = ModeKernel
	}
	if m.Prot&ProtExec == 0 {
		misc |= MiscMmapData
	}
	if len(m.BuildID) > 0 {
		misc |= MiscMmapBuildID
	}
	start := e.Begin(RecordMmap2, misc)
	e.U32(uint32(m.PID), uint32(m.TID))
	e.U64(m.Addr, m.Size, m.Offset)
	if len(m.BuildID) > 0 {
		var id [24]byte
		id[0] = byte(copy(id[4:], m.BuildID))
		e.Buf = append(e.Buf, id[:]...)
	} else {
		e.U32(m.Major, m.Minor)
		e.U64(m.Inode, 0)
	}
	e.U32(m.Prot, m.Flags)
	e.Text(m.Path)
	e.EndWithTrailer(start, m.PID, m.TID, time)
}

// Comm appends a RecordComm.
func (e *Encoder) Comm(time uint64, c Comm) {
	var misc uint16
	if c.Exec {
		misc = MiscCommExec
	}
	start := e.Begin(RecordComm, misc)
	e.U32(uint32(c.PID), uint32(c.TID))
	e.Text(c.Name)
	e.EndWithTrailer(start, c.PID, c.TID, time)
}

// Task appends a RecordFork or RecordExit.
func (e *Encoder) Task(kind uint32, time uint64, t Task) {
	start := e.Begin(kind, 0)
	e.U32(uint32(t.PID), uint32(t.ParentPID), uint32(t.TID), uint32(t.ParentTID))
	e.U64(time)
	e.EndWithTrailer(start, t.PID, t.TID, time)
}

// Descent appends the RecordFork of a process that began before the recording.
func (e *Encoder) Descent(pid, parent int32) {
	start := e.Begin(RecordFork, MiscForkExec)
	e.U32(uint32(pid), uint32(parent), uint32(pid), uint32(parent))
	e.U64(0)
	e.EndWithTrailer(start, pid, pid, 0)
}

// Lost appends a RecordLost.
func (e *Encoder) Lost(time, count uint64) {
	start := e.Begin(RecordLost, 0)
	e.U64(e.id(), count)
	e.EndWithTrailer(start, 0, 0, time)
}

// LostSamples appends a RecordLostSamples.
func (e *Encoder) LostSamples(time, count uint64) {
	start := e.Begin(RecordLostSamples, 0)
	e.U64(count)
	e.EndWithTrailer(start, 0, 0, time)
}

// FinishedRound appends a RecordFinishedRound.
func (e *Encoder) FinishedRound() { e.End(e.Begin(RecordFinishedRound, 0)) }

// Sample appends a RecordSample. The event must ask for no field that s lacks.
func (e *Encoder) Sample(mode uint16, s *Sample) {
	has := e.Event.SampleType
	start := e.Begin(RecordSample, mode)
	e.field(SampleIdentifier, e.id())
	e.field(SampleIP, s.IP)
	e.thread(s.PID, s.TID)
	e.field(SampleTime, s.Time)
	e.field(SampleAddr, 0)
	e.field(SampleID, e.id())
	e.field(SampleStreamID, e.id())
	if has&SampleCPU != 0 {
		e.U32(s.CPU, 0)
	}
	e.field(SamplePeriod, s.Period)
	if has&SampleCallchain != 0 {
		e.U64(uint64(len(s.Callchain)))
		e.U64(s.Callchain...)
	}
	if has&SampleRaw != 0 {
		padding := -(len(s.Raw) + 4) & 7
		e.U32(uint32(len(s.Raw) + padding))
		e.Buf = append(append(e.Buf, s.Raw...), make([]byte, padding)...)
	}
	if has&SampleBranchStack != 0 {
		e.U64(uint64(len(s.Branches) / 24))
		e.Buf = append(e.Buf, s.Branches...)
	}
	if has&SampleRegsUser != 0 {
		e.U64(s.RegsABI)
		e.U64(s.Regs...)
	}
	if has&SampleStackUser != 0 {
		padding := -len(s.Stack) & 7
		e.U64(uint64(len(s.Stack) + padding))
		if len(s.Stack) > 0 {
			e.Buf = append(append(e.Buf, s.Stack...), make([]byte, padding)...)
			e.U64(uint64(len(s.Stack)))
		}
	}
	e.End(start)
}

// Attr appends an event's perf_event_attr: Raw if it has one, else its fields.
func (e *Encoder) Attr(event *Event) {
	if event.Raw != nil {
		e.Buf = append(e.Buf, event.Raw...)
		return
	}
	flags := event.Flags
	if e.Order == binread.Big {
		flags = bits.Reverse64(flags)
	}
	e.U32(event.Type, attrSize)
	e.U64(event.Config, event.Period, event.SampleType, event.ReadFormat, flags, 0, 0, 0,
		event.BranchSampleType, event.RegsUser)
	e.U32(event.StackUser, uint32(event.ClockID), 0, 0, 0)
	e.U16(event.MaxStack)
	e.Buf = append(e.Buf, make([]byte, attrSize-110)...)
}
