package record

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/record/held"
	"github.com/jitscope/jitscope/internal/record/ledger"
	"github.com/jitscope/jitscope/internal/record/procfs"
	"github.com/jitscope/jitscope/internal/record/reading"
	"github.com/jitscope/jitscope/internal/record/sampler"
	"github.com/jitscope/jitscope/internal/record/spool"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// A target is a command, or the processes that were attached to.
type target interface {
	// follow opens the events.
	follow() error
	// start is called once the spool takes records.
	start() error
	// ended is closed when there is nothing more to record.
	ended() <-chan struct{}
	// finish is called after sampling, with the signal that stopped it, if any. It returns the exit status.
	finish(os.Signal) int
	// explain warns of what was not sampled. It reports whether the kernel has barred a program.
	explain(sampler.Coverage) (barred bool)
}

type session struct {
	Options
	sampler *sampler.Sampler
	storage *storage
	spool   *spool.Writer
	files   *held.Files
	setup   *runtimes.Prepared // nil if there is none
	// rings guards the sampler, the spool, the tap and the pace while sampling lasts.
	rings    sync.Mutex
	tap      tap
	detour   *detour // may be nil
	pace     pace
	drained  atomic.Bool // the last round is over
	prompter prompter
	follower *reading.Follower
	host     *locate.Host
	// refusals has the processes that did not write their maps when they were last asked.
	refusals    map[int32]model.Diagnostic
	asked       time.Time
	switchedOn  []switched
	disks       *diskGuard
	corrections chan held.Correction
	timetable   timetable
	windows     *windows // nil for a recording in one piece
	// wall and clock are one instant, as a date and on the recording's clock.
	wall  time.Time
	clock uint64
}

// Run records until the command or the processes end, a signal comes or the duration is over.
func Run(o Options) (r *Recording, err error) {
	err = run(o, func(s *session, t target) { r = s.record(t) })
	return r, err
}

// run calls record once the target has started.
func run(o Options, record func(*session, target)) error {
	// The events are opened on this thread, and the command inherits them from it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	s := &session{
		Options: o, refusals: map[int32]model.Diagnostic{}, disks: newDiskGuard(),
		corrections: make(chan held.Correction, 1024),
		wall:        time.Now().Round(0), clock: now(unix.CLOCK_MONOTONIC),
	}
	s.prompter.session, s.detour = s, o.newDetour()
	s.tap = tap{read: map[int32]*runtimes.Runtime{}, next: new(batch)}
	if s.Every > 0 || s.startsPaused() && s.OffCPU {
		s.tap.ledger = new(ledger.Ledger)
	}
	if s.Duration > 0 {
		s.Duration += s.Delay
	}
	if !s.NoReadMemory {
		s.tap.known = s.Runtimes
	}
	if s.Warn == nil {
		s.Warn = func(model.Diagnostic) {}
	}
	if s.Notify == nil {
		s.Notify = func(string) {}
	}
	t, err := s.newTarget()
	if err != nil {
		return err
	}
	if err := s.openSampler(); err != nil {
		return err
	}
	defer s.sampler.Close()
	s.storage, err = newStorage(s.Output)
	if err != nil {
		return err
	}
	_ = s.disks.check(s.storage.file) // The first look only sets the reserve.
	if err := s.begin(t); err != nil {
		s.abandon()
		return err
	}
	s.startTimetable()
	record(s, t)
	return nil
}

func now(clock int32) uint64 {
	var t unix.Timespec
	_ = unix.ClockGettime(clock, &t) // every kernel has these clocks
	return uint64(t.Nano())
}

func (s *session) boot() time.Time { return s.wall.Add(-time.Duration(s.clock)) }

func (s *session) newTarget() (target, error) {
	if len(s.Command) > 0 {
		return newCommand(s)
	}
	return newAttachment(s)
}

func (s *session) openSampler() (err error) {
	c := sampler.Config{
		Event: s.Event, Frequency: cmp.Or(s.Frequency, DefaultFrequency), OffCPU: s.OffCPU, Paused: s.startsPaused(),
		Leisurely:  s.isLeisurely(),
		Callchains: s.Stacks != StackCopies, Copies: s.Stacks != FramePointers,
	}
	if c.Callchains {
		c.IsChained = s.Runtimes.IsChainedThread
	}
	if most := procfs.Sysctl("perf_event_max_sample_rate", c.Frequency); c.Frequency > most {
		s.Warn(model.Diagnostic{
			Code: "rate-limited", Message: fmt.Sprintf("sampling at %d Hz, the most that the kernel allows", most),
			Fix: fmt.Sprintf("run sudo sysctl kernel.perf_event_max_sample_rate=%d", c.Frequency),
		})
		c.Frequency = most
	}
	s.sampler, err = sampler.New(c)
	return err
}

func (s *session) begin(t target) (err error) {
	if err := t.follow(); err != nil {
		return err
	}
	s.spool, err = spool.New(s.spoolFile(), s.sampler.Events, s.plainRoom())
	if err != nil {
		return fmt.Errorf("cannot write the recording: %w", err)
	}
	if !s.sampler.UserOnly {
		s.synthesize(mapKernel)
	} else if s.OffCPU {
		s.Warn(model.Diagnostic{
			Code:    "no-off-cpu",
			Message: "off-CPU time is not recorded: threads block in the kernel, and only user code is sampled",
			Fix:     sampler.KernelFix,
		})
	} else if asked, _ := sampler.ParseEvent(s.Event); asked == nil || asked.Flags&perfdata.FlagExcludeKernel == 0 {
		s.Warn(model.Diagnostic{
			Code: "user-only", Message: "only user code is sampled, since this user may not profile the kernel",
			Fix: "to see the kernel too, " + sampler.KernelFix,
		})
	}
	return t.start()
}

