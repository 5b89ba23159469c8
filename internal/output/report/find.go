package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
)

// Find returns the sampled functions that a user means by query, hottest first:
// those with that name, or else those that fit it ever more loosely.
func Find(p *model.Profile, query string) []Row {
	symbols := map[int32]bool{}
	for _, frame := range p.Frames {
		if frame.Symbol == query {
			symbols[frame.Function] = true
		}
	}
	rows, lower := Top(p, p.Meta.Event), strings.ToLower(query)
	for _, fits := range []func(int32, *model.Function) bool{
		func(_ int32, f *model.Function) bool { return f.Name == query },
		func(_ int32, f *model.Function) bool { return Selector(p, f) == query || f.Label == query },
		func(i int32, _ *model.Function) bool { return symbols[i] },
		func(_ int32, f *model.Function) bool { return f.Line > 0 && endsWithPart(Where(p, f), query, "/") },
		func(_ int32, f *model.Function) bool { return endsWithPart(f.Name, query, ".:") },
		func(_ int32, f *model.Function) bool {
			return strings.Contains(strings.ToLower(cmp.Or(f.Name, f.Label)), lower)
		},
	} {
		found := slices.DeleteFunc(slices.Clone(rows), func(r Row) bool {
			return !fits(r.Function, &p.Functions[r.Function])
		})
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

// Selector returns a query for which Find returns this function alone.
func Selector(p *model.Profile, f *model.Function) string {
	if f.Label == f.Name {
		return model.Printable(f.Name + " (" + Where(p, f) + ")")
	}
	return model.Printable(f.Label)
}

func endsWithPart(text, end, separators string) bool {
	rest, ok := strings.CutSuffix(text, end)
	return ok && (rest == "" || strings.IndexByte(separators, rest[len(rest)-1]) >= 0)
}
