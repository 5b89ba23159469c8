package image

import (
	"slices"

	"github.com/jitscope/jitscope/internal/model"
)

// View ties the rows of one profile to the registry.
type View struct {
	Images *Registry
	// Sites has the number of each of the profile's sites, and Programs each of its processes.
	Sites    []int32
	Programs []*Program

	rows    map[*Program]int32
	sampled map[*Program]bool
}

// NewView returns the view of some sites and sampled programs.
// Their ancestors get rows too, as far as keep accepts them.
func NewView(images *Registry, sites []int32, sampled []*Program, keep func(*Program) bool) *View {
	v := &View{Images: images, Sites: sites, rows: map[*Program]int32{}, sampled: map[*Program]bool{}}
	for _, p := range sampled {
		v.sampled[p] = true
		for ; p != nil && v.Row(p) == model.None && keep(p); p = p.Parent {
			v.rows[p] = 0
			v.Programs = append(v.Programs, p)
		}
	}
	slices.SortFunc(v.Programs, func(a, b *Program) int { return int(a.Number - b.Number) })
	for row, p := range v.Programs {
		v.rows[p] = int32(row)
	}
	return v
}

// Site returns the site of a row.
func (v *View) Site(row int) *Site { return &v.Images.Sites[v.Sites[row]] }

// Row returns a program's row, or model.None.
func (v *View) Row(p *Program) int32 {
	if row, ok := v.rows[p]; ok {
		return row
	}
	return model.None
}

// Sampled reports whether the profile has samples of a program.
func (v *View) Sampled(p *Program) bool { return v.sampled[p] }

// Feeds returns the feeds that sampled programs have made.
func (v *View) Feeds() (feeds []*Feed) {
	for _, p := range v.Programs {
		for _, f := range p.Feeds {
			if f.Program == p && v.sampled[p] {
				feeds = append(feeds, f)
			}
		}
	}
	return feeds
}
