package symbolize

import (
	"github.com/jitscope/jitscope/internal/jitcode"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// nameJIT names sites of one piece of JIT code.
func (s *symbolizer) nameJIT(sites []int32) {
	code := s.images.Sites[sites[0]].Code
	spelled := code.Name()
	if spelled == "" {
		return
	}
	name, lines := runtimes.Parse(spelled), code.Lines()
	sym := &symbol{
		Symbol:   model.Symbol{Name: spelled, Tier: name.Tier, Addr: code.Addr, Size: code.Size, Time: code.Time},
		function: jitFunction(name, lines), code: code,
	}
	for _, site := range sites {
		n := naming{symbol: sym, offset: s.images.Sites[site].Offset}
		if !s.options.NoLines {
			n.file = name.File
			if line, ok := lines.At(n.offset); ok {
				n.position = position{line.File, line.Line, line.Column}
			}
		}
		s.namings[site] = n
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
