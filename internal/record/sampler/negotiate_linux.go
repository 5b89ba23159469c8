package sampler

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"os"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/record/procfs"
	"github.com/jitscope/jitscope/internal/record/spool"
)

const (
	sampleFields = perfdata.SampleIdentifier | perfdata.SampleIP | perfdata.SampleTID | perfdata.SampleTime |
		perfdata.SamplePeriod | perfdata.SampleCallchain
	// Where those fields lie in a sample, and the time from the end of any other record.
	sampleID, sampleTID, samplePeriod, sampleChain, trailerTime = 8, 28, 40, 48, 16

	tracking    = perfdata.FlagMmap | perfdata.FlagMmap2 | perfdata.FlagComm | perfdata.FlagCommExec | perfdata.FlagTask
	flagKsymbol = 1 << 29
	flagBuildID = 1 << 34
	formatLost  = 1 << 4

	// Threads can block far more often than they are sampled.
	maxOffCPUCopy = 16 << 10
)

// Registers describes the user registers in a sample.
type Registers struct {
	Mask   uint64
	SP, PC int // their bits in Mask
}

// UserRegisters is zero on an architecture whose stacks are not unwound.
var UserRegisters = map[string]Registers{"amd64": {0xff0fff, 7, 8}, "arm64": {1<<33 - 1, 31, 32}}[runtime.GOARCH]

// granuleBit asks for the length of an SVE vector, which the sizes of some frames depend on.
var granuleBit = map[string]uint64{"arm64": 1 << 46}[runtime.GOARCH]

// stackOffset finds the size of a sample's stack copy, if it has one.
func stackOffset(event *perfdata.Event, sample []byte) (int, bool) {
	if event.SampleType&perfdata.SampleStackUser == 0 {
		return 0, false
	}
	at := sampleChain + 8 + 8*int(spool.Order.U64(sample[sampleChain:]))
	if spool.Order.U64(sample[at:]) != 0 {
		at += 8 * bits.OnesCount64(event.RegsUser)
	}
	return at + 8, at+24 <= len(sample)
}

func (s *Sampler) negotiate(c Config) (*perfdata.Event, error) {
	event, err := s.tryEvent(c, cmp.Or(c.Event, "cycles"))
	if err != nil && c.Event == "" {
		event, err = s.tryEvent(c, "cpu-clock")
	}
	switch {
	case event == nil:
		return nil, err
	case event.Type == perfdata.TypeHardware &&
		(errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EOPNOTSUPP) || errors.Is(err, unix.EINVAL)):
		return nil, fmt.Errorf("this machine cannot sample %s; "+
			"virtual machines mostly have only software events, such as cpu-clock", event.Name)
	case err != nil:
		return nil, explain(err)
	}
	s.UserOnly = event.Flags&perfdata.FlagExcludeKernel != 0
	if !s.UserOnly {
		return event, nil
	}
	if event.Name == "context-switches" || event.Name == "cpu-migrations" {
		return nil, &DeniedError{event.Name + " happen in the kernel, and only user code is sampled", KernelFix}
	}
	event.Name += ":u"
	return event, nil
}

// KernelFix is how a user gets to sample the kernel's code.
const KernelFix = "run jitscope with sudo, or run sudo sysctl kernel.perf_event_paranoid=1"

// tryEvent asks for everything, and then does without what the kernel is too old for or does not allow.
func (s *Sampler) tryEvent(c Config, name string) (*perfdata.Event, error) {
	e, err := ParseEvent(name)
	if err != nil {
		return nil, err
	}
	e.Period = uint64(c.Frequency)
	e.SampleType = sampleFields
	e.ReadFormat = formatLost
	e.ClockID = perfdata.ClockMonotonic
	e.MaxStack = uint16(min(procfs.Sysctl("perf_event_max_stack", 0), 1<<16-1))
	e.Flags |= tracking | flagKsymbol | flagBuildID | perfdata.FlagInherit | perfdata.FlagFreq |
		perfdata.FlagSampleIDAll |
		perfdata.FlagUseClockID | unix.PerfBitExcludeHv
	if e.Flags&perfdata.FlagExcludeKernel != 0 {
		excludeKernel(e)
	}
	if c.Copies && UserRegisters.Mask != 0 {
		e.SampleType |= perfdata.SampleRegsUser | perfdata.SampleStackUser
		e.RegsUser, e.StackUser = UserRegisters.Mask|granuleBit, minCopy
		if !c.Callchains {
			e.Flags |= perfdata.FlagExcludeCallchainUser
		}
	}
	for {
		err := s.probe(e.Attr)
		switch invalid := errors.Is(err, unix.EINVAL); {
		case invalid && e.RegsUser&granuleBit != 0: // without SVE
			e.RegsUser &^= granuleBit
		case invalid && e.ReadFormat != 0: // before Linux 6.0
			e.ReadFormat = 0
		case invalid && e.Flags&flagBuildID != 0: // 5.12
			e.Flags &^= flagBuildID
		case invalid && e.Flags&flagKsymbol != 0: // 5.1
			e.Flags &^= flagKsymbol
		case (errors.Is(err, unix.EACCES) || errors.Is(err, unix.EPERM)) && e.Flags&perfdata.FlagExcludeKernel == 0:
			excludeKernel(e)
		default:
			return e, err
		}
	}
}

// excludeKernel gives up all that could show a kernel address, since newer kernels refuse each of them.
func excludeKernel(e *perfdata.Event) {
	e.Flags = e.Flags&^flagKsymbol | perfdata.FlagExcludeKernel | unix.PerfBitExcludeCallchainKernel
}

// probe opens the event on one CPU of each type.
func (s *Sampler) probe(attr perfdata.Attr) error {
	attr.Flags |= perfdata.FlagDisabled
	for _, c := range slices.CompactFunc(slices.Clone(s.cpus), func(a, b cpu) bool {
		return a.coreType == b.coreType
	}) {
		fd, err := open(attr, 0, 0, c)
		if err != nil {
			return err
		}
		_ = unix.Close(fd)
	}
	return nil
}

// offCPUEvent takes a stack each time that a thread leaves a CPU, and notes when it comes back.
func offCPUEvent(main *perfdata.Event) *perfdata.Event {
	e := &perfdata.Event{Name: perfdata.OffCPUEvent, Attr: main.Attr}
	e.Type, e.Config, e.Period = perfdata.TypeSoftware, unix.PERF_COUNT_SW_CONTEXT_SWITCHES, 1
	e.Flags = e.Flags&^(tracking|flagKsymbol|flagBuildID|perfdata.FlagFreq) | unix.PerfBitContextSwitch
	e.StackUser = min(e.StackUser, maxOffCPUCopy)
	return e
}

func explain(err error) error {
	switch {
	case errors.Is(err, unix.EMFILE):
		return errors.New(
			"too many open files: sampling takes one for each thread and CPU; raise the limit with ulimit -n")
	case !errors.Is(err, unix.EACCES) && !errors.Is(err, unix.EPERM) && !errors.Is(err, unix.ENOSYS):
		return fmt.Errorf("the kernel refuses to sample: perf_event_open: %w", err)
	}
	self, _ := procfs.ReadStatus(int32(os.Getpid())) // without /proc, nothing is known
	s := standing{
		paranoid: procfs.Sysctl("perf_event_paranoid", 2), seccomp: self.Seccomp,
		privileged: self.Effective&(1<<unix.CAP_SYS_ADMIN) != 0 && !procfs.InUserNamespace(),
	}
	return s.denial(errors.Is(err, unix.EACCES), errors.Is(err, unix.ENOSYS))
}
