package symbolize

import (
	"fmt"
	"slices"

	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/model"
)

// An opening is what can be said of a site where several pieces of code are candidates.
type opening struct {
	function function
	// symbol is their common spelling, or empty.
	symbol string
	// several is set if they are not all one function.
	several bool
}

// open returns nil if no candidate has a name.
func (s *Symbolizer) open(doubt *jitcode.Doubt) *opening {
	var functions []*function
	var spellings []string
	for _, code := range doubt.Codes {
		sym := s.codes.byCode[code]
		if sym == nil {
			continue
		}
		// The tiers of one function are one candidate.
		if !slices.ContainsFunc(functions, func(f *function) bool { return f.identity == sym.function.identity }) {
			functions = append(functions, &sym.function)
		}
		spellings = append(spellings, sym.Name)
	}
	if len(functions) == 0 {
		return nil
	}
	if len(functions) == 1 && !doubt.More {
		o := &opening{function: *functions[0]}
		if len(slices.Compact(spellings)) == 1 {
			o.symbol = spellings[0]
		}
		return o
	}
	return &opening{several: true, function: function{
		identity: identity{kind: model.JIT, name: either(functions, doubt.More)},
		managed:  slices.ContainsFunc(functions, func(f *function) bool { return f.managed }),
	}}
}

func either(functions []*function, more bool) string {
	switch first := functions[0].name; {
	case more:
		return first + " or many others"
	case len(functions) == 2:
		return first + " or " + functions[1].name
	default:
		return fmt.Sprintf("%s or %d others", first, len(functions)-1)
	}
}

// outdated is for code that a map names for another moment, with code freed in between.
func outdated(sym *symbol) *opening {
	name := sym.function.name + " or other code"
	return &opening{several: true, function: function{identity: identity{kind: model.JIT, name: name}, managed: true}}
}
