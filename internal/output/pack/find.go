package pack

import (
	"cmp"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/objfile"
)

type fileKey struct {
	kind locate.Kind
	path text
	pid  int32
}

// A candidate is a file, or why it was missing, for some of the requests with one key.
type candidate struct {
	file    *locate.File
	missing *absence
	buildID string
	// variant, if not empty, tells it from other modules of its path.
	variant string
	started time.Time
}

func (p *Pack) buildIndex() error {
	p.index = map[fileKey][]candidate{}
	add := func(key fileKey, stored content, c candidate) {
		c.missing = stored.Missing
		if c.file == nil {
			c.file = p.files[stored.Entry]
		}
		// Every forked process lists the dumps that it inherits.
		repeated := c.file != nil && slices.Contains(p.index[key], c)
		if !repeated && (c.file != nil || c.missing != nil) {
			p.index[key] = append(p.index[key], c)
		}
	}
	m := &p.manifest
	if m.Kernel != nil {
		add(fileKey{kind: locate.KernelSymbols}, m.Kernel.content, candidate{})
	}
	tables := map[string]*lineTable{}
	for i, module := range m.Modules {
		key, c := fileKey{kind: locate.Binary, path: module.Path}, candidate{buildID: module.BuildID}
		if module.Path == locate.VDSOPath {
			key.kind = locate.VDSO
		}
		if p.Walked() {
			c.variant = strconv.Itoa(i)
		}
		if f := p.files[module.Entry]; f != nil {
			excerpt, err := p.readExcerpt(module.moduleParts, tables)
			if err != nil {
				return err
			}
			c.file = &locate.File{ReaderAt: &reduced{f, merge(module.Omitted), excerpt}, Size: f.Size, Path: f.Path}
			c.file.Private = module.Private
		}
		add(key, module.content, c)
	}
	for _, process := range m.Processes {
		if p.Walked() {
			break // Its dumps and maps have only the sampled code, which the sites refer to.
		}
		for _, l := range process.Dumps {
			add(fileKey{locate.Dump, l.Path, l.PID}, l.content, candidate{})
		}
		for _, l := range process.Maps {
			add(fileKey{kind: locate.PerfMap, pid: l.PID}, l.content, candidate{started: l.Started})
		}
	}
	for _, s := range m.Sources {
		var c candidate
		if f := p.files[s.Entry]; f != nil {
			c.file = &locate.File{
				ReaderAt: f, Size: f.Size, Path: f.Path, Vouched: true, Edited: s.Modified, Private: !s.Public,
			}
		}
		add(fileKey{kind: locate.Source, path: s.Path}, s.content, c)
	}
	return p.indexSourceMaps()
}

// readExcerpt decodes what stands for a module's DWARF. tables holds the entries that were decoded before.
func (p *Pack) readExcerpt(m moduleParts, tables map[string]*lineTable) (e image.Excerpt, err error) {
	e.Problems = diagnosticsOf(m.Warnings)
	if f := p.files[m.Debug]; f != nil {
		e.DebugFile, err = objfile.Open(f, f.Size)
		if err != nil {
			return e, damaged("its entry %q is unreadable (%v)", m.Debug, err)
		}
	}
	if m.Lines == "" {
		return e, nil
	}
	if tables[m.Lines] == nil {
		t := &lineTable{}
		if err := p.decode(m.Lines, t); err != nil {
			return e, err
		}
		if err := t.check(); err != nil {
			return e, damaged("its entry %q is not valid (%v)", m.Lines, err)
		}
		tables[m.Lines] = t
	}
	e.Source = packedLines{tables[m.Lines]}
	return e, nil
}

// Find implements locate.Locator.
func (p *Pack) Find(r locate.Request, accept func(*locate.File) error) (*locate.File, error) {
	var refused, recorded error
	for _, c := range p.candidates(r) {
		if c.file == nil {
			recorded = cmp.Or(recorded, error(c.missing))
			continue
		}
		if accept == nil {
			return c.file, nil
		}
		err := accept(c.file)
		if err == nil {
			return c.file, nil
		}
		refused = cmp.Or(refused, err)
	}
	if r.Kind == locate.Source && p.LacksSource() {
		recorded = cmp.Or(recorded, errNoSource)
	}
	return nil, cmp.Or(recorded, refused, fs.ErrNotExist)
}

func (p *Pack) candidates(r locate.Request) []candidate {
	key, matches := fileKey{kind: r.Kind, path: text(r.Path)}, func(candidate) bool { return true }
	switch r.Kind {
	case locate.KernelSymbols:
		key.path = ""
	case locate.Dump:
		key.pid = r.PID
	case locate.PerfMap:
		key.path, key.pid = "", r.PID
		matches = func(c candidate) bool { return c.started.Equal(r.Started) }
	case locate.Binary, locate.VDSO:
		// Recorders cut build ids, or pad them with zeros.
		id := strings.TrimRight(hex.EncodeToString(r.BuildID), "0")
		matches = func(c candidate) bool {
			return strings.HasPrefix(c.buildID, id) && (c.variant == "" || c.variant == r.Variant)
		}
	}
	return slices.DeleteFunc(slices.Clone(p.index[key]), func(c candidate) bool { return !matches(c) })
}

var errNoSource = errors.New("the pack was written with --no-source; name its folder with --symbol-dir")

var errOmitted = errors.New(
	"the pack holds only the code of sampled functions, and an interpreter's own only under record --all-frames")

// A reduced file does not pass off the zeros in place of omitted code as code.
type reduced struct {
	io.ReaderAt
	omitted []span // in order
	excerpt image.Excerpt
}

// Excerpt implements image.Excerpted.
func (r *reduced) Excerpt() image.Excerpt { return r.excerpt }

func (r *reduced) ReadAt(b []byte, offset int64) (int, error) {
	i := sort.Search(len(r.omitted), func(i int) bool { return r.omitted[i][1] > uint64(offset) })
	if i == len(r.omitted) || r.omitted[i][0] >= uint64(offset)+uint64(len(b)) {
		return r.ReaderAt.ReadAt(b, offset)
	}
	// it falls short either way
	n, _ := r.ReaderAt.ReadAt(b[:max(r.omitted[i][0], uint64(offset))-uint64(offset)], offset)
	return n, errOmitted
}
