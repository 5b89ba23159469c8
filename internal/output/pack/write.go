package pack

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/disasm"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/output/report"
)

// Conversion is a finished conversion whose files are still open.
type Conversion struct {
	Profile *model.Profile
	View    *image.View
	Shown   Shown
	// Events has the recording's event for each of the profile's.
	Events []*perfdata.Event
	// Warnings are those about the recording itself, which a reader could not work out again.
	// One without a Path is about the whole run.
	Warnings []model.Diagnostic
	// NoLines leaves out lines and inlined calls.
	NoLines bool
	// NoSource says that source was left out on purpose.
	NoSource bool
	// Private says that the profile has kept the command line, the patterns and the kernel's addresses.
	Private bool
}

// A writer builds a pack from what a profile is known to need. It copies nothing from the recording.
type writer struct {
	Conversion
	ctx      context.Context
	manifest manifest
	entries  []*entry
	jsonSize uint64

	sites    []site
	stored   map[*image.Binary]*storedBinary
	binaries []*storedBinary
	feedOf   map[*image.Feed]*storedFeed
	feeds    []*storedFeed
	decoder  disasm.Decoder
	kernel   *storedKernel // nil without a sample there
}

// Write writes a pack from which the same conversion gives the same profile.
func Write(ctx context.Context, dst io.Writer, c Conversion) error {
	w := &writer{
		Conversion: c, ctx: ctx, stored: map[*image.Binary]*storedBinary{}, feedOf: map[*image.Feed]*storedFeed{},
	}
	w.manifest = manifest{
		Format: formatName, Version: formatVersion, Private: c.Private, NoSource: c.NoSource,
		Recording: recording{Entry: "perf.data", Lost: c.Profile.Meta.Lost, Warnings: warningsOf(c.Warnings)},
		Modules:   []module{}, Processes: []process{}, Sources: []source{},
	}
	if times := c.Profile.Samples.Time; len(times) > 0 {
		w.manifest.Recording.Start, w.manifest.Recording.End = times[0], times[len(times)-1]
	}
	stacks := c.Profile.Meta.Stacks
	w.manifest.Recording.Chain, w.manifest.Recording.CopySize = stacks.Chain, stacks.CopySize
	w.entries = []*entry{{name: w.manifest.Recording.Entry, inPlace: w.writeSamples}}
	for _, p := range c.View.Programs {
		for _, f := range w.feedsOf(p) {
			w.feed(f)
		}
	}
	for _, add := range []func() error{w.addSites, w.addBinaries, w.addFeeds, w.addSourceMaps} {
		if err := add(); err != nil {
			return err
		}
	}
	w.addTasks()
	w.addKernel()
	w.addSources()
	encoded, err := encodeJSON(&w.manifest)
	if err != nil {
		return err
	}
	const readable = 1 << 20
	var indented bytes.Buffer
	if len(encoded) < readable && json.Indent(&indented, encoded, "", "\t") == nil {
		encoded = indented.Bytes()
	}
	w.addJSON(manifestName, encoded)
	last := len(w.entries) - 1
	return writeArchive(ctx, dst, slices.Concat(w.entries[last:], w.entries[:last]), w.jsonSize)
}

func encodeJSON(v any) ([]byte, error) {
	encoded, err := json.Marshal(v)
	return append(encoded, '\n'), err
}

func (w *writer) addJSON(name string, encoded []byte) string {
	w.jsonSize += jsonCost(encoded)
	return w.addBytes(name, encoded)
}

func (w *writer) addBytes(name string, content []byte) string {
	w.entries = append(w.entries, &entry{name: name, deflated: func(dst io.Writer) error {
		_, err := dst.Write(content)
		return err
	}})
	return name
}

// addSites lists the profile's sites, but for the first, which only roots cut stacks.
func (w *writer) addSites() error {
	w.sites = make([]site, len(w.View.Sites)-1)
	for i := range w.sites {
		switch s := w.View.Site(i + 1); s.Kind {
		case model.JIT:
			w.sites[i] = w.jitSite(s)
		case model.Kernel:
			w.sites[i] = w.kernelSite(s)
		case model.Native:
			stored := w.store(s.Binary)
			stored.offsets = append(stored.offsets, span{s.FileOffset, s.FileOffset + 1})
			w.sites[i] = site{Kind: nativeSite, Module: &stored.module, Offset: address(s.FileOffset)}
		default:
			process := optional(w.View.Row(s.Program))
			w.sites[i] = site{Kind: unknownSite, Process: process, Executable: s.Anonymous, Offset: address(s.Offset)}
		}
	}
	encoded, err := encodeJSON(w.sites)
	w.manifest.Recording.Sites = w.addJSON("sites.json", encoded)
	return err
}

func (w *writer) feedsOf(p *image.Program) []*image.Feed {
	if !w.View.Sampled(p) {
		return nil
	}
	return p.Feeds
}

func runtimeName(p *image.Program) string {
	if p.Runtime == nil {
		return ""
	}
	return p.Runtime.Name
}

func (w *writer) addTasks() {
	mappings := w.sampledMappings()
	for i, p := range w.Profile.Processes {
		program := w.View.Programs[i]
		row := process{
			PID: p.PID, Name: text(p.Name), Start: p.Start, End: p.End, Parent: optional(p.Parent),
			Runtime: runtimeName(program), Mappings: w.mappingRows(mappings[i]), Dumps: []feedUse{}, Maps: []feedUse{},
			Launched: program.Launched,
		}
		for _, engine := range program.Engines {
			row.Engines = append(row.Engines, engine.Name)
		}
		// A fork has its parent's, which may be long.
		if !inheritsCommand(w.Profile.Processes, i) {
			for _, word := range p.Command {
				row.Command = append(row.Command, text(word))
			}
		}
		for _, f := range w.feedsOf(program) {
			index := w.feed(f).row
			l := feedUse{
				Path: text(f.Request.Path), PID: f.Request.PID, content: w.manifest.Feeds[index].content, Feed: &index,
			}
			if f.Request.Kind == locate.PerfMap {
				row.Maps = append(row.Maps, l)
			} else {
				row.Dumps = append(row.Dumps, l)
			}
		}
		w.manifest.Processes = append(w.manifest.Processes, row)
	}
	for _, t := range w.Profile.Threads {
		row := thread{Process: int(t.Process), TID: t.TID, Name: text(t.Name), Start: t.Start, End: t.End}
		for _, name := range t.Earlier {
			row.Earlier = append(row.Earlier, formerName{name.Until, text(name.Name)})
		}
		w.manifest.Threads = append(w.manifest.Threads, row)
	}
}

// addSources stores the lines that listings show, so the same policy decides what leaves the machine.
func (w *writer) addSources() {
	quoted := report.Quoted(w.Profile)
	for _, path := range w.Profile.Sources.Paths() {
		row := source{Path: text(path)}
		file, err := w.Profile.Sources.Read(path)
		if err == nil {
			row.Modified, row.Public = file.Modified, !file.Private
			row.Entry = w.addBytes(entryName("sources", len(w.manifest.Sources), path), quoted.Only(path, file))
		} else if refusal := errors.Unwrap(err); refusal != nil {
			row.content = missing(refusal)
		} else {
			continue // There is no such file.
		}
		w.manifest.Sources = append(w.manifest.Sources, row)
	}
}

func inheritsCommand(all []model.Process, i int) bool {
	p := &all[i]
	return p.Parent != model.None && p.Start != 0 && all[p.Parent].PID != p.PID &&
		slices.Equal(p.Command, all[p.Parent].Command)
}
