package symbolize

import (
	"cmp"
	"sync"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// codeSymbols holds the one symbol of each piece of JIT code.
type codeSymbols struct {
	mu     sync.Mutex
	byCode map[*jitcode.Code]*symbol
	// long has the line tables that are too long to read again for each batch of sites.
	long sync.Map
	// inlined has the functions of facts that were inlined somewhere, by inlinedKey.
	inlined sync.Map
}

func (c *codeSymbols) lines(code *jitcode.Code) jitcode.Lines {
	if known, ok := c.long.Load(code); ok {
		return known.(jitcode.Lines)
	}
	lines := code.Lines()
	if len(lines) > 4*batchSize {
		c.long.Store(code, lines)
	}
	return lines
}

// share returns the code's symbol. If it has none yet, it gets fresh, which may be nil.
func (c *codeSymbols) share(code *jitcode.Code, fresh *symbol) *symbol {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.byCode[code]; known != nil || fresh == nil {
		return known
	}
	if c.byCode == nil {
		c.byCode = map[*jitcode.Code]*symbol{}
	}
	c.byCode[code] = fresh
	return fresh
}

// nameJIT names those of the sites that are in JIT code, reading each line table once.
func (s *Symbolizer) nameJIT(sites []image.Site, namings []naming) {
	tables := map[*jitcode.Code]jitcode.Lines{}
	linesOf := func(code *jitcode.Code) jitcode.Lines {
		if tables[code] == nil {
			tables[code] = s.codes.lines(code)
		}
		return tables[code]
	}
	symbolOf := func(feed *image.Feed, code *jitcode.Code) *symbol {
		if known := s.codes.share(code, nil); known != nil {
			return known
		}
		if code.Details() != nil {
			return s.codes.share(code, jitSymbol(feed, code, nil))
		}
		return s.codes.share(code, jitSymbol(feed, code, linesOf(code)))
	}
	for i := range sites {
		site, n := &sites[i], &namings[i]
		if site.Doubt != nil {
			for _, code := range site.Doubt.Codes {
				symbolOf(site.Feed, code)
			}
		}
		if site.Code == nil {
			continue
		}
		n.symbol, n.offset = symbolOf(site.Feed, site.Code), site.Offset
		if n.symbol == nil || s.options.NoLines {
			continue
		}
		n.file = n.symbol.file
		if details := site.Code.Details(); details != nil {
			s.addPlaces(n, site.Feed, details.SpanAt(n.offset))
		}
		if n.symbol.inlining != nil {
			s.addInlining(n, linesOf(site.Code))
			continue
		}
		if !n.symbol.hasLines {
			continue
		}
		if line, ok := linesOf(site.Code).At(n.offset); ok {
			n.position = position{line.File, line.Line, line.Column}
		}
	}
}

// Symbol returns the name that outputs show for sampled code, and whether they withhold its machine code.
func (s *Symbolizer) Symbol(code *jitcode.Code) (name string, withheld bool) {
	sym := s.codes.byCode[code]
	if sym == nil {
		return "", false
	}
	return sym.Name, standIn.MatchString(sym.pattern)
}

// jitSymbol returns nil for code without a name.
func jitSymbol(feed *image.Feed, code *jitcode.Code, lines jitcode.Lines) *symbol {
	spelled := code.Name()
	if spelled == "" {
		return nil
	}
	name := feed.Parse(code)
	if code.Catalog.Cut[code] {
		name.Function += "…"
	}
	tree := inliningOf(code)
	return &symbol{
		Symbol:   model.Symbol{Name: spelled, Tier: name.Tier, Addr: code.Addr, Size: code.Size, Time: code.Time},
		function: jitFunction(name, ownLines(tree, lines)), feed: feed, code: code, hasLines: len(lines) > 0,
		file: name.File, inlining: tree, runtime: name.Runtime, pattern: name.Pattern,
	}
}

func jitFunction(name runtimes.Name, lines jitcode.Lines) function {
	if isMangled(name.Function) { // It was compiled from C++ or Rust, as to WebAssembly.
		name.Signature = cmp.Or(name.Signature, name.Function)
		name.Function, _ = demangled(name.Function)
	}
	f := function{
		identity: identity{
			kind: model.JIT, name: name.Function, signature: name.Signature,
			file: name.File, line: name.Line, column: name.Column,
		},
		start: name.Line, managed: name.Managed, plumbing: name.Plumbing,
	}
	if f.file == "" && f.line == 0 {
		// The first line differs between compilations, so only its file identifies the function.
		for _, l := range lines {
			if l.Line > 0 {
				f.file, f.start = l.File, l.Line
				break
			}
		}
	}
	return f
}
