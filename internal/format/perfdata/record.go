package perfdata

import (
	"bytes"
	"slices"

	"github.com/jitscope/jitscope/internal/format/binread"
)

const headerSize = 8

// Record types. Those from RecordAttr on are written by perf, not the kernel.
const (
	RecordMmap              = 1
	RecordLost              = 2
	RecordComm              = 3
	RecordExit              = 4
	RecordThrottle          = 5
	RecordFork              = 7
	RecordSample            = 9
	RecordMmap2             = 10
	RecordLostSamples       = 13
	RecordSwitch            = 14
	RecordKsymbol           = 17
	RecordCallchainDeferred = 22
	RecordAttr              = 64
	RecordTracingData       = 66
	RecordBuildID           = 67
	RecordFinishedRound     = 68
	RecordAuxtrace          = 71
	RecordEventUpdate       = 78
	RecordTimeConv          = 79
	RecordFeature           = 80
	RecordCompressed        = 81
	RecordCompressed2       = 83
)

// Values of Record.Mode.
const (
	ModeKernel = 1
	ModeUser   = 2
)

// Bits of Record.Misc, whose meaning depends on the type.
const (
	miscModeMask    = 7
	MiscMmapData    = 1 << 13
	MiscCommExec    = 1 << 13
	MiscForkExec    = 1 << 13
	MiscSwitchOut   = 1 << 13
	MiscMmapBuildID = 1 << 14
	MiscPreempted   = 1 << 14
	MiscExactIP     = 1 << 14
	miscFiltered    = 1 << 15
)

// Bits of Mmap.Prot and Mmap.Flags.
const (
	ProtExec   = 4
	MapShared  = 1
	MapPrivate = 2
)

// Record is one undecoded record. Data is valid until the visitor returns.
type Record struct {
	Type  uint32
	Misc  uint16
	Data  []byte // the whole record, header included
	Time  uint64 // 0 if it has none
	Event *Event // nil for perf's own types, and for an unknown id
	// Offset is the record's place in its part, or -1 if it was compressed.
	Offset int64
	Order  binread.Order
}

// Mode returns the privilege level at which the record was made.
func (r *Record) Mode() int { return int(r.Misc & miscModeMask) }

// Body returns a cursor after the record's header.
func (r *Record) Body() binread.Cursor { return binread.New(r.Data[headerSize:], r.Order) }

const trailerFields = SampleTID | SampleTime | SampleID | SampleStreamID | SampleCPU | SampleIdentifier

func (f *File) frame(r *Record, data []byte) {
	r.Type, r.Misc, r.Data, r.Order = f.Order.U32(data), f.Order.U16(data[4:]), data, f.Order
	r.Event, r.Time = nil, 0
	if r.Type >= RecordAttr || len(f.Events) == 0 {
		return
	}
	e := f.eventOf(r)
	r.Event = e
	if e == nil || e.SampleType&SampleTime == 0 {
		return
	}
	if r.Type == RecordSample {
		r.Time = r.word(headerSize + e.size(SampleIdentifier|SampleIP|SampleTID))
	} else if e.Flags&FlagSampleIDAll != 0 {
		r.Time = r.word(len(data) - e.size(trailerFields&^SampleTID))
	}
	if r.Time == 1<<64-1 {
		r.Time = 0
	}
}

func (r *Record) word(at int) uint64 {
	if at < headerSize || at+8 > len(r.Data) {
		return 0
	}
	return r.Order.U64(r.Data[at:])
}

func (f *File) eventOf(r *Record) *Event {
	first := f.Events[0]
	if len(f.Events) == 1 || first.SampleType&(SampleIdentifier|SampleID) == 0 {
		return first
	}
	var at int
	switch identifier := first.SampleType&SampleIdentifier != 0; {
	case r.Type == RecordSample && identifier:
		at = headerSize
	case r.Type == RecordSample:
		at = headerSize + first.size(SampleIP|SampleTID|SampleTime|SampleAddr)
	case first.Flags&FlagSampleIDAll == 0:
		return first
	case identifier:
		at = len(r.Data) - 8
	default:
		at = len(r.Data) - 8 - first.size(SampleCPU|SampleStreamID)
	}
	id := r.word(at)
	if e := f.byID[id]; e != nil || (id != 0 && r.Type == RecordSample) {
		return e
	}
	return first
}

