package image

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"strings"
	"sync"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/debuginfo"
	"github.com/jitscope/jitscope/internal/format/objfile"
	"github.com/jitscope/jitscope/internal/model"
)

// debugData is the debuginfo.Source of a binary. It looks for other files only
// once it is asked something that the binary itself does not answer.
type debugData struct {
	binary *Binary
	object *objfile.File
	// excerpt is empty unless the binary comes from a pack.
	excerpt Excerpt

	separate func() debugFile
	mini     func() *objfile.File
	dwarf    func() *debuginfo.Info // nil without any
	// lesser is what stands in for DWARF: a pack's excerpt, or else Go's own table.
	lesser func() debuginfo.Source

	mu       sync.Mutex
	opened   *debuginfo.Info
	openedAt string
	problems []model.Diagnostic
}

type debugFile struct {
	object *objfile.File // nil if none was found
	path   string
}

func newDebugData(b *Binary, object *objfile.File) *debugData {
	d := &debugData{binary: b, object: object, excerpt: excerptOf(b)}
	d.separate = sync.OnceValue(d.separateOrExcerpt)
	d.mini = sync.OnceValue(d.readMini)
	d.dwarf = sync.OnceValue(d.openDWARF)
	d.lesser = sync.OnceValue(func() debuginfo.Source {
		if d.excerpt.Source != nil {
			return d.excerpt.Source
		}
		return debuginfo.Go(object)
	})
	return d
}

func (d *debugData) Symbol(addr uint64) (objfile.Symbol, bool) {
	// The binary comes first, so that a debug file adds names but changes none.
	if s, ok := d.object.Lookup(addr); ok || d.object.InPLT(addr) {
		return s, ok
	}
	complete := d.object.HasFullSymbols()
	for _, next := range []func() *objfile.File{func() *objfile.File { return d.separate().object }, d.mini} {
		if other := next(); other != nil {
			if s, ok := other.Lookup(addr); ok {
				return s, true
			}
			complete = complete || other.HasFullSymbols()
		}
	}
	if s, ok := d.lesser().Symbol(addr); ok {
		return s, true
	}
	if !complete && d.dwarf() != nil {
		return d.dwarf().Symbol(addr)
	}
	return objfile.Symbol{}, false
}

func (d *debugData) Frames(addr uint64) []debuginfo.Frame {
	// Stubs have no source, and to learn that from DWARF takes a visit to every unit.
	if d.object.InPLT(addr) || d.dwarf() == nil {
		return d.lesser().Frames(addr)
	}
	return d.dwarf().Frames(addr)
}

func (d *debugData) Spans(start, end uint64) iter.Seq[debuginfo.Span] {
	if d.object.InPLT(start) || d.dwarf() == nil {
		return d.lesser().Spans(start, end)
	}
	return d.dwarf().Spans(start, end)
}

func (d *debugData) openDWARF() *debuginfo.Info {
	file := debugFile{d.object, d.binary.file.Path}
	if !debuginfo.Present(file.object) {
		file = d.separate()
		if file.object == nil || !debuginfo.Present(file.object) {
			return nil
		}
	}
	info := debuginfo.New(file.object, &companions{debugData: d, of: file})
	d.mu.Lock()
	defer d.mu.Unlock()
	d.opened, d.openedAt = info, file.path
	return info
}

func (d *debugData) readMini() *objfile.File {
	mini, err := d.object.MiniDebugInfo()
	if err != nil {
		d.report(damaged(d.binary.file.Path, "only its exported functions have names", err))
	}
	return mini
}

func (d *debugData) findSeparate() debugFile {
	if debuginfo.Present(d.object) && d.object.HasFullSymbols() {
		return debugFile{}
	}
	link, checksum := d.object.DebugLink()
	r := locate.Request{
		Kind: locate.DebugFile, BuildID: d.object.BuildID, Aliases: []string{d.binary.file.Path},
		Path: locate.Undeleted(d.binary.Request.Path),
	}
	if link != "" {
		r.Link = path.Base(link)
	}
	matches := func(other *objfile.File) bool {
		if len(r.BuildID) > 0 && len(other.BuildID) > 0 {
			return bytes.Equal(other.BuildID, r.BuildID)
		}
		if link == "" {
			return false
		}
		sum, err := other.Checksum()
		return err == nil && sum == checksum
	}
	// A file with only symbols is the second choice.
	var secondChoice bool
	found, problem := d.find(r, matches, func(other *objfile.File) bool {
		secondChoice = secondChoice || other.HasFullSymbols() && !d.object.HasFullSymbols()
		return debuginfo.Present(other)
	})
	if found.object == nil && secondChoice {
		found, _ = d.find(r, matches, (*objfile.File).HasFullSymbols)
	}
	d.report(problem)
	return found
}

// find returns the first file that matches and is of use, or else what went wrong, if anything did.
func (d *debugData) find(
	r locate.Request, matches, useful func(*objfile.File) bool,
) (found debugFile, problem model.Diagnostic) {
	_, err := d.binary.files.Find(r, func(f *locate.File) error {
		object, err := objfile.Open(f, f.Size)
		switch {
		case err == nil && matches(object):
			if useful(object) {
				found = debugFile{object, f.Path}
				return nil
			}
		case path.Base(f.Path) != path.Base(r.Link) && !strings.Contains(f.Path, ".build-id"):
			// Nothing claimed that this is the file.
		case err != nil:
			problem = damaged(f.Path, "it was not used", err)
		case debuginfo.Present(object):
			problem = model.Diagnostic{
				Code: "wrong-debug-file", Path: f.Path,
				Message: "it was not used, because it is of another build of " + d.binary.Name,
				Fix:     "put the recorded build's debug file in a folder given with --symbol-dir",
			}
		}
		return fs.ErrNotExist
	})
	if err == nil {
		return found, model.Diagnostic{}
	}
	if server := new(*locate.ServerError); errors.As(err, server) {
		problem = model.Diagnostic{
			Code: "debuginfod", Path: (*server).Server,
			Message: fmt.Sprintf("debug files were not fetched: %v", (*server).Err),
			Fix:     "check DEBUGINFOD_URLS, or allow more seconds in DEBUGINFOD_TIMEOUT; --no-lines asks no server",
		}
	}
	return debugFile{}, problem
}

func damaged(path, loss string, err error) model.Diagnostic {
	return model.Diagnostic{
		Code: "damaged-debug-info", Path: path, Message: fmt.Sprintf("%s: %v", loss, err),
		Fix: "build or install the file again; --no-lines skips source lines",
	}
}

func (d *debugData) report(problem model.Diagnostic) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if problem.Code != "" {
		d.problems = append(d.problems, problem)
	}
}

// DebugFile returns the binary's separate debug file, or nil.
func (b *Binary) DebugFile() *objfile.File {
	if d, ok := b.Source().(*debugData); ok {
		return d.separate().object
	}
	return nil
}

// DebugProblems says what has gone wrong so far with the binary's debug data.
// To have none is no problem.
func (b *Binary) DebugProblems() (problems []model.Diagnostic) {
	d := b.debug.Load()
	if d == nil {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.opened != nil && d.opened.Err() != nil {
		problems = append(problems,
			damaged(d.openedAt, "some source lines and inlined functions are missing", d.opened.Err()))
	}
	return append(problems, d.problems...)
}