// plainRoom spares a short run, whose recording is only converted, the time of compressing it.
func (s *session) plainRoom() int {
	var largestFile unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_FSIZE, &largestFile) // It cannot fail for this resource.
	if s.Output != "" || s.Every > 0 || largestFile.Cur != unix.RLIM_INFINITY {
		return 0
	}
	var disk unix.Statfs_t
	_ = unix.Fstatfs(int(s.storage.file.Fd()), &disk) // After a failure, nothing is free.
	return spareRoom(&disk)
}

// synthesize adds records that the kernel did not write.
func (s *session) synthesize(write func(*perfdata.Encoder)) {
	e := perfdata.Encoder{Order: spool.Order, Event: s.sampler.Events[0]}
	write(&e)
	for rest := e.Buf; len(rest) > 0; {
		r := sampler.Frame(e.Event, rest)
		if s.pass(&r) {
			s.spool.Add(r.Data)
		}
		rest = rest[len(r.Data):]
	}
}

func (s *session) abandon() {
	s.switchOff()
	if s.spool != nil {
		_ = s.spool.Finish(perfdata.Info{}, 0, 0, 0) // only to end its goroutine
	}
	if s.files != nil {
		s.files.Remove(allFiles)
		_ = s.files.Close()
	}
	s.storage.discard()
}

// sample returns once there is a reason to stop, and the spool has every record.
// Either goroutine can report on failed, unless it is nil, that the recording cannot go on.
func (s *session) sample(t target, failed chan error) (end uint64, signal os.Signal, failure error) {
	defer loosenTimers()()
	stopDraining := make(chan struct{})
	// Opening files can block, and must not hold up the rings.
	rounds := make(chan *batch, mostRounds)
	s.follower = s.newFollower()
	if len(s.Command) > 0 {
		s.asked = time.Now().Add(-askingTime / 2) // A runtime takes no requests while it starts.
	}
	s.pace = pace{wait: round, changed: time.Now(), alert: true}
	var work sync.WaitGroup
	work.Go(func() { s.drain(rounds, stopDraining, failed) })
	work.Go(func() { s.followFiles(rounds, failed) })
	signal, failure = s.await(t, failed, nil)
	s.endTimetable()
	s.sampler.Stop()
	end = now(unix.CLOCK_MONOTONIC)
	close(stopDraining)
	work.Wait()
	s.endRound()
	s.addCorrections()
	s.synthesize(func(e *perfdata.Encoder) { s.sampler.Unreported(e, end) })
	return end, signal, failure
}

func (s *session) record(t target) *Recording {
	start := now(unix.CLOCK_MONOTONIC)
	end, signal, failure := s.sample(t, make(chan error, 2))
	defer s.host.Close()
	r := &Recording{Path: s.storage.file.Name(), Files: s.files}
	r.Incomplete = s.spool.Finish(s.describe(), s.sampler.CPUs(), start, end)
	if failure != nil && r.Incomplete == nil {
		s.Warn(model.Diagnostic{
			Code: "disk-nearly-full",
			Message: fmt.Sprintf("sampling stopped after %v, because %v",
				time.Duration(end-start).Round(time.Millisecond), failure),
			Fix: "free some space, record on another disk with TMPDIR or -o NAME.data, or sample less (-F, " +
				"--stacks fp)",
		})
	}
	if failure != nil && len(s.Command) > 0 {
		s.Notify("The recording cannot be written, so sampling has stopped. The command runs on.")
		signal, _ = s.await(t, nil, func() { s.files.Trim(s.disks.grace()) })
	}
	r.Status = t.finish(signal)
	s.switchOff()
	s.askForMaps()
	s.storage.facts = s.follower.Finish()
	for _, d := range slices.Concat(s.follower.Warnings, slices.Collect(maps.Values(s.refusals))) {
		s.Warn(d)
	}
	s.follower = nil // The conversion can use its memory.
	s.files.Finish()
	s.warnOfObstacles()
	r.Barred = t.explain(s.sampler.Coverage())
	r.keep = func() ([]string, error) { return s.storage.keep(s.files, r.Incomplete == nil) }
	r.discard = func() {
		s.files.Remove(allFiles)
		s.storage.discard()
	}
	return r
}

func (s *session) warnOfObstacles() {
	if s.setup == nil {
		return
	}
	for r, obstacle := range s.setup.Obstacles {
		if obstacle != "" && s.files.Ran(r) {
			s.Warn(model.Diagnostic{
				Code: "runtime-not-set-up", Message: r.Name + "'s perf support was left off: " + obstacle,
				Fix: "run jitscope in a folder that this user can write to",
			})
		}
	}
}

// await waits for a reason to stop. It calls each, if not nil, once a round.
func (s *session) await(t target, failed <-chan error, each func()) (os.Signal, error) {
	var over, tick <-chan time.Time
	if s.Duration > 0 {
		start := time.Now()
		over = time.After(s.Duration)
		defer func() { s.Duration = max(s.Duration-time.Since(start), 1) }()
	}
	if each != nil {
		tick = time.Tick(round)
	}
	for {
		select {
		case signal := <-s.Signals:
			return signal, nil
		case err := <-failed:
			return nil, err
		case <-t.ended():
			return nil, nil
		case <-over:
			return nil, nil
		case <-tick:
			each()
		}
	}
}
