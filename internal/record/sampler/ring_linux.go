package sampler

import (
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/record/spool"
)

const (
	minRingSize = 64 << 10
	maxRingSize = 32 << 20
	// allRings bounds the memory on a machine with many CPUs.
	allRings          = 512 << 20
	allLeisurelyRings = 32 << 20
	// A ring should last through a pause of the recorder of idealPause.
	// Stack copies shrink to make it last for shortestPause.
	idealPause    = 100 * time.Millisecond
	shortestPause = 30 * time.Millisecond

	// A stack copy takes its full size in a ring, however little of it is used.
	maxCopy = 65528
	minCopy = 8 << 10
	// chainRoom is a generous size for a sample without a stack copy.
	chainRoom = 2 << 10
)

func idealRingSize(c Config, cpus int) int {
	perSample := chainRoom
	if c.Copies {
		perSample += maxCopy
	}
	wanted := float64(perSample) * float64(c.Frequency) * idealPause.Seconds()
	if c.OffCPU {
		wanted *= 2
	}
	most := allRings
	if c.Leisurely {
		wanted, most = 2.5*wanted, allLeisurelyRings
	}
	size := 512 << 10 // what every user may lock for each CPU
	for float64(size) < wanted && size < maxRingSize && 2*size*cpus <= most {
		size *= 2
	}
	return size
}

// watermark is how full a ring gets before it rings the bell.
func (c Config) watermark(size int) int {
	if c.Leisurely && size >= 2<<20 {
		return size / 2
	}
	return size / 4
}

func copySize(ringSize, frequency int) uint32 {
	fits := float64(ringSize) / (float64(frequency) * shortestPause.Seconds())
	return uint32(min(max(fits, minCopy), maxCopy)) &^ 7
}

// dummy is an event that counts nothing.
var dummy = perfdata.Attr{
	Type: perfdata.TypeSoftware, Config: unix.PERF_COUNT_SW_DUMMY, ClockID: perfdata.ClockMonotonic,
	Flags: perfdata.FlagDisabled | perfdata.FlagExcludeKernel | unix.PerfBitExcludeHv | perfdata.FlagUseClockID |
		unix.PerfBitWatermark,
}

// A ring is one CPU's buffer. An event that counts nothing owns it, so it outlives every sampled thread.
type ring struct {
	fd      int
	memory  []byte
	control *unix.PerfEventMmapPage
	data    []byte
	// If stops is set, the next drain ends at stop.
	stop  uint64
	stops bool
	// wasFull is set once a drain has found no room for another sample.
	wasFull bool
}

func newRing(c cpu, size, watermark int) (*ring, error) {
	fd, err := open(dummy, uint32(watermark), 0, c)
	if err != nil {
		return nil, err
	}
	page := os.Getpagesize()
	memory, err := unix.Mmap(fd, 0, page+size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	control := (*unix.PerfEventMmapPage)(unsafe.Pointer(&memory[0]))
	return &ring{fd: fd, memory: memory, control: control, data: memory[page:]}, nil
}

// drain visits the records that the ring holds now. One that wraps around is put together in scratch.
func (r *ring) drain(scratch []byte, visit func(record []byte)) {
	head, tail := atomic.LoadUint64(&r.control.Data_head), r.control.Data_tail
	r.wasFull = r.wasFull || head-tail+maxCopy+chainRoom > uint64(len(r.data))
	if r.stops {
		head, r.stops = r.stop, false
	}
	for tail < head {
		at := int(tail & uint64(len(r.data)-1))
		size := int(spool.Order.U16(r.data[at+6:])) // records are aligned, so a header never wraps
		if size == 0 {
			break
		}
		if at+size <= len(r.data) {
			visit(r.data[at : at+size])
		} else {
			copy(scratch[copy(scratch, r.data[at:]):size], r.data)
			visit(scratch[:size])
		}
		tail += uint64(size)
		atomic.StoreUint64(&r.control.Data_tail, tail)
	}
	atomic.StoreUint64(&r.control.Data_tail, head)
}

// newAlarm returns a ring that is never read. It wakes the recorder at each executable mapping of
// the calling thread's children, so that a file is opened before it can be deleted.
func newAlarm(c cpu) (*ring, error) {
	attr := dummy
	attr.Flags |= perfdata.FlagMmap | perfdata.FlagInherit | unix.PerfBitEnableOnExec
	fd, err := open(attr, 1, 0, c)
	if err != nil {
		return nil, err
	}
	// The kernel writes over what a read-only ring holds, so this one is never full.
	memory, err := unix.Mmap(fd, 0, 2*os.Getpagesize(), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return &ring{fd: fd, memory: memory}, nil
}

func (r *ring) close() {
	_ = unix.Munmap(r.memory)
	_ = unix.Close(r.fd)
}
