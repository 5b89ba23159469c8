package pack

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/model"
)

// A restorer puts a pack's tables into a registry. A bad index costs no panic:
// it gives a zero row, and leaves its mark in err.
type restorer struct {
	*Pack
	images *image.Registry
	joint  *joint // nil for a pack that is read alone
	err    error
	// kernel has the pack's own made-up addresses.
	kernel *image.Kernel

	binaries []*image.Binary
	regions  []*image.Region
	programs []*image.Program
	threads  []*image.Thread
	feeds    []*image.Feed
	sites    []int32
}

func pick[T any, I int | int32 | int64](r *restorer, rows []T, index I) (row T) {
	if index < 0 || int64(index) >= int64(len(rows)) {
		r.fail(errors.New("an index is out of range"))
		return row
	}
	return rows[index]
}

func pickAt[T any](r *restorer, rows []T, index *int) T {
	if index == nil {
		return pick(r, rows, model.None)
	}
	return pick(r, rows, *index)
}

func (r *restorer) fail(err error) {
	if r.err == nil && err != nil {
		r.err = err
	}
}

func (p *Pack) restore(images *image.Registry, j *joint) (*restorer, error) {
	r := &restorer{Pack: p, images: images, joint: j, kernel: &images.Kernel}
	if j != nil {
		r.kernel = &image.NewRegistry(p, nil).Kernel
	}
	for _, step := range []func(){r.addImages, r.addTasks, r.addFeeds, r.addSites} {
		step()
		if errors.Is(r.err, ErrDamaged) || errors.Is(r.err, errRefused) {
			return nil, r.err
		}
		if r.err != nil {
			return nil, damaged("its tables are not valid (%v)", r.err)
		}
	}
	return r, nil
}

func (r *restorer) buildID(text string) []byte {
	id, err := hex.DecodeString(text)
	r.fail(err)
	return id
}

func (r *restorer) addImages() {
	for i, m := range r.manifest.Modules {
		r.binaries = append(r.binaries, r.images.AddBinary(string(m.Path), r.buildID(m.BuildID), strconv.Itoa(i)))
	}
	k := r.manifest.Kernel
	if k == nil {
		return
	}
	r.kernel.Identify(r.buildID(k.BuildID), string(k.Anchor), uint64(k.AnchorAddr))
	for _, row := range k.Regions {
		r.regions = append(r.regions, &image.Region{
			Path: string(row.Path), Module: string(row.Module), Generated: string(row.Generated),
			Start: uint64(row.Start), End: uint64(row.End), Base: uint64(row.Base),
		})
	}
}

func (r *restorer) addTasks() {
	for _, row := range r.manifest.Processes {
		p := &image.Program{
			PID: row.PID, Name: string(row.Name), Start: r.joint.time(row.Start), End: r.joint.time(row.End),
			Runtime: r.images.Runtimes.Named(row.Runtime), Launched: row.Launched,
		}
		for _, name := range row.Engines {
			p.AddEngine(r.images.Runtimes.Named(name))
		}
		for _, word := range row.Command {
			p.Command = append(p.Command, string(word))
		}
		if row.Parent != nil {
			p.Parent = pickAt(r, r.programs, row.Parent)
		}
		if known := r.joint.program(p); known != p {
			p = known
		} else {
			r.images.AddProgram(p)
		}
		for _, m := range row.Mappings {
			p.Map(image.Mapping{
				Binary: pick(r, r.binaries, m.Module),
				Start:  uint64(m.Start), End: uint64(m.End), Offset: uint64(m.Offset), Time: r.joint.time(m.Time),
			})
		}
		r.programs = append(r.programs, p)
	}
	for _, row := range r.manifest.Threads {
		t := &image.Thread{
			Program: pick(r, r.programs, row.Process), TID: row.TID, Name: string(row.Name),
			Start: r.joint.time(row.Start), End: r.joint.time(row.End),
		}
		for _, name := range row.Earlier {
			t.Earlier = append(t.Earlier, model.FormerName{Until: r.joint.time(name.Until), Name: string(name.Name)})
		}
		r.threads = append(r.threads, r.joint.thread(t))
	}
}

func (r *restorer) addFeeds() {
	known := r.images.Runtimes
	earlier := make([][]*image.Feed, len(r.programs))
	for i, p := range r.programs {
		earlier[i] = p.Feeds
	}
	for i := range r.manifest.Feeds {
		row := &r.manifest.Feeds[i]
		f := &image.Feed{
			Request: locate.Request{Kind: locate.Facts, Path: string(row.Path), PID: row.PID},
			Time:    row.Time, Untimed: string(row.Untimed), Superseded: row.Superseded,
			// This stands in for an ancestor that was left out.
			Program: &image.Program{PID: row.PID, Runtime: known.Named(row.Runtime)},
		}
		for kind, word := range feedKinds {
			if word == row.Kind {
				f.Request.Kind = kind
			}
		}
		if row.Process != nil {
			f.Program = pickAt(r, r.programs, row.Process)
		}
		if r.err != nil {
			return
		}
		f.Runtimes = known.Led(f.Program.Runtime).Led(known.Named(row.Grammar))
		r.readCode(f, row)
		r.images.AddFeed(f)
		r.feeds = append(r.feeds, f)
	}
	for i, row := range r.manifest.Processes {
		r.programs[i].Feeds = earlier[i]
		for _, l := range slices.Concat(row.Dumps, row.Maps) {
			r.programs[i].Feeds = append(r.programs[i].Feeds, pickAt(r, r.feeds, l.Feed))
		}
	}
}

