package symbolize

import (
	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/model"
)

// A short run touches thousands of functions of a runtime and the C library. To list and pack them takes
// longer than the program's code does, and few people read them.

// hotPerMille is the share of the samples that such a function needs of its own to keep its machine code.
const hotPerMille = 1

type nativeName struct {
	binary *image.Binary
	symbol string
}

// findHot returns the native symbols that have that share of some event's samples.
func (s *Symbolizer) findHot(p *model.Profile) map[nativeName]bool {
	type key struct {
		symbol *symbol
		event  uint16
	}
	counts := map[key]int{}
	for i, stack := range p.Samples.Stack {
		if stack == model.None {
			continue
		}
		if sym := s.namings[p.Stacks.Item[stack]].symbol; sym != nil && sym.binary != nil {
			counts[key{sym, p.Samples.Event[i]}]++
		}
	}
	hot := map[nativeName]bool{}
	for k, count := range counts {
		if 1000*count >= hotPerMille*p.Events[k.event].Samples {
			hot[nativeName{k.symbol.binary, k.symbol.Name}] = true
		}
	}
	return hot
}

// HasLines reports whether the lines of a binary are shown.
func (s *Symbolizer) HasLines(b *image.Binary) bool {
	isLeftOut := s.options.LessRuntimeCode && s.images.Runtimes.IsPlumbing(b.Name, "")
	return !s.options.NoLines && !isLeftOut
}

// HasCode reports whether the machine code of a native symbol is shown. It is valid after Finish.
func (s *Symbolizer) HasCode(b *image.Binary, symbol string) bool {
	if !s.options.LessRuntimeCode {
		return true
	}
	if r := s.images.Runtimes.OfBinary(b.Name); (r == nil || r.NewReader == nil) && !b.IsCLibrary() {
		return true
	}
	return s.hot[nativeName{b, symbol}] && !s.images.Runtimes.IsPlumbing(b.Name, symbol)
}
