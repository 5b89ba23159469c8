package pack

import (
	"cmp"
	"debug/elf"
	"fmt"
	"io"
	"strings"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/jitnote"
	"github.com/jitscope/jitscope/internal/format/objfile"
	"github.com/jitscope/jitscope/internal/format/sourcemap"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/jitdump"
)

// Shown is what outputs show of code.
type Shown interface {
	// Symbol returns the name of sampled code, and whether its machine code is withheld.
	Symbol(*jitcode.Code) (name string, withheld bool)
	// Callee names the code at an address as seen from other code, or returns "".
	Callee(feed *image.Feed, from *jitcode.Code, addr uint64) string
	// Loads visits all loads of a feed.
	Loads(*image.Feed, func(model.Compilation))
	// HasCode reports whether the machine code of a native symbol is shown.
	HasCode(b *image.Binary, symbol string) bool
	// HasLines reports whether the lines of a binary are shown.
	HasLines(*image.Binary) bool
	// SourceMaps returns, by script, what its map says of the sampled code.
	SourceMaps() map[string]*sourcemap.Excerpt
}

var oneLine = strings.NewReplacer("\n", " ", "\x00", " ")

// feedKinds has the manifest's word for each kind of feed.
var feedKinds = map[locate.Kind]string{locate.Dump: "dump", locate.PerfMap: "map", locate.Facts: "facts"}

// A storedFeed is the sampled code of a feed, which the pack holds as a new dump or map.
type storedFeed struct {
	*image.Feed
	row   int
	codes []*jitcode.Code
	index map[*jitcode.Code]int32
	// ran holds the code that surely ran. Of a mere candidate, the pack has no machine code.
	ran map[*jitcode.Code]bool
}

func (w *writer) feed(f *image.Feed) *storedFeed {
	if w.feedOf[f] == nil {
		w.feedOf[f] = &storedFeed{
			Feed: f, row: len(w.feeds), index: map[*jitcode.Code]int32{}, ran: map[*jitcode.Code]bool{},
		}
		w.feeds = append(w.feeds, w.feedOf[f])
	}
	return w.feedOf[f]
}

func (f *storedFeed) add(code *jitcode.Code) int32 {
	if _, seen := f.index[code]; !seen {
		f.index[code] = int32(len(f.codes))
		f.codes = append(f.codes, code)
	}
	return f.index[code]
}

// jitSite notes a site in generated code, and returns its row.
func (w *writer) jitSite(s *image.Site) site {
	f := w.feed(s.Feed)
	row := site{Kind: jitSite, Feed: &f.row}
	switch {
	case f.Superseded: // Its names are another program's.
	case s.Code != nil:
		row.Code, row.Offset = new(f.add(s.Code)), address(s.Offset)
		row.Outdated = s.Era != nil && s.Era.Outdated
		f.ran[s.Code] = true
	case s.Doubt != nil:
		row.More = s.Doubt.More
		for _, code := range s.Doubt.Codes {
			row.Candidates = append(row.Candidates, f.add(code))
		}
	}
	return row
}

func (w *writer) addFeeds() error {
	for _, f := range w.feeds {
		row := feed{
			Kind: feedKinds[f.Request.Kind], Path: text(f.Request.Path), PID: f.Request.PID, Time: f.Time,
			Process: optional(w.View.Row(f.Program)), Runtime: runtimeName(f.Program),
			Untimed: text(f.Untimed), Superseded: f.Superseded,
		}
		if len(f.Runtimes) > 0 {
			row.Grammar = f.Runtimes[0].Name
		}
		if f.Err != nil {
			row.content = missing(f.Err)
		} else if err := w.addCode(f, &row); err != nil {
			return err
		}
		w.manifest.Feeds = append(w.manifest.Feeds, row)
	}
	return nil
}

func (w *writer) addCode(f *storedFeed, row *feed) error {
	if f.Catalog.Damage != nil {
		row.Damage = text(f.Catalog.Damage.Error())
	}
	for i, code := range f.codes {
		if f.Catalog.Cut[code] {
			row.Cut = append(row.Cut, int32(i))
		}
	}
	folder, write := "dumps", w.writeDump
	if f.Catalog.NamesOnly {
		folder, write, row.NamesOnly = "maps", w.writeMap, true
	} else if f.Catalog.Book() != nil {
		folder, write, row.Facts = "facts", w.writeFacts, true
	}
	row.Entry = entryName(folder, f.row, f.Request.Path)
	w.entries = append(w.entries, &entry{name: row.Entry, deflated: func(dst io.Writer) error {
		if err := write(dst, f); err != nil {
			return fmt.Errorf("%s: %w", f.Catalog.Path, err)
		}
		return nil
	}})
	s := w.summarize(f)
	if len(s.Calls)+len(s.Loads) == 0 {
		return nil
	}
	encoded, err := encodeJSON(s)
	row.Summary = w.addJSON(row.Entry+".json", encoded)
	return err
}

