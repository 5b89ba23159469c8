package symbolize

import (
	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/format/facts"
	"github.com/jitscope/jitscope/internal/model"
)

type inlinedKey struct {
	feed     *image.Feed
	function int32
	tier     string // only if tiers are split
}

// addPlaces gives a site the position and inlined calls that a reader found for it. span may be nil.
func (s *Symbolizer) addPlaces(n *naming, feed *image.Feed, span *facts.Span) {
	if span == nil {
		return
	}
	functions := feed.Catalog.Book().Functions
	for depth, place := range span.Places {
		read := &functions[place.Function]
		at := position{read.File, place.Line, place.Column}
		if depth == 0 {
			n.position = at
			continue
		}
		key := inlinedKey{feed: feed, function: place.Function}
		if s.options.SplitTiers {
			key.tier = n.symbol.Tier.Name
		}
		n.inlined = append(n.inlined, inlined{symbol: read.Symbol, function: s.inlinedFunction(key), position: at})
	}
}

func (s *Symbolizer) inlinedFunction(key inlinedKey) *function {
	known, ok := s.codes.inlined.Load(key)
	if !ok {
		f := jitFunction(key.feed.ParseFunction(key.function), nil)
		f.tier = key.tier
		known, _ = s.codes.inlined.LoadOrStore(key, &f)
	}
	return known.(*function)
}

// positionsIn is model.Code.Positions for code that a reader found.
func (c *codeReader) positionsIn(sym *symbol, offset uint64) (positions []model.Position) {
	span := sym.code.Details().SpanAt(offset)
	if span == nil {
		return nil
	}
	for _, place := range span.Places {
		file := sym.code.Catalog.Book().Functions[place.Function].File
		positions = append(positions, c.originals.shown(sym, position{file, place.Line, place.Column}))
	}
	return positions
}
