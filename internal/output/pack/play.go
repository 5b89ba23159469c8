package pack

import (
	"context"
	"slices"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/convert/machine"
	"github.com/jitscope/jitscope/internal/convert/replay"
	"github.com/jitscope/jitscope/internal/convert/window"
	"github.com/jitscope/jitscope/internal/format/binread"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/stack/walk"
)

// Walked reports whether the pack's stacks are walked already, so that Play reads them.
// The recording in a pack of version 1 is replayed like any other.
func (p *Pack) Walked() bool { return p.manifest.Version > 1 }

// Screened reports whether the command line, the patterns and the kernel's addresses were kept out of the pack.
func (p *Pack) Screened() bool { return p.Walked() && !p.manifest.Private }

// LacksSource reports whether source was left out of the pack on purpose.
func (p *Pack) LacksSource() bool { return p.manifest.NoSource }

// Playing says how a pack is played.
type Playing struct {
	replay.Options
	// Late looks for the dumps and maps that were missing when the pack was written.
	Late bool
}

// A player gives a pack's samples to a window.
type player struct {
	*restorer
	window    *window.Window
	observer  replay.Observer // may be nil
	sample    perfdata.Sample
	frames    []image.Frame
	malformed int
	// These are nil unless names may come late.
	machine   *machine.Machine
	processes map[*image.Program]*machine.Process
}

// Play reads the walked stacks of file, which is the pack's Recording, into a window.
func (p *Pack) Play(
	ctx context.Context, file *perfdata.File, images *image.Registry, how Playing,
) (*window.Result, error) {
	w := window.New(images, how.Options.Options)
	defer w.Discard()
	if err := p.fill(ctx, file, images, how, w, nil); err != nil {
		return nil, err
	}
	result := w.Close(0)
	result.Profile.Meta.Lost, result.Profile.Diagnostics = p.manifest.Recording.Lost, p.warnings()
	result.Profile.Meta.Stacks = p.stackData()
	return result, how.Check(file.Events)
}

func (p *Pack) stackData() model.StackData {
	return model.StackData{Chain: p.manifest.Recording.Chain, CopySize: p.manifest.Recording.CopySize}
}

func (p *Pack) warnings() []model.Diagnostic {
	warnings := diagnosticsOf(p.manifest.Recording.Warnings)
	for i := range warnings {
		if d := &warnings[i]; d.Path != "" {
			d.Path = p.name
		}
	}
	return warnings
}

// fill adds the pack's samples to a window. The joint is nil unless that has other packs' too.
func (p *Pack) fill(
	ctx context.Context, file *perfdata.File, images *image.Registry, how Playing, w *window.Window, j *joint,
) error {
	r, err := p.restore(images, j)
	if err != nil {
		return err
	}
	pl := &player{restorer: r, window: w, observer: how.Observer}
	if how.Late {
		pl.machine, pl.processes = machine.New(images, &file.Info), map[*image.Program]*machine.Process{}
	}
	err = file.Records(ctx, func(record *perfdata.Record) error {
		taken := record.Type != perfdata.RecordSample || pl.add(record)
		if how.After != nil {
			how.After()
		}
		if !taken || pl.observer == nil {
			return nil
		}
		return pl.observer.Record(record)
	})
	switch {
	case err != nil:
		return err
	case len(file.Damage) > 0:
		return damaged("its entry %q is unreadable (%s)", p.manifest.Recording.Entry, file.Damage[0].Reason)
	case pl.malformed > 0:
		return damaged("%d of its samples do not fit its tables", pl.malformed)
	}
	return nil
}

// readStack reads a sample's stack into frames. It returns a nil thread if the sample is not sound.
func (pl *player) readStack(record *perfdata.Record) (*image.Thread, model.Cut) {
	if err := record.Sample(&pl.sample); err != nil {
		return nil, model.NotCut
	}
	raw := binread.New(pl.sample.Raw, record.Order)
	thread, cut, count := raw.U32(), raw.U32(), raw.U32()
	sites := raw.Array(uint64(count), 4)
	if !raw.OK() || uint64(thread) >= uint64(len(pl.threads)) || !model.IsCut(cut) {
		return nil, model.NotCut
	}
	pl.frames = pl.frames[:0]
	for ; len(sites) > 0; sites = sites[4:] {
		site := record.Order.U32(sites)
		if uint64(site) >= uint64(len(pl.sites)) {
			return nil, model.NotCut
		}
		pl.frames = append(pl.frames, image.Frame{Site: pl.sites[site]})
	}
	return pl.threads[thread], model.Cut(cut)
}

func (pl *player) add(record *perfdata.Record) (taken bool) {
	t, cut := pl.readStack(record)
	if t == nil {
		pl.malformed++
		return false
	}
	pl.sample.Time = pl.joint.time(pl.sample.Time)
	if !pl.window.Takes(record.Event, t.Program) || !pl.joint.isNew(t, record.Event.Name, pl.sample.Time) {
		return false
	}
	if pl.machine != nil {
		pl.nameLate(t.Program, record)
	}
	s, frames := &pl.sample, pl.frames
	if pl.observer != nil {
		for i, frame := range frames {
			frames[i].Addr = addressOf(t.Program, &pl.images.Sites[frame.Site])
		}
		stack := walk.Stack{Frames: frames, Cut: cut, Rebuilt: len(frames)}
		frames = pl.observer.Stack(record, replay.Stack{Sample: s, Stack: stack})
	}
	pl.window.Add(&window.Sample{
		Event: record.Event, Thread: t, Time: s.Time, Period: s.Period, Frames: frames, Cut: cut,
	})
	return true
}

// nameLate gives the current frames that have no names those of the program's dumps and map.
func (pl *player) nameLate(program *image.Program, record *perfdata.Record) {
	p := pl.processes[program]
	if p == nil {
		p = pl.adopt(program, record.Event)
		pl.processes[program] = p
	}
	p.Advance(record.Time)
	for i, frame := range pl.frames {
		site := pl.images.Sites[frame.Site]
		if !site.Anonymous && (site.Kind != model.Native || site.Binary.File() != nil) {
			continue
		}
		addr := addressOf(program, &site)
		if i == 0 && site.Anonymous {
			p.Ran(addr)
		}
		if late := p.Site(addr); pl.images.Sites[late].Kind == model.JIT {
			pl.frames[i].Site = late
		}
	}
}

// adopt tries the program's missing dumps again.
func (pl *player) adopt(program *image.Program, event *perfdata.Event) *machine.Process {
	p := pl.machine.Adopt(program)
	isMissing := func(f *image.Feed) bool { return f.Err != nil && f.Request.Kind == locate.Dump }
	stored := program.Feeds
	program.Feeds = slices.DeleteFunc(slices.Clone(stored), isMissing)
	for _, f := range stored {
		if isMissing(f) {
			p.AttachDump(f.Request.Path, event, f.Time)
		}
	}
	return p
}
