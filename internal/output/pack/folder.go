package pack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/convert/window"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
)

// Folder is packs that are read as one recording, such as the windows of a service. It is a locate.Locator.
// The caller adds the packs, and then opens, plays and closes it.
type Folder struct {
	Name string
	// Further, if not nil, is asked for the files that a pack lacks.
	Further locate.Locator

	members  []*member
	warnings []model.Diagnostic
	// start and end are those of all packs, the ones that were not opened too.
	start, end uint64
	clock      perfdata.Info
	scratch    store
	kernel     joinedKernel
}

// A member is a pack of a Folder.
type member struct {
	part perfdata.Part
	info perfdata.Info
	// start and end are the times of its first and last sample on its own clock. shift leads to the folder's.
	start, end, shift uint64
	// These are nil until it has been opened.
	pack      *Pack
	recording *perfdata.File
	err       error
}

var errVersion1 = errors.New("it is of format version 1; write it anew with jitscope convert -o")

// Add reads only when a pack was recorded.
func (f *Folder) Add(ctx context.Context, part perfdata.Part) error {
	p, entries, err := openArchive(part.Name, part.Data, part.Size, &store{})
	if err != nil {
		return err
	}
	defer p.Close()
	if err := p.readManifest(ctx, part.Data, entries[manifestName]); err != nil {
		return err
	}
	if !p.Walked() {
		return errVersion1
	}
	stored := &p.manifest.Recording
	if entries[stored.Entry] == nil {
		return damaged("it lacks the entry %q", stored.Entry)
	}
	p.files[stored.Entry], err = p.unpack(ctx, part.Data, entries[stored.Entry])
	if err != nil {
		return err
	}
	recording, err := p.Recording()
	if err != nil {
		return err
	}
	m := &member{part: part, info: recording.Info, start: stored.Start, end: stored.End}
	if m.end == 0 {
		err = m.findEnds(ctx, recording)
	}
	if err == nil && m.end != 0 {
		f.members = append(f.members, m)
	}
	return err
}

// findEnds serves a pack whose manifest does not give them.
func (m *member) findEnds(ctx context.Context, recording *perfdata.File) error {
	return recording.Records(ctx, func(r *perfdata.Record) error {
		if r.Type == perfdata.RecordSample {
			m.start, m.end = cmp.Or(m.start, r.Time), r.Time
		}
		return nil
	})
}

// LeaveOut notes why a file is not read.
func (f *Folder) LeaveOut(path string, why error) {
	f.warnings = append(f.warnings, model.Diagnostic{
		Code: "pack-left-out", Path: path, Message: "it was left out: " + why.Error(),
		Fix: "replace it, or move it out of the folder",
	})
}

// Open unpacks the packs that have samples between two times after the first one's start. A to of 0 is no limit.
func (f *Folder) Open(ctx context.Context, from, to time.Duration) error {
	f.alignClocks()
	isOutside := func(m *member) bool {
		return time.Duration(m.end+m.shift-f.start) < from || to > 0 && time.Duration(m.start+m.shift-f.start) >= to
	}
	// Where none has any, the first stays. The selection then tells how long the recording lasts.
	if wanted := slices.DeleteFunc(slices.Clone(f.members), isOutside); len(wanted) > 0 {
		f.members = wanted
	} else {
		f.members = f.members[:min(len(f.members), 1)]
	}
	err := forEach(ctx, f.members, func(m *member) error {
		m.err = m.open(ctx, &f.scratch)
		return ctx.Err()
	})
	f.members = slices.DeleteFunc(f.members, func(m *member) bool {
		if m.err != nil {
			f.LeaveOut(m.part.Name, m.err)
		}
		return m.err != nil
	})
	switch {
	case err != nil:
		return err
	case len(f.members) > 0:
		return nil
	case len(f.warnings) > 0:
		return fmt.Errorf("none of its packs can be read: %s: %s", f.warnings[0].Path, f.warnings[0].Message)
	}
	return errors.New("none of its packs has samples")
}

