// Package replay plays a recording back in time order. It gives each record to
// the machine, or walks its stack and gives that to the window.
package replay

import (
	"context"
	"fmt"
	"slices"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/convert/machine"
	"github.com/jitscope/jitscope/internal/convert/window"
	"github.com/jitscope/jitscope/internal/format/facts"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/stack/walk"
)

// Options narrows a replay.
type Options struct {
	window.Options
	// Observer, if set, sees the records and stacks.
	Observer Observer
	// After, if set, is called after each record.
	After func()
}

// An Observer follows a replay. What it is given is valid until Record returns.
type Observer interface {
	// Stack is called for each sample's stack, before Record is for the record that completed it.
	// It returns the frames that the profile keeps of the stack.
	Stack(record *perfdata.Record, s Stack) []image.Frame
	// Record is called after each record has been applied, unless that was
	// malformed or a sample that the options leave out. An error ends the replay.
	Record(*perfdata.Record) error
}

// Stack is a sample with its walked stack.
type Stack struct {
	*perfdata.Sample
	walk.Stack
	// Space is nil for a stack that was walked before it was stored.
	Space walk.Space
}

// Replay is a recording that is being played. It belongs to one goroutine.
type Replay struct {
	file    *perfdata.File
	images  *image.Registry
	options Options
	machine *machine.Machine
	walker  *walk.Walker
	splicer *walk.Splicer

	window   *window.Window
	deferred deferredChains
	counts   groupCounts
	losses   losses
	latest   uint64 // the time of the last sample
	sample   perfdata.Sample
	read     []facts.Frame
	told     []walk.Told
}

// losses counts what went missing within one window.
type losses struct {
	malformed, throttled int
	// Newer versions of perf count each loss in both kinds of record.
	records, samples uint64
}

// explain blames the recorder only for a full ring. Some kernels also count a timer's missed periods as lost samples.
func (l *losses) explain(isOwnRecording bool) (message, fix string) {
	if l.records == 0 {
		return fmt.Sprintf("the kernel skipped %d samples that were due, as on a slow or busy machine", l.samples),
			"sample less often (-F)"
	}
	message = fmt.Sprintf("the kernel dropped %d records, because the recorder fell behind", l.records)
	if l.samples > l.records {
		message += fmt.Sprintf(", and skipped %d more", l.samples-l.records)
	}
	if isOwnRecording {
		return message, "sample less often (-F), or do without stack copies (--stacks fp)"
	}
	return message, "sample less often (-F), do without stack copies (-g), or give perf record a larger buffer (-m)"
}

// New starts a replay, and its first window. The caller ends it with Stop.
func New(file *perfdata.File, images *image.Registry, options Options) *Replay {
	walker := walk.New(images, &file.Info)
	return &Replay{
		file: file, images: images, options: options,
		machine: machine.New(images, &file.Info), walker: walker, splicer: walk.NewSplicer(walker),
		window: window.New(images, options.Options),
	}
}

