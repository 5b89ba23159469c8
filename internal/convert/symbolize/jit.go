package symbolize

import (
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
			tables[code] = code.Lines()
		}
		return tables[code]
	}
	for i, site := range sites {
		if site.Kind != model.JIT {
			continue
		}
		sym := s.codes.share(site.Code, nil)
		if sym == nil {
			if sym = s.codes.share(site.Code, jitSymbol(site.Code, linesOf(site.Code))); sym == nil {
				continue
			}
		}
		n := &namings[i]
		if n.symbol, n.offset = sym, site.Offset; s.options.NoLines {
			continue
		}
		if n.file = sym.file; sym.hasLines {
			if line, ok := linesOf(site.Code).At(n.offset); ok {
				n.position = position{line.File, line.Line, line.Column}
			}
		}
	}
}

// jitSymbol returns nil for code without a name.
func jitSymbol(code *jitcode.Code, lines jitcode.Lines) *symbol {
	spelled := code.Name()
	if spelled == "" {
		return nil
	}
	name := runtimes.Parse(spelled)
	return &symbol{
		Symbol:   model.Symbol{Name: spelled, Tier: name.Tier, Addr: code.Addr, Size: code.Size, Time: code.Time},
		function: jitFunction(name, lines), code: code, hasLines: len(lines) > 0, file: name.File,
	}
}

func jitFunction(name runtimes.Name, lines jitcode.Lines) function {
	f := function{
		identity: identity{kind: model.JIT, name: name.Function, signature: name.Signature, file: name.File, line: name.Line, column: name.Column},
		start:    name.Line, managed: name.Managed, plumbing: name.Plumbing,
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
