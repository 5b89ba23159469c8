package replay

import "github.com/jitscope/jitscope/internal/format/perfdata"

// An Observer follows a replay. What it is given is valid until Record returns.
type Observer interface {
	// Stack is called for each sample's stack, before Record is for the record that completed it.
	// It returns the sites that the profile keeps of the stack.
	Stack(record *perfdata.Record, s Stack) []int32
	// Record is called after each record has been applied, unless that was
	// malformed or a sample that the options leave out. An error ends the replay.
	Record(*perfdata.Record) error
}

// Stack is a sample's frames, leaf first.
type Stack struct {
	*perfdata.Sample
	Sites []int32
	// Addrs are where the sites were. A caller's is the byte before its return address.
	Addrs []uint64
	// Rebuilt is the number of frames, at the root end, that do not come straight from the callchain.
	Rebuilt int

	replayer *replayer
}

// Site returns the site at any user address of the sample's process.
func (s Stack) Site(addr uint64) int32 { return s.replayer.userSite(s.replayer.process(s.PID), addr) }

func (r *replayer) showStack(record *perfdata.Record) {
	if r.options.Observer == nil {
		return
	}
	r.shown = r.shown[:0]
	back := uint64(0)
	for _, entry := range r.sample.Callchain {
		if entry >= perfdata.ContextMin {
			back = 0
		} else {
			r.shown, back = append(r.shown, entry-back), 1
		}
	}
	r.shown = append(r.shown, r.sample.IP)
	r.shown = append(r.shown[:len(r.frames)-len(r.addrs)], r.addrs...)
	r.frames = append(r.frames[:0], r.options.Observer.Stack(record, Stack{&r.sample, r.frames, r.shown, len(r.addrs), r})...)
}

func (r *replayer) showRecord(record *perfdata.Record) error {
	if r.options.Observer == nil {
		return nil
	}
	if record.Type == perfdata.RecordSample && (r.eventOf(record.Event) < 0 || !r.process(r.sample.PID).selected) {
		return nil
	}
	return r.options.Observer.Record(record)
}