// machineCode returns nil for code that the pack must not or cannot hold.
func (w *writer) machineCode(f *storedFeed, code *jitcode.Code) []byte {
	if _, withheld := w.Shown.Symbol(code); withheld || !f.ran[code] {
		return nil
	}
	bytes, _ := code.Bytes() // Without them, a listing says that there are none.
	return bytes
}

func (w *writer) writeMap(dst io.Writer, f *storedFeed) error {
	for _, code := range f.codes {
		name, _ := w.Shown.Symbol(code)
		if _, err := fmt.Fprintf(dst, "%x %x %s\n", code.Addr, code.Size,
			oneLine.Replace(cmp.Or(name, "?"))); err != nil {
			return err
		}
	}
	return nil
}

// writeDump writes the line tables as they were understood, so that they need no repair when they are read.
func (w *writer) writeDump(dst io.Writer, f *storedFeed) error {
	pid := uint32(f.Request.PID)
	out := jitdump.NewWriter(dst, jitdump.Header{PID: pid, Machine: f.Catalog.Machine})
	for i, code := range f.codes {
		if err := w.writeNote(dst, out, code); err != nil {
			return err
		}
		table := jitdump.DebugInfo{Addr: code.Addr}
		for _, l := range code.Lines() {
			entry := jitdump.DebugEntry{
				Addr: code.Addr + uint64(l.Offset), Line: l.Line, Discriminator: l.Column, File: l.File,
			}
			table.Entries = append(table.Entries, entry)
		}
		if len(table.Entries) > 0 {
			if err := out.WriteDebugInfo(code.Time, table); err != nil {
				return err
			}
		}
		load := jitdump.Load{PID: pid, TID: pid, VMA: code.Addr, Addr: code.Addr, Index: uint64(i)}
		load.Name, _ = w.Shown.Symbol(code)
		load.Code = w.machineCode(f, code)
		if load.Code == nil {
			load.Code = make([]byte, code.Size)
		}
		if err := out.WriteLoad(code.Time, load); err != nil {
			return err
		}
	}
	return out.Flush()
}

// writeNote writes the code's tier and inlined calls, if its dump gave any.
func (w *writer) writeNote(dst io.Writer, out *jitdump.Writer, code *jitcode.Code) error {
	calls := code.Inlined()
	if code.Tier() == "" && len(calls) == 0 {
		return nil
	}
	if err := out.Flush(); err != nil {
		return err
	}
	_, err := dst.Write(jitnote.DetailsRecord(code.Time, code.Addr, code.Tier(), calls))
	return err
}

// summarize gathers what listings and the view of JIT activity show of the code that is left out.
func (w *writer) summarize(f *storedFeed) *summary {
	s := &summary{}
	names, functions, tiers := intern(&s.Names), intern(&s.Functions), intern(&s.Tiers)
	arch := cmp.Or(objfile.Arch(elf.Machine(f.Catalog.Machine)), w.Profile.Meta.Arch)
	for i, code := range f.codes {
		for _, to := range callTargets(&w.decoder, arch, w.machineCode(f, code), code.Addr) {
			if name := w.Shown.Callee(f.Feed, code, to); name != "" {
				s.Calls = append(s.Calls, [3]int64{int64(i), int64(to - code.Addr), int64(names.add(text(name)))})
			}
		}
	}
	if !w.View.Sampled(f.Program) {
		return s
	}
	var last uint64
	w.Shown.Loads(f.Feed, func(c model.Compilation) {
		function := functions.add(compiled{text(c.Name), text(c.Variant), text(c.File), c.Line, c.Column, c.Managed})
		tier := tiers.add(tier{text(c.Tier.Name), c.Tier.Level})
		s.Loads = append(s.Loads, [4]int64{int64(c.Time - last), int64(c.Size), int64(function), int64(tier)})
		last = c.Time
	})
	return s
}
