package pack

import (
	"context"
	"encoding/json"
	"io"

	"github.com/jitscope/jitscope/internal/image"
	"github.com/jitscope/jitscope/internal/locate"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/perfdata"
)

// Conversion is a finished conversion whose files are still open.
type Conversion struct {
	Profile   *model.Profile
	Images    *image.Registry
	Recording *perfdata.File
	// Selects reports whether the conversion took in an event's samples.
	Selects func(*perfdata.Event) bool
	// NoLines leaves out native code's lines, and all source text.
	NoLines bool
}

type writer struct {
	Conversion
	scope    *scope
	manifest manifest
	entries  []*entry

	modules  map[*image.Binary]int
	stored   map[*image.Binary]*storedBinary
	binaries []*storedBinary
	logs     map[logKey]string
}

// Write writes a pack from which the same conversion gives the same profile.
func Write(ctx context.Context, dst io.Writer, c Conversion) error {
	w := &writer{
		Conversion: c, scope: newScope(c.Profile, c.Images),
		manifest: manifest{Format: formatName, Version: formatVersion, Modules: []module{}, Processes: []process{}, Sources: []source{}},
		modules:  map[*image.Binary]int{}, stored: map[*image.Binary]*storedBinary{}, logs: map[logKey]string{},
	}
	w.manifest.Recording.Entry = "perf.data"
	for _, d := range c.Recording.Damage {
		w.manifest.Recording.Damage = append(w.manifest.Recording.Damage, d.Reason)
	}
	w.entries = []*entry{
		{name: manifestName, deflated: func(dst io.Writer) error {
			e := json.NewEncoder(dst)
			e.SetIndent("", "\t")
			return e.Encode(&w.manifest)
		}},
		{name: w.manifest.Recording.Entry, inPlace: func(dst io.WriterAt) error { return w.copyRecording(ctx, dst) }},
	}
	w.addProcesses()
	if err := w.addBinaries(); err != nil {
		return err
	}
	w.addKernel()
	return writeArchive(ctx, dst, w.entries)
}

func (w *writer) addBytes(name string, content []byte) string {
	return w.addFile(name, locate.InMemory(name, content))
}

func (w *writer) addFile(name string, f *locate.File) string {
	w.entries = append(w.entries, &entry{name: name, deflated: func(dst io.Writer) error {
		return copySpan(dst, f, span{0, uint64(f.Size)}, nil)
	}})
	return name
}

func (w *writer) addProcesses() {
	indexes := map[int32]int{}
	for i, program := range w.Images.Programs {
		if !program.Selected {
			continue
		}
		p := w.Profile.Processes[i]
		row := process{PID: p.PID, Name: text(p.Name), Start: p.Start, End: p.End, Mappings: []mapping{}, Dumps: []log{}, Maps: []log{}}
		if parent, listed := indexes[p.Parent]; listed {
			row.Parent = &parent
		}
		for _, m := range program.Mappings {
			if row.Mappings = append(row.Mappings, w.describeMapping(m)); program.Sampled {
				w.store(m.Binary)
			}
		}
		for _, l := range w.scope.logsOf(program) {
			if l.Request.Kind == locate.Dump {
				row.Dumps = append(row.Dumps, w.addLog("dumps", l))
			} else {
				row.Maps = append(row.Maps, w.addLog("maps", l))
			}
		}
		indexes[int32(i)], w.manifest.Processes = len(w.manifest.Processes), append(w.manifest.Processes, row)
	}
}

// A logKey tells files apart: in two containers, one path names two of them.
type logKey struct {
	path    string
	size    int64
	changed int64
}

func (w *writer) addLog(folder string, l *image.Log) log {
	row := log{Path: text(l.Request.Path), PID: l.Request.PID, Started: l.Request.Started.UTC()}
	if l.Err != nil {
		row.content = missing(l.Err)
		return row
	}
	f := l.Source.File
	key := logKey{f.Path, f.Size, f.ModTime.UnixNano()}
	if w.logs[key] == "" {
		w.logs[key] = w.addFile(entryName(folder, len(w.logs), l.Request.Path), w.scope.share(l))
	}
	row.Entry = w.logs[key]
	return row
}
