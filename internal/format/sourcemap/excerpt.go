package sourcemap

import "github.com/jitscope/jitscope/internal/model"

// Origins says where the parts of one generated script come from.
type Origins interface {
	Position(Point) (Origin, bool)
	Function(Function) (Origin, bool)
}

// Excerpt is what a map says of sampled code, or why it says nothing. It implements Origins, and holds no source text.
type Excerpt struct {
	Positions map[Point]Origin
	Functions map[Function]Origin
	Problem   model.Diagnostic
}

// NewExcerpt returns an empty Excerpt.
func NewExcerpt() *Excerpt {
	return &Excerpt{Positions: map[Point]Origin{}, Functions: map[Function]Origin{}}
}

// Position implements Origins.
func (e *Excerpt) Position(p Point) (Origin, bool) {
	o, found := e.Positions[p]
	return o, found
}

// Function implements Origins.
func (e *Excerpt) Function(f Function) (Origin, bool) {
	o, found := e.Functions[f]
	return o, found
}

// Excerpted is a file that stands for a script and its map, as in a pack.
type Excerpted interface{ MapExcerpt() *Excerpt }
