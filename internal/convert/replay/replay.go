// Package replay plays a recording back in time order. It follows processes,
// threads and their code, and turns each sample into a stack of sites.
package replay

import (
	"context"
	"fmt"

	"github.com/jitscope/jitscope/internal/code/addrmap"
	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
)

// Options narrows a replay.
type Options struct {
	PIDs  []int32 // these processes and their descendants; empty for all
	Event string  // empty for all
	// Observer, if set, sees the records and stacks.
	Observer Observer
}

type replayer struct {
	file    *perfdata.File
	images  *image.Registry
	options Options
	profile *model.Profile

	processes map[int32]*process
	threads   map[int32]*thread
	kernel    addrmap.Map[*image.Region]
	maps      map[int32]*pidMap
	events    eventTable
	cache     siteCache
	tree      treeBuilder
	offCPU    offCPU

	sample    perfdata.Sample
	frames    []int32 // the current sample's sites, leaf first
	malformed int
	// Newer versions of perf count each loss in both kinds of record.
	lostRecords, lostSamples uint64

	shown []uint64
	unwinder
}

// Run replays a recording. It fills in a profile's events, processes, threads,
// samples and stacks, whose items are indexes into images.Sites.
func Run(ctx context.Context, file *perfdata.File, images *image.Registry, options Options) (*model.Profile, error) {
	r := &replayer{
		file: file, images: images, options: options, profile: &model.Profile{},
		processes: map[int32]*process{}, threads: map[int32]*thread{}, maps: map[int32]*pidMap{},
	}
	r.tree.start()
	err := file.Ordered(ctx, func(record *perfdata.Record) error {
		if r.apply(record) != nil {
			r.malformed++
			return nil
		}
		return r.showRecord(record)
	})
	if r.tree.settle(r.profile.Samples.Stack); err != nil {
		return nil, err
	}
	return r.profile, r.finish()
}

func (r *replayer) apply(record *perfdata.Record) error {
	switch record.Type {
	case perfdata.RecordSample:
		return r.addSample(record)
	case perfdata.RecordCallchainDeferred:
		return r.completeDeferred(record)
	case perfdata.RecordMmap, perfdata.RecordMmap2:
		return r.mmap(record)
	case perfdata.RecordComm:
		return r.comm(record)
	case perfdata.RecordFork:
		return r.fork(record)
	case perfdata.RecordExit:
		return r.exit(record)
	case perfdata.RecordSwitch:
		r.switched(record)
	case perfdata.RecordKsymbol:
		return r.ksymbol(record)
	case perfdata.RecordLost:
		r.lostRecords += record.Lost()
	case perfdata.RecordLostSamples:
		r.lostSamples += record.Lost()
	}
	return nil
}

func (r *replayer) addSample(record *perfdata.Record) error {
	s := &r.sample
	if err := record.Sample(s); err != nil {
		return err
	}
	event := r.eventOf(record.Event)
	t := r.thread(s.PID, s.TID)
	if event == model.None || !t.process.selected {
		return nil
	}
	t.process.program.Sampled = true
	r.advance(t.process, s.Time)
	cut := r.walk(t.process, record)
	r.showStack(record)
	if isOffCPU(record.Event) {
		r.leaveCPU(t, event, s.Time, r.intern(t, cut), cut)
		return nil
	}
	stack, cut := r.internOrDefer(t, cut)
	r.appendSample(t, event, s.Time, s.Period, stack, cut)
	return nil
}

func (r *replayer) appendSample(t *thread, event int, time, period uint64, stack int32, cut model.Cut) {
	c, e := &r.profile.Samples, &r.profile.Events[event]
	c.Time, c.Period, c.Stack = model.Append(c.Time, time), model.Append(c.Period, period), model.Append(c.Stack, stack)
	c.Thread, c.Event, c.Cut = model.Append(c.Thread, r.row(t)), model.Append(c.Event, uint16(event)), model.Append(c.Cut, cut)
	e.Samples++
	e.Period += period
}

func (r *replayer) warn(d model.Diagnostic) { r.profile.Diagnostics = append(r.profile.Diagnostics, d) }

func (r *replayer) reportLosses() {
	name := r.file.Parts[0].Name
	for _, d := range r.file.Damage {
		r.warn(model.Diagnostic{
			Code: "damaged-recording", Path: d.Part, Message: d.Reason + "; every whole sample was kept",
			Fix: "let the recorder end by itself or stop it with Ctrl-C, and copy the file whole",
		})
	}
	if r.malformed > 0 {
		r.warn(model.Diagnostic{
			Code: "damaged-recording", Path: name, Message: fmt.Sprintf("%d malformed records were skipped", r.malformed),
			Fix: "record again, or copy the file again if it came from elsewhere",
		})
	}
	if lost := max(r.lostRecords, r.lostSamples); lost > 0 {
		r.profile.Meta.Lost = lost
		r.warn(model.Diagnostic{
			Code: "lost-samples", Path: name, Message: fmt.Sprintf("the kernel dropped %d records, because the recorder fell behind", lost),
			Fix: "sample less often (-F), do without stack copies (--stacks fp), or give perf record a larger buffer (-m)",
		})
	}
}
