package html

import (
	"fmt"
	"slices"

	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/output/report"
)

// activityData lists every compilation, in time order. web/activity.js describes its fields.
type activityData struct {
	Time []int64  `json:"time"`
	Size []uint64 `json:"size"`
	Tier []int32  `json:"tier"`
	Unit []int32  `json:"unit"`
	// Again lists the rows that replace optimized code.
	Again []int `json:"again"`
	// A unit is one process's sampled function. One without a name stands for all its other code.
	Units []unit `json:"units"`
	// UnitOf pairs sampled functions with their units: function, unit, function, unit…
	UnitOf []int32 `json:"unitOf"`
	// Partial says that some runtime told only of its sampled code.
	Partial bool `json:"partial,omitempty"`
}

type unit struct {
	Name    string `json:"name"`
	Where   string `json:"where"`
	Process int32  `json:"process"`
}

func newActivityData(p *model.Profile, tiers *table[tier]) *activityData {
	all := report.Compilations(p)

	type load struct {
		time, size uint64
		name       string
	}
	sampled := make(map[load]int32, len(p.Symbols))
	for _, s := range p.Symbols {
		sampled[load{s.Time, s.Size, p.Functions[s.Function].Name}] = s.Function
	}
	n := len(all)
	d := &activityData{
		Time: make([]int64, n), Size: make([]uint64, n), Tier: make([]int32, n), Unit: make([]int32, n),
		Units: []unit{}, UnitOf: []int32{}, Again: []int{},
		Partial: slices.ContainsFunc(p.Modules, func(m model.Module) bool { return m.FromMemory }),
	}
	for i, again := range report.Repeats(p, all) {
		if again {
			d.Again = append(d.Again, i)
		}
	}
	units, pairs := newTable[model.Compilation](), newTable[[2]int32]()
	for i, c := range all {
		d.Time[i], d.Size[i], d.Tier[i] = micros(p, c.Time), c.Size, tiers.row(tierOf(model.JIT, c.Tier))
		function, found := sampled[load{c.Time, c.Size, c.Name}]
		c.Time, c.Size, c.Tier = 0, 0, model.Tier{}
		d.Unit[i] = units.row(c)
		if found {
			pairs.row([2]int32{function, d.Unit[i]})
		}
	}
	for _, c := range units.rows {
		where := c.File
		if where != "" && c.Line > 0 {
			where = fmt.Sprintf("%s:%d", where, c.Line)
		}
		d.Units = append(d.Units, unit{model.Printable(c.Name), model.Printable(where), c.Process})
	}
	for _, pair := range pairs.rows {
		d.UnitOf = append(d.UnitOf, pair[:]...)
	}
	return d
}