func (r *restorer) readCode(f *image.Feed, row *feed) {
	file := r.files[row.Entry]
	switch {
	case row.Missing != nil:
		f.Err = row.Missing
		return
	case file == nil:
		r.fail(errors.New("a feed has no entry"))
		return
	case row.NamesOnly:
		f.Catalog = jitcode.ReadMap(file)
	case row.Facts:
		book, err := jitcode.ReadBook(file)
		if err != nil {
			r.fail(fmt.Errorf("%s: %w", row.Entry, err))
			return
		}
		f.Catalog = &book.Catalog
	default:
		dump, err := jitcode.ReadDump(file, func(uint32) jitcode.Dialect {
			return jitcode.Dialect{Exact: true, Columns: true}
		})
		if err != nil {
			r.fail(fmt.Errorf("%s: %w", row.Entry, err))
			return
		}
		dump.SetTimes(func(t uint64) uint64 { return t })
		f.Catalog = &dump.Catalog
	}
	r.fail(f.Catalog.Damage)
	if row.Damage != "" {
		f.Catalog.Damage = errors.New(string(row.Damage))
	}
	f.Catalog.Cut = map[*jitcode.Code]bool{}
	for _, i := range row.Cut {
		f.Catalog.Cut[r.code(f, int64(i))] = true
	}
	r.readSummary(f, row.Summary)
}

func (r *restorer) code(f *image.Feed, index int64) *jitcode.Code {
	if index < 0 || index >= int64(len(f.Catalog.Codes)) {
		return pick(r, []*jitcode.Code{}, index)
	}
	return &f.Catalog.Codes[index]
}

func (r *restorer) readSummary(f *image.Feed, entry string) {
	f.Summary = &image.Summary{Callees: map[image.Call]string{}, Screened: !r.manifest.Private}
	var s summary
	if entry != "" {
		r.fail(r.decode(entry, &s))
	}
	for _, call := range s.Calls {
		if from := r.code(f, call[0]); from != nil {
			f.Summary.Callees[image.Call{From: from, To: from.Addr + uint64(call[1])}] = string(pick(r, s.Names,
				call[2]))
		}
	}
	var time uint64
	for _, load := range s.Loads {
		time += uint64(load[0])
		of, tier := pick(r, s.Functions, load[2]), pick(r, s.Tiers, load[3])
		f.Summary.Loads = append(f.Summary.Loads, model.Compilation{
			Time: r.joint.time(time), Size: uint64(load[1]), Tier: model.Tier{
				Name: string(tier.Name), Level: min(tier.Level, model.Stub),
			},
			Name: string(of.Name), Variant: string(of.Variant), File: string(of.File), Line: of.Line, Column: of.Column,
			Managed: of.Managed,
		})
	}
}

func (r *restorer) addSites() {
	var rows []site
	r.fail(r.decode(r.manifest.Recording.Sites, &rows))
	for i := range rows {
		site := r.site(&rows[i])
		if r.joint == nil || r.err != nil {
			r.sites = append(r.sites, r.images.Add(site))
		} else {
			r.sites = append(r.sites, r.images.Intern(r.joint.code.site(site)))
		}
	}
}

func (r *restorer) site(row *site) image.Site {
	offset := uint64(row.Offset)
	switch row.Kind {
	case jitSite:
		return r.jitSite(row)
	case nativeSite:
		return image.Site{Kind: model.Native, Binary: pickAt(r, r.binaries, row.Module), FileOffset: offset}
	case kernelSite:
		s := image.Site{Kind: model.Kernel, Offset: offset}
		if row.Region != nil {
			s.Region = pickAt(r, r.regions, row.Region)
		}
		if r.joint != nil {
			return r.joint.kernel.move(r.kernel, s)
		}
		return s
	case unknownSite:
		s := image.Site{Kind: model.Unknown, Anonymous: row.Executable, Offset: offset}
		s.Program = pickAt(r, r.programs, row.Process)
		return s
	}
	r.fail(fmt.Errorf("a site is of the kind %.20q", row.Kind))
	return image.Site{}
}

func (r *restorer) jitSite(row *site) image.Site {
	s := image.Site{Kind: model.JIT, Feed: pickAt(r, r.feeds, row.Feed)}
	switch {
	case s.Feed == nil || s.Feed.Catalog == nil:
		r.fail(errors.New("a site lies in a feed that is missing"))
	case row.Code != nil:
		s.Code, s.Offset = r.code(s.Feed, int64(*row.Code)), uint64(row.Offset)
		if row.Outdated {
			s.Era = &image.Era{Outdated: true}
		}
	case len(row.Candidates) > 0:
		s.Doubt = &jitcode.Doubt{More: row.More}
		for _, i := range row.Candidates {
			s.Doubt.Codes = append(s.Doubt.Codes, r.code(s.Feed, int64(i)))
		}
	}
	return s
}