// Run replays a whole recording as one window.
func Run(ctx context.Context, file *perfdata.File, images *image.Registry, options Options) (*window.Result, error) {
	r := New(file, images, options)
	defer r.Stop()
	err := file.Ordered(ctx, func(record *perfdata.Record) error {
		err := r.Apply(record)
		if options.After != nil {
			options.After()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var end uint64
	if span := file.Features[perfdata.FeatureSampleTime]; len(span) >= 16 {
		end = file.Order.U64(span[8:])
	}
	return r.Cut(end), options.Check(file.Events)
}

// Stop ends the background work.
func (r *Replay) Stop() { r.window.Discard() }

// Apply plays the next record. It fails only if the Observer does.
func (r *Replay) Apply(record *perfdata.Record) error {
	var err error
	taken := true
	switch record.Type {
	case perfdata.RecordSample:
		taken, err = r.addSample(record)
	case perfdata.RecordCallchainDeferred:
		err = r.completeDeferred(record)
	case perfdata.RecordSwitch:
		_, tid, _ := record.Origin()
		if t := r.machine.FindThread(tid); t != nil {
			r.window.Switched(&t.Thread, record)
		}
	case perfdata.RecordThrottle:
		r.losses.throttled++
	case perfdata.RecordLost:
		r.losses.records += record.Lost()
	case perfdata.RecordLostSamples:
		r.losses.samples += record.Lost()
	default:
		err = r.machine.Apply(record)
	}
	if err != nil {
		r.losses.malformed++
		return nil
	}
	if !taken || r.options.Observer == nil {
		return nil
	}
	return r.options.Observer.Record(record)
}

func (r *Replay) addSample(record *perfdata.Record) (taken bool, err error) {
	s := &r.sample
	if err := record.Sample(s); err != nil {
		return false, err
	}
	t := r.machine.Thread(s.PID, s.TID)
	shares := r.counts.shares(r.file, record.Event, s)
	shares = slices.DeleteFunc(shares, func(s share) bool { return !r.window.Takes(s.event, t.Program) })
	if len(shares) == 0 {
		return false, nil
	}
	if s.Time >= perfdata.PerfOffCPUTime {
		s.Time = r.latest
	}
	r.latest = s.Time
	t.Sample(s.Time)
	t.Process.Advance(s.Time)
	if record.Mode() == perfdata.ModeUser {
		t.Process.Ran(s.IP)
	}
	stack := r.walk(t.Process, record)
	t.Process.Walked(stack.Frames)
	frames := r.observed(record, t, stack)
	for _, share := range shares {
		walked := window.Sample{
			Event: share.event, Thread: &t.Thread, Time: s.Time, Period: share.period, Frames: frames, Cut: stack.Cut,
		}
		switch cookie, isDeferred := s.DeferredCookie(); {
		case record.Event.Name == perfdata.OffCPUEvent:
			r.window.Block(&walked)
		case isDeferred && stack.Rebuilt == 0:
			r.addDeferred(t, cookie, &walked)
		default:
			r.window.Add(&walked)
		}
	}
	return true, nil
}

// observed returns the frames that the profile keeps of the current sample's stack.
func (r *Replay) observed(record *perfdata.Record, t *machine.Thread, stack walk.Stack) []image.Frame {
	if r.options.Observer == nil {
		return stack.Frames
	}
	return r.options.Observer.Stack(record, Stack{&r.sample, stack, t.Process})
}

// Cut closes the window at a time, which is 0 if it is not known, and opens the next.
func (r *Replay) Cut(end uint64) *window.Result {
	result := r.window.Close(end)
	r.window = window.New(r.images, r.options.Options)
	for i := range result.Blocked {
		r.window.Block(&result.Blocked[i])
	}
	r.explain(result)
	r.deferred, r.losses = nil, losses{}
	return result
}

// explain warns of what the recording itself lacks.
func (r *Replay) explain(result *window.Result) {
	p, name := result.Profile, r.file.Parts[0].Name
	warn := func(code, path, message, fix string) {
		p.Diagnostics = append(p.Diagnostics, model.Diagnostic{Code: code, Path: path, Message: message, Fix: fix})
	}
	for _, d := range r.file.Damage {
		warn("damaged-recording", d.Part, d.Reason+"; every whole sample was kept",
			"let the recorder end by itself or stop it with Ctrl-C, and copy the file whole")
	}
	if n := r.losses.malformed; n > 0 {
		warn("damaged-recording", name, fmt.Sprintf("%d malformed records were skipped", n),
			"record again, or copy the file again if it came from elsewhere")
	}
	p.Meta.Lost = max(r.losses.records, r.losses.samples)
	if p.Meta.Lost > 0 {
		message, fix := r.losses.explain(model.IsRecordCommand(r.file.Info.Command))
		warn("lost-samples", name, message, fix)
	}
	if n := r.losses.throttled; n > 0 {
		warn("throttled", name, fmt.Sprintf("the kernel paused sampling %d times, because samples came too fast", n),
			"sample less often (-F), since the shares leave out what ran meanwhile")
	}
	if len(result.Events) > 0 {
		p.Meta.Stacks = walk.DataOf(result.Events[p.Meta.Event])
	}
	const stacks = perfdata.SampleCallchain | perfdata.SampleStackUser
	if len(result.Events) > 0 && result.Events[p.Meta.Event].SampleType&stacks == 0 {
		warn("no-stacks", name, "it was recorded without call stacks, so each sample has one frame",
			"record with perf record -g")
	}
}
