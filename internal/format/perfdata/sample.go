package perfdata

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"unsafe"

	"github.com/jitscope/jitscope/internal/format/binread"
)

// Callchain entries from ContextMin up are markers, not addresses.
const (
	ContextMin         = 1<<64 - 4095
	contextHypervisor  = 1<<64 - 32
	ContextKernel      = 1<<64 - 128
	ContextUser        = 1<<64 - 512
	ContextDeferred    = 1<<64 - 640
	contextGuest       = 1<<64 - 2048
	contextGuestKernel = 1<<64 - 2176
	contextGuestUser   = 1<<64 - 2560
)

// IsContext reports whether a callchain entry is a marker that the kernel writes.
func IsContext(entry uint64) bool {
	switch entry {
	case contextHypervisor, ContextKernel, ContextUser, ContextDeferred, contextGuest,
		contextGuestKernel, contextGuestUser:
		return true
	}
	return false
}

// Sample holds the fields of a RecordSample that a profile needs. Its slices
// are reused by the next decoding, or point into the record.
type Sample struct {
	IP        uint64
	PID, TID  int32 // -1 if not recorded
	Time      uint64
	CPU       uint32
	Period    uint64
	Counters  []Counter // of a group that its leader reads
	Callchain []uint64  // innermost first, with markers
	Raw       []byte
	Branches  []byte   // 24 bytes each: from, to, flags
	RegsABI   uint64   // 0 none, 1 32-bit, 2 64-bit
	Regs      []uint64 // one for each bit of Attr.RegsUser, lowest first
	Stack     []byte   // the valid bytes from the user stack pointer up
	// Walked is set if the callchain has the whole stack, exactly as it is to be shown.
	Walked bool
}

// Counter is how far the event with an id has counted.
type Counter struct{ ID, Value uint64 }

var errUnknownEvent = errors.New("a sample belongs to no known event")

// Sample decodes a RecordSample into s. With an error, s has the fields before the fault.
func (r *Record) Sample(s *Sample) error {
	*s = Sample{PID: -1, TID: -1, Counters: s.Counters[:0], Callchain: s.Callchain[:0], Regs: s.Regs[:0]}
	e := r.Event
	if e == nil {
		return errUnknownEvent
	}
	c, has := r.Body(), e.SampleType
	c.Bytes(uint64(e.size(SampleIdentifier)))
	if has&SampleIP != 0 {
		s.IP = c.U64()
	}
	if has&SampleTID != 0 {
		s.PID, s.TID = int32(c.U32()), int32(c.U32())
	}
	s.Time = r.Time
	c.Bytes(uint64(e.size(SampleTime | SampleAddr | SampleID | SampleStreamID)))
	if has&SampleCPU != 0 {
		s.CPU = c.U32()
		c.U32()
	}
	if has&SamplePeriod != 0 {
		s.Period = c.U64()
	} else if e.Flags&FlagFreq == 0 {
		s.Period = e.Period
	}
	if has&SampleRead != 0 {
		s.Counters = counters(s.Counters, &c, e.ReadFormat)
	}
	if has&SampleCallchain != 0 {
		s.Callchain = words(s.Callchain, c.Array(c.U64(), 8), r.Order)
	}
	if has&SampleRaw != 0 {
		s.Raw = c.Bytes(uint64(c.U32()))
	}
	if has&SampleBranchStack != 0 {
		s.Branches = branches(&c, e.BranchSampleType)
	}
	if has&SampleRegsUser != 0 {
		s.RegsABI = c.U64()
		if s.RegsABI != 0 {
			s.Regs = words(s.Regs, c.Array(uint64(bits.OnesCount64(e.RegsUser)), 8), r.Order)
		}
	}
	if has&SampleStackUser != 0 {
		s.readCopy(&c, has&^SampleIdentifier < SampleWeight, r.Order)
	}
	return c.Err()
}

// readCopy also takes what jitscope's recorder puts after the copy, if no field follows.
func (s *Sample) readCopy(c *binread.Cursor, isLast bool, o binread.Order) {
	size := c.U64()
	if size == 0 {
		s.Walked = isLast && isWalked(c.Bytes(uint64(c.Len())), o)
		return
	}
	stack := c.Bytes(size)
	s.Stack = stack[:min(c.U64(), uint64(len(stack)))]
	if isLast {
		s.takeBack(stack, c.Bytes(uint64(c.Len())), o)
	}
}

var hostOrder = binread.Order(binary.NativeEndian.Uint16([]byte{0, 1}) == 1)

func words(dst []uint64, b []byte, o binread.Order) []uint64 {
	n := len(b) / 8
	if cap(dst) < n {
		dst = make([]uint64, n, 2*n)
	}
	dst = dst[:n]
	// One copy is much faster than decoding each word, and callchains are most of a recording.
	copy(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(dst))), 8*n), b)
	if o != hostOrder {
		for i, word := range dst {
			dst[i] = bits.ReverseBytes64(word)
		}
	}
	return dst
}

// counters passes a sample's counts, and appends them if they are a group's with ids.
func counters(found []Counter, c *binread.Cursor, format uint64) []Counter {
	const times, id, group, lost = 1 | 2, 4, 8, 16
	count := uint64(1)
	if format&group != 0 {
		count = c.U64()
	}
	c.Array(uint64(bits.OnesCount64(format&times)), 8)
	size := 8 + 8*bits.OnesCount64(format&(id|lost))
	if format&(group|id) != group|id {
		c.Array(count, uint64(size))
		return found
	}
	for ; count > 0 && c.OK(); count-- {
		found = append(found, Counter{Value: c.U64(), ID: c.U64()})
		c.Bytes(uint64(size - 16))
	}
	return found
}

func branches(c *binread.Cursor, kind uint64) []byte {
	count := c.U64()
	if kind&branchHWIndex != 0 {
		c.U64()
	}
	entries := c.Array(count, 24)
	if kind&branchCounters != 0 {
		c.Array(count, 8)
	}
	return entries
}

// DeferredCallchain decodes a RecordCallchainDeferred, reusing chain's storage.
func (r *Record) DeferredCallchain(chain []uint64) (cookie uint64, _ []uint64, _ error) {
	c := r.Body()
	cookie = c.U64()
	chain = words(chain, c.Array(c.U64(), 8), r.Order)
	return cookie, chain, c.Err()
}

// DeferredCookie returns what ties the sample to the record with its user callchain, if that comes later.
func (s *Sample) DeferredCookie() (cookie uint64, deferred bool) {
	n := len(s.Callchain)
	if n < 2 || s.Callchain[n-2] != ContextDeferred {
		return 0, false
	}
	return s.Callchain[n-1], true
}
