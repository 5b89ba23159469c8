package pack

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
)

// Conversion is a finished conversion whose files are still open.
type Conversion struct {
	Profile   *model.Profile
	Images    *image.Registry
	Recording *perfdata.File
	// Selects reports whether the conversion took in an event's samples.
	Selects func(*perfdata.Event) bool
	// NoLines leaves out native code's lines and inlined calls.
	NoLines bool
}

type writer struct {
	Conversion
	ctx      context.Context
	scope    *scope
	manifest manifest
	entries  []*entry
	jsonSize uint64

	modules          map[*image.Binary]int
	stored           map[*image.Binary]*storedBinary
	binaries         []*storedBinary
	distinctBinaries distinct[*storedBinary]
	logs             map[*image.Log]log
	distinctLogs     distinct[string]
}

// Write writes a pack from which the same conversion gives the same profile.
func Write(ctx context.Context, dst io.Writer, c Conversion) error {
	w := &writer{
		Conversion: c, ctx: ctx, scope: newScope(c.Profile, c.Images),
		manifest: manifest{Format: formatName, Version: formatVersion, Modules: []module{}, Processes: []process{}, Sources: []source{}},
		modules:  map[*image.Binary]int{}, stored: map[*image.Binary]*storedBinary{}, logs: map[*image.Log]log{},
	}
	w.manifest.Recording.Entry = "perf.data"
	for _, d := range c.Recording.Damage {
		w.manifest.Recording.Damage = append(w.manifest.Recording.Damage, d.Reason)
	}
	w.entries = []*entry{{name: w.manifest.Recording.Entry, inPlace: w.copyRecording}}
	w.addProcesses()
	if err := w.addBinaries(); err != nil {
		return err
	}
	w.addKernel()
	w.addSources()
	encoded, err := encodeJSON(&w.manifest)
	if err != nil {
		return err
	}
	const readable = 1 << 20
	if indented := new(bytes.Buffer); len(encoded) < readable && json.Indent(indented, encoded, "", "\t") == nil {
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
	w.jsonSize += uint64(len(encoded))
	return w.addBytes(name, encoded)
}

func (w *writer) addBytes(name string, content []byte) string {
	return w.addFile(name, locate.InMemory(name, content))
}

func (w *writer) addFile(name string, f *locate.File) string {
	w.entries = append(w.entries, &entry{name: name, deflated: func(dst io.Writer) error {
		if err := copySpan(dst, f, span{0, uint64(f.Size)}, nil); err != nil {
			return fmt.Errorf("%s: %w", f.Path, err)
		}
		return nil
	}})
	return name
}

func (w *writer) addProcesses() {
	for i, program := range w.Images.Programs {
		// Most forks lead straight to an exec, and would only repeat their parent's mappings.
		idle := program.Forked && !program.Sampled && !slices.ContainsFunc(program.Logs, func(l *image.Log) bool { return l.Program == program })
		if !program.Selected || idle {
			continue
		}
		p := w.Profile.Processes[i]
		row := process{PID: p.PID, Name: text(p.Name), Start: p.Start, End: p.End, Mappings: []mapping{}, Dumps: []log{}, Maps: []log{}}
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
		w.manifest.Processes = append(w.manifest.Processes, row)
	}
}

func (w *writer) addLog(folder string, l *image.Log) log {
	row, seen := w.logs[l]
	if seen {
		return row
	}
	row = log{Path: text(l.Request.Path), PID: l.Request.PID, Started: l.Request.Started.UTC()}
	if l.Err != nil {
		row.content = missing(l.Err)
	} else {
		f, name := w.scope.share(l), entryName(folder, len(w.logs), l.Request.Path)
		if row.Entry = w.distinctLogs.first(f.Reader(), name); row.Entry == name {
			w.addFile(name, f)
		}
	}
	w.logs[l] = row
	return row
}

// addSources stores what a report would show, so the same policy decides what leaves the machine.
func (w *writer) addSources() {
	for _, path := range w.Profile.Sources.Paths() {
		row := source{Path: text(path)}
		file, err := w.Profile.Sources.Read(path)
		if err == nil {
			row.Modified = file.Modified
			row.Entry = w.addBytes(entryName("sources", len(w.manifest.Sources), path), []byte(strings.Join(file.Lines, "\n")+"\n"))
		} else if refusal := errors.Unwrap(err); refusal != nil {
			row.content = missing(refusal)
		} else {
			continue // there is no such file
		}
		w.manifest.Sources = append(w.manifest.Sources, row)
	}
}
