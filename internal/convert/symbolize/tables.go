package symbolize

import (
	"cmp"
	"debug/elf"
	"hash/maphash"
	"path"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/format/objfile"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
)

// An identity decides which code counts as one function.
type identity struct {
	kind            model.Kind
	name, signature string
	file            string
	line, column    int32
	// unit and module stand in for the file where that is not known.
	unit, module string
	tier         string // only if tiers are split
}

type function struct {
	identity
	start             int32 // its first line
	managed, plumbing bool
	role              string // if its name tells one
}

// tables gives rows to what the jobs have found, in the order of the sites, so that they are reproducible.
type tables struct {
	p       *model.Profile
	view    *image.View
	options Options
	modules map[any]int32
	// functions is keyed by hash, and goes on to the next key after a collision.
	// Identities themselves would make it many times as large.
	functions  map[uint64]int32
	seed       maphash.Seed
	identities []*identity // by function
	symbols    []*symbol
}

func newTables(p *model.Profile, view *image.View, options Options, namings []*naming) *tables {
	frames, symbols := len(namings), 0
	for i := range namings {
		frames += len(namings[i].inlined)
		if s := namings[i].symbol; s != nil && !s.counted {
			s.counted, symbols = true, symbols+1
		}
	}
	p.Sites, p.Frames = make([]model.Site, 0, len(namings)), make([]model.Frame, 0, frames)
	p.Symbols, p.Functions = make([]model.Symbol, 0, symbols), make([]model.Function, 0, symbols+symbols/8+64)
	return &tables{
		p: p, view: view, options: options, modules: map[any]int32{},
		functions: make(map[uint64]int32, symbols), seed: maphash.MakeSeed(), symbols: make([]*symbol, 0, symbols),
	}
}

func (t *tables) addSite(site *image.Site, n *naming) {
	p := t.p
	row := model.Site{
		Kind: site.Kind, Module: t.module(site), Symbol: model.None, Offset: n.offset,
		Frame: int32(len(p.Frames)), FrameCount: int32(1 + len(n.inlined)),
	}
	frame := model.Frame{Site: int32(len(p.Sites)), File: n.file, Line: n.line, Column: n.column}
	switch {
	case n.open != nil:
		frame.Function, frame.Symbol = t.function(&n.open.function, row.Module), n.open.symbol
	case n.symbol == nil:
		frame.Function = t.unnamed(row)
	default:
		row.Symbol = t.symbol(n.symbol, row.Module)
		frame.Function, frame.Symbol = n.symbol.Function, n.symbol.Name
	}
	p.Sites = append(p.Sites, row)
	p.Frames = append(p.Frames, frame)
	for i, in := range n.inlined {
		p.Frames = append(p.Frames, model.Frame{
			Site: frame.Site, Function: t.function(in.function, row.Module), Depth: int32(i + 1),
			Symbol: in.symbol, File: in.file, Line: in.line, Column: in.column,
		})
	}
}

// unnamed returns the function that stands for all nameless code of a module.
func (t *tables) unnamed(site model.Site) int32 {
	f := function{identity: identity{kind: site.Kind}}
	if site.Module != model.None {
		f.module = t.p.Modules[site.Module].Name
		f.plumbing = site.Kind == model.Native && t.view.Images.Runtimes.IsPlumbing(f.module, "")
	}
	return t.function(&f, site.Module)
}

func (t *tables) symbol(s *symbol, module int32) int32 {
	if s.row == 0 {
		if t.options.SplitTiers {
			s.function.tier = s.Tier.Name
		}
		s.Function, s.Module = t.function(&s.function, module), module
		t.p.Symbols = model.Append(t.p.Symbols, s.Symbol)
		t.symbols = append(t.symbols, s)
		s.row = int32(len(t.symbols))
	}
	return s.row - 1
}

func (t *tables) function(f *function, module int32) int32 {
	hash := maphash.Comparable(t.seed, f.identity)
	row, seen := t.functions[hash]
	for ; seen && *t.identities[row] != f.identity; row, seen = t.functions[hash] {
		hash++
	}
	if !seen {
		row = int32(len(t.identities))
		t.functions[hash] = row
		t.identities = model.Append(t.identities, &f.identity)
		t.p.Functions = model.Append(t.p.Functions, model.Function{
			Name: f.name, File: f.file, Line: f.start, Column: f.column, Kind: f.kind, Module: module,
			Managed: f.managed, Plumbing: f.plumbing, Variant: f.signature + f.unit, Tier: f.tier,
		})
		if f.kind == model.Native && module != model.None {
			role := t.view.Images.Runtimes.NativeRole(t.p.Modules[module].Name, f.name)
			t.p.Functions[row].Role = cmp.Or(f.role, role)
		}
	}
	return row
}

func (t *tables) module(site *image.Site) int32 {
	var key any
	switch site.Kind {
	case model.JIT:
		key = site.Feed
	case model.Native:
		key = site.Binary
	case model.Kernel:
		key = perfdata.KernelPath
		if site.Region != nil {
			key = site.Region.Path
		}
	default:
		return model.None
	}
	row, seen := t.modules[key]
	if !seen {
		row = int32(len(t.p.Modules))
		t.modules[key] = row
		t.p.Modules = append(t.p.Modules, t.describeModule(site))
	}
	return row
}

func (t *tables) describeModule(site *image.Site) model.Module {
	m := model.Module{Kind: site.Kind, Path: perfdata.KernelPath, Arch: t.p.Meta.Arch}
	switch {
	case site.Kind == model.JIT:
		m.Path, m.FromMemory = site.Feed.Request.Path, site.Feed.Catalog.Book() != nil
		m.Arch = cmp.Or(objfile.Arch(elf.Machine(site.Feed.Catalog.Machine)), m.Arch)
		if r := site.Feed.Program.Runtime; r != nil {
			m.FrameType, m.LineLimit = r.FrameType, r.LineLimit
		}
	case site.Kind == model.Native:
		m.Path, m.Name, m.BuildID = site.Binary.Request.Path, site.Binary.Name, site.Binary.Request.BuildID
		if object, err := site.Binary.Open(); err == nil {
			m.BuildID, m.Base, m.Arch = object.BuildID, object.Base(), objfile.Arch(object.ELF.Machine)
			m.Code = codeSegment(object)
			m.Private = site.Binary.File().Private
		}
		return m
	case site.Region != nil:
		m.Path = site.Region.Path
		if t.options.KeepPrivate {
			m.Base = site.Region.Start
		}
	}
	m.Name = path.Base(m.Path)
	return m
}

func codeSegment(object *objfile.File) model.Segment {
	for _, p := range object.ELF.Progs {
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 {
			before := min(p.Vaddr%max(p.Align, 1), p.Off)
			return model.Segment{Addr: p.Vaddr - before, Offset: p.Off - before, Size: p.Filesz + before}
		}
	}
	return model.Segment{}
}
