package record

import (
	"cmp"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitscope/jitscope/internal/record/sampler"
)

const (
	// Without a sample that needs it for this long, the follower goes back to waiting for rounds.
	promptFor = uint64(5 * time.Second)
	// tallyTime is how often it is decided whether signals are worth their cost.
	tallyTime = uint64(250 * time.Millisecond)
)

// A prompter has frames that are not on the stack read right after each sample. The rest of
// the work waits for a round. It belongs to the follower's goroutine, except for announceRound.
type prompter struct {
	session *session
	// lookout is nil until one is needed.
	lookout atomic.Pointer[sampler.Lookout]
	// start and clock are one instant, in Go's terms and the samples'.
	start time.Time
	clock uint64
	// These are the times of the latest sample that needed it, of the latest round, and of the tally's start.
	latest, drained, tallied uint64
	// The tally has the samples of such runtimes on a CPU and off it, and those of other programs.
	running, blocked, others int
	// isCrowded is set if most signals would be for nothing.
	isCrowded bool
	rhythm    rhythm
	// pending counts the samples that have been caught since its latest round.
	pending int
	// isDue is set if it is time for a round.
	isDue bool
	// strangers has the other processes that have had samples.
	strangers map[int32]bool
}

// now spares a system call.
func (p *prompter) now() uint64 { return p.clock + uint64(time.Since(p.start)) }

// nextRound waits for a round, and returns nil after the last.
func (p *prompter) nextRound(rounds chan *batch) *batch {
	for p.isNeeded() {
		p.catchSamples()
		if len(rounds) > 0 || p.session.drained.Load() {
			break
		}
		// Just after one sample, a round is least likely to hold up the reading for the next.
		if p.isDue && p.drainNow(rounds) {
			break
		}
		wait := p.untilNextLook()
		if p.lookout.Load().Signal(wait == 0) {
			continue // A sample that came just before has sent no signal.
		}
		p.lookout.Load().Watch(true)
		p.lookout.Load().Wait(wait)
	}
	if l := p.lookout.Load(); l != nil {
		l.Watch(false)
	}
	return <-rounds
}

func (p *prompter) isNeeded() bool {
	latest := p.session.tap.urgent.Load()
	if latest == 0 {
		return false
	}
	if p.lookout.Load() == nil {
		p.strangers = map[int32]bool{}
		p.rhythm.period = time.Second / time.Duration(cmp.Or(p.session.Frequency, DefaultFrequency))
		p.start, p.clock = time.Now(), now(unix.CLOCK_MONOTONIC)
		p.lookout.Store(p.session.sampler.NewLookout())
		// Its waits keep one of Go's processors, which the other goroutines would miss.
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 1)
	}
	at := p.now()
	isNeeded := at < latest+promptFor
	if at > p.tallied+tallyTime {
		// Threads can block far more often than they are sampled, but those that do so wait only briefly.
		const fewBlocked, fewOthers = 250, 10
		p.isCrowded = p.others+max(p.blocked-fewBlocked, 0) > 3*p.running+fewOthers
		p.tallied, p.running, p.blocked, p.others = at, 0, 0, 0
	}
	if !isNeeded {
		p.lookout.Load().Signal(false)
	}
	return isNeeded
}

// catchSamples has the frames of new samples read.
func (p *prompter) catchSamples() {
	const mostStrangers, worthARound = 4096, 16
	if p.lookout.Load() == nil {
		return
	}
	isFilling := p.lookout.Load().Look(func(g sampler.Glimpse) {
		if !p.session.follower.Catch(g.PID, g.TID, g.Time, p.now()) {
			if len(p.strangers) == mostStrangers {
				clear(p.strangers)
			}
			// It may be a fork that no round has told of yet.
			p.isDue = p.isDue || !p.strangers[g.PID]
			p.strangers[g.PID] = true
			p.others++
			return
		}
		p.rhythm.add(g.TID, g.Time)
		if g.Blocked {
			p.blocked++
		} else {
			p.running++
		}
		p.latest = max(p.latest, g.Time)
		p.pending++
		p.isDue = p.isDue || p.pending >= worthARound && g.Time > p.drained+uint64(p.session.readingRound())
	})
	p.isDue = p.isDue || isFilling
}

// drainNow does a round unless the drain is at one. It must not wait, since the drain may be waiting for it.
func (p *prompter) drainNow(rounds chan *batch) bool {
	if !p.session.rings.TryLock() {
		return false
	}
	defer p.session.rings.Unlock()
	if len(rounds) == 0 && !p.session.drained.Load() {
		p.session.emptyRings(rounds)
	}
	p.isDue, p.pending, p.drained = false, 0, p.now()
	return true
}

// untilNextLook is how long to wait, or 0 to wait for a signal. The drain nudges if rounds pile up.
func (p *prompter) untilNextLook() time.Duration {
	const shortestPeriod = time.Millisecond
	if !p.isCrowded {
		return p.rhythm.wait(p.now())
	}
	since := time.Duration(p.now() - p.latest)
	if since > quietAfter {
		return quietAfter
	}
	period := max(p.rhythm.period, shortestPeriod)
	return period - since%period
}

// announceRound tells the follower of a round, if it does not wait on the channel.
func (p *prompter) announceRound() {
	if l := p.lookout.Load(); l != nil {
		l.Nudge()
	}
}

func (p *prompter) end() {
	if l := p.lookout.Load(); l != nil {
		l.Signal(false)
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) - 1)
	}
}