func (m *member) open(ctx context.Context, scratch *store) error {
	p, entries, err := openArchive(m.part.Name, m.part.Data, m.part.Size, scratch)
	if err != nil {
		return err
	}
	if err := p.load(ctx, m.part.Data, entries); err != nil {
		return err
	}
	m.pack = p
	m.recording, err = p.Recording()
	return err
}

// alignClocks sorts the packs by date. Those of another boot or machine are moved onto the clock of the first.
func (f *Folder) alignClocks() {
	// The dates of one boot differ by as much when the clock has been set.
	const sameBoot = 5 * time.Second
	boot := func(m *member) uint64 { return m.info.WallTime - m.info.ClockTime }
	slices.SortStableFunc(f.members, func(a, b *member) int { return cmp.Compare(boot(a)+a.start, boot(b)+b.start) })
	latest := map[string]*member{}
	for _, m := range f.members {
		if m.info.WallTime == 0 {
			continue
		}
		if f.clock.WallTime == 0 {
			f.clock = m.info
		}
		m.shift = boot(m) - (f.clock.WallTime - f.clock.ClockTime)
		if before := latest[m.info.Hostname]; before != nil && time.Duration(boot(m)-boot(before)).Abs() < sameBoot {
			m.shift = before.shift
		}
		latest[m.info.Hostname] = m
	}
	slices.SortStableFunc(f.members, func(a, b *member) int { return cmp.Compare(a.start+a.shift, b.start+b.shift) })
	for _, m := range f.members {
		f.start, f.end = cmp.Or(f.start, m.start+m.shift), max(f.end, m.end+m.shift)
	}
}

// Walked is as a Pack's.
func (*Folder) Walked() bool { return true }

// Screened is as a Pack's, for all of them.
func (f *Folder) Screened() bool {
	return !slices.ContainsFunc(f.members, func(m *member) bool { return !m.pack.Screened() })
}

// LacksSource is as a Pack's, for all of them.
func (f *Folder) LacksSource() bool {
	return !slices.ContainsFunc(f.members, func(m *member) bool { return !m.pack.LacksSource() })
}

// Recording returns that of the first pack, which describes the machine and the command for all.
func (f *Folder) Recording() (*perfdata.File, error) {
	first := f.members[0].recording
	first.Info.WallTime, first.Info.ClockTime = f.clock.WallTime, f.clock.ClockTime
	return first, nil
}

// Play reads the samples of all packs into one window.
func (f *Folder) Play(
	ctx context.Context, _ *perfdata.File, images *image.Registry, how Playing,
) (*window.Result, error) {
	w := window.New(images, how.Options.Options)
	defer w.Discard()
	// The kernel's names are known only once every pack has been seen.
	how.After = nil
	joint, all := newJoint(&f.kernel), images.Files
	var events []*perfdata.Event
	var lost uint64
	warnings := slices.Clone(f.warnings)
	for _, m := range f.members {
		// A pack's binaries have only its own sampled code, so they must come from it alone.
		images.Files = m.pack
		if f.Further != nil {
			images.Files = locate.Chain{m.pack, f.Further}
		}
		joint.begin(m)
		if err := m.pack.fill(ctx, m.recording, images, how, w, joint); err != nil {
			return nil, fmt.Errorf("%s: %w", m.part.Name, err)
		}
		events, lost = append(events, m.recording.Events...), lost+m.pack.manifest.Recording.Lost
		for _, d := range m.pack.warnings() {
			if !slices.Contains(warnings, d) {
				warnings = append(warnings, d)
			}
		}
	}
	images.Files = all
	f.kernel.identify(&images.Kernel)
	result := w.Close(0)
	p := result.Profile
	p.Meta.Lost, p.Meta.Stacks, p.Diagnostics = lost, f.members[0].pack.stackData(), warnings
	if p.Samples.Len() > 0 {
		p.Meta.Start, p.Meta.End = min(f.start, p.Meta.Start), max(f.end, p.Meta.End)
	}
	return result, how.Check(events)
}

// Close implements locate.Locator.
func (f *Folder) Close() error { return f.scratch.Close() }
