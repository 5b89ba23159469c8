package perfdata

import (
	"fmt"
	"math/bits"

	"github.com/jitscope/jitscope/internal/format/binread"
)

// Bits of Attr.SampleType.
const (
	SampleIP = 1 << iota
	SampleTID
	SampleTime
	SampleAddr
	SampleRead
	SampleCallchain
	SampleID
	SampleCPU
	SamplePeriod
	SampleStreamID
	SampleRaw
	SampleBranchStack
	SampleRegsUser
	SampleStackUser
	SampleWeight
	SampleDataSrc
	SampleIdentifier
)

// Bits of Attr.Flags.
const (
	FlagDisabled             = 1 << 0
	FlagInherit              = 1 << 1
	FlagExcludeUser          = 1 << 4
	FlagExcludeKernel        = 1 << 5
	FlagMmap                 = 1 << 8
	FlagComm                 = 1 << 9
	FlagFreq                 = 1 << 10
	FlagTask                 = 1 << 13
	FlagsPrecise             = 3 << 15
	FlagSampleIDAll          = 1 << 18
	FlagExcludeCallchainUser = 1 << 22
	FlagMmap2                = 1 << 23
	FlagCommExec             = 1 << 24
	FlagUseClockID           = 1 << 25
)

// Bits of Attr.BranchSampleType.
const (
	BranchCallStack = 1 << 11
	branchHWIndex   = 1 << 17
	branchCounters  = 1 << 19
)

// Values of Attr.Type.
const (
	TypeHardware = iota
	TypeSoftware
)

// ClockMonotonic is the Attr.ClockID of the clock that runtimes stamp dumps with.
const ClockMonotonic = 1

const (
	oldestAttrSize = 64
	attrSize       = 128
)

// Attr holds the fields of perf_event_attr that shape a recording.
type Attr struct {
	Type             uint32
	Config           uint64
	Period           uint64 // a frequency with FlagFreq
	SampleType       uint64
	ReadFormat       uint64
	Flags            uint64
	BranchSampleType uint64
	RegsUser         uint64
	StackUser        uint32
	ClockID          int32
	MaxStack         uint16
}

// Event is one sampled event.
type Event struct {
	Attr
	Index int // in File.Events
	Name  string
	IDs   []uint64
	Raw   []byte // the attr as recorded, in the file's byte order
}

func parseAttr(raw []byte, o binread.Order) Attr {
	var b [attrSize]byte
	copy(b[:], raw)
	flags := o.U64(b[40:])
	if o == binread.Big {
		flags = bits.Reverse64(flags) // C bit-fields fill from the other end
	}
	return Attr{
		Type: o.U32(b[0:]), Config: o.U64(b[8:]), Period: o.U64(b[16:]), SampleType: o.U64(b[24:]),
		ReadFormat: o.U64(b[32:]), Flags: flags, BranchSampleType: o.U64(b[72:]), RegsUser: o.U64(b[80:]),
		StackUser: o.U32(b[88:]), ClockID: int32(o.U32(b[92:])), MaxStack: o.U16(b[108:]),
	}
}

// Monotonic reports whether the event's times are on CLOCK_MONOTONIC.
func (a *Attr) Monotonic() bool {
	return a.Flags&FlagUseClockID != 0 && a.ClockID == ClockMonotonic && a.SampleType&SampleTime != 0
}

// CountsTime reports whether the event's period is in nanoseconds.
func (a *Attr) CountsTime() bool { return a.Type == TypeSoftware && a.Config <= 1 }

// size returns the bytes taken by those of the given 8-byte fields that are present.
func (a *Attr) size(fields uint64) int { return 8 * bits.OnesCount64(a.SampleType&fields) }

// OffCPUEvent is the name under which jitscope records a stack for each context
// switch. With the switch records, these give the time that threads were blocked.
const OffCPUEvent = "off-cpu"

// PerfOffCPUEvent is the event of perf record --off-cpu, whose periods are blocked nanoseconds.
// Its sums for the whole run have times from PerfOffCPUTime on, so that they sort last.
const (
	PerfOffCPUEvent = "offcpu-time"
	PerfOffCPUTime  = 1<<64 - 1<<32
)

// GenericEvents holds perf's names for the events that every kernel knows, by Type and Config.
var GenericEvents = [...][]string{
	TypeHardware: {
		"cycles", "instructions", "cache-references", "cache-misses", "branches", "branch-misses",
		"bus-cycles", "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles",
	},
	TypeSoftware: {
		"cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations", "minor-faults",
		"major-faults", "alignment-faults", "emulation-faults", "dummy", "bpf-output", "cgroup-switches",
	},
}

func (a *Attr) genericName() string {
	config := uint32(a.Config) // the upper half names a hybrid CPU's core type
	if a.Type < uint32(len(GenericEvents)) && config < uint32(len(GenericEvents[a.Type])) {
		return GenericEvents[a.Type][config]
	}
	return fmt.Sprintf("type-%d/config-%#x", a.Type, a.Config)
}
