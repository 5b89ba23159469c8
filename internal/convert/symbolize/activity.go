package symbolize

import (
	"fmt"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// unitOfName returns the fields of a Compilation that say which function some code is of.
func unitOfName(name runtimes.Name, code *jitcode.Code) model.Compilation {
	if name.Generic {
		name.Signature += fmt.Sprintf("@%x", code.Addr) // Its symbol need not tell its types.
	}
	return model.Compilation{
		Name: name.Function, Variant: name.Signature, File: name.File, Line: name.Line, Column: name.Column,
		Managed: name.Managed,
	}
}

// sampledUnits returns what outputs show of each sampled function. A pack lists its loads by that.
func (s *Symbolizer) sampledUnits() map[model.Compilation]model.Compilation {
	s.caches.Lock()
	defer s.caches.Unlock()
	if s.units == nil {
		s.units = map[model.Compilation]model.Compilation{}
		for _, sym := range s.symbols {
			if sym.code == nil {
				continue
			}
			unit := unitOfName(sym.feed.Parse(sym.code), sym.code)
			shown, f := unit, &sym.function
			shown.Name = f.name
			if unit.File != "" {
				shown.File, shown.Line, shown.Column = f.file, f.line, f.column
			}
			s.units[unit], s.units[shown] = shown, shown
		}
	}
	return s.units
}

// Loads visits the loads of a feed, if it has times. Functions that were never sampled get no names.
func (s *Symbolizer) Loads(feed *image.Feed, visit func(model.Compilation)) {
	units := s.sampledUnits()
	show := func(c model.Compilation) {
		time, size, tier := c.Time, c.Size, c.Tier
		c.Process, c.Time, c.Size, c.Tier = 0, 0, 0, model.Tier{}
		c = units[c]
		c.Process, c.Time, c.Size, c.Tier = s.view.Row(feed.Program), time, size, tier
		visit(c)
	}
	switch {
	case feed.Summary != nil:
		for _, c := range feed.Summary.Loads {
			show(c)
		}
	case feed.Catalog != nil && feed.Catalog.Clock == nil:
		for i := range feed.Catalog.Codes {
			code := &feed.Catalog.Codes[i]
			if o := &s.options; o.To != 0 && (code.Time < o.From || code.Time >= o.To) {
				continue
			}
			name := feed.Parse(code)
			if code.Details() != nil && name.Tier.Level == model.Interpreted || name.Fragment {
				continue // Bytecode is not compiled, and a fragment comes with its function.
			}
			c := unitOfName(name, code)
			_, sampled := units[c]
			c.Time, c.Size, c.Tier = code.Time, code.Size, name.Tier
			if sampled && code.Tier() == "" && isForLoop(code, name.Tier, s.arch) {
				c.Tier.Name += model.OSRSuffix
			}
			show(c)
		}
	}
}