// Origin returns the process and thread in the trailer of a record that is no sample.
func (r *Record) Origin() (pid, tid int32, ok bool) {
	e := r.Event
	if e == nil || e.Flags&FlagSampleIDAll == 0 || e.SampleType&SampleTID == 0 {
		return 0, 0, false
	}
	at := len(r.Data) - e.size(trailerFields)
	if at < headerSize {
		return 0, 0, false
	}
	return int32(r.Order.U32(r.Data[at:])), int32(r.Order.U32(r.Data[at+4:])), true
}

// Mmap is a new mapping, which replaces whatever it overlaps.
type Mmap struct {
	PID, TID           int32
	Addr, Size, Offset uint64
	Major, Minor       uint32
	Inode              uint64
	BuildID            []byte
	Prot, Flags        uint32
	Path               string
}

// End returns the address after the mapping.
func (m *Mmap) End() uint64 { return m.Addr + min(m.Size, ^m.Addr) }

// IsPrivate reports whether the mapping is known to be the process's own copy.
func (m *Mmap) IsPrivate() bool { return m.Flags&(MapShared|MapPrivate) == MapPrivate }

// Mmap decodes a RecordMmap or RecordMmap2.
func (r *Record) Mmap() (Mmap, error) {
	c := r.Body()
	m := Mmap{PID: int32(c.U32()), TID: int32(c.U32()), Addr: c.U64(), Size: c.U64(), Offset: c.U64()}
	switch {
	case r.Type == RecordMmap:
		if r.Misc&MiscMmapData == 0 {
			m.Prot = ProtExec
		}
	case r.Misc&MiscMmapBuildID != 0:
		if b := c.Bytes(24); b != nil {
			m.BuildID = slices.Clone(b[4 : 4+min(b[0], 20)])
		}
		m.Prot, m.Flags = c.U32(), c.U32()
	default:
		m.Major, m.Minor, m.Inode = c.U32(), c.U32(), c.U64()
		c.U64()
		m.Prot, m.Flags = c.U32(), c.U32()
	}
	if r.Type == RecordMmap2 && m.Prot == 0 && r.Misc&MiscMmapData == 0 {
		m.Prot = ProtExec // perf leaves it out of the mappings that it makes up
	}
	m.Path = rest(&c)
	return m, c.Err()
}

func rest(c *binread.Cursor) string {
	text, _, _ := bytes.Cut(c.Bytes(uint64(c.Len())), []byte{0})
	return string(text)
}

// Comm is a thread's new name.
type Comm struct {
	PID, TID int32
	Name     string
	Exec     bool
}

// Comm decodes a RecordComm.
func (r *Record) Comm() (Comm, error) {
	c := r.Body()
	m := Comm{int32(c.U32()), int32(c.U32()), rest(&c), r.Misc&MiscCommExec != 0}
	return m, c.Err()
}

// Task is the start or end of a thread.
type Task struct{ PID, ParentPID, TID, ParentTID int32 }

// Task decodes a RecordFork or RecordExit.
func (r *Record) Task() (Task, error) {
	c := r.Body()
	t := Task{int32(c.U32()), int32(c.U32()), int32(c.U32()), int32(c.U32())}
	return t, c.Err()
}

// Lost returns the count in a RecordLost or RecordLostSamples. What a BPF filter dropped on purpose is no loss.
func (r *Record) Lost() uint64 {
	if r.Type == RecordLost {
		return r.word(headerSize + 8)
	}
	if r.Misc&miscFiltered != 0 {
		return 0
	}
	return r.word(headerSize)
}

// Ksymbol announces or withdraws kernel code that was generated at run time.
type Ksymbol struct {
	Addr    uint64
	Size    uint32
	Removed bool
	Name    string
}

// Ksymbol decodes a RecordKsymbol.
func (r *Record) Ksymbol() (Ksymbol, error) {
	c := r.Body()
	k := Ksymbol{Addr: c.U64(), Size: c.U32()}
	c.U16()
	k.Removed, k.Name = c.U16()&1 != 0, rest(&c)
	return k, c.Err()
}
