// Package report works out what people read: the hottest functions, and more.
package report

import (
	"cmp"
	"slices"

	"github.com/jitscope/jitscope/internal/model"
)

// Row is the weight of a function's samples: those that end in it, and those that hold it.
type Row struct {
	Function    int32
	Self, Total int64
}

// Top returns the sampled functions of an event, those with the most samples of their own first.
func Top(p *model.Profile, event int) []Row {
	self := p.SelfWeights(event)
	rows := make([]Row, len(p.Functions))
	functionOf := func(frame int32) int32 { return p.Frames[frame].Function }
	for function, total := range p.Calls.Totals(self, len(rows), functionOf) {
		rows[function] = Row{Function: int32(function), Total: total}
	}
	for call, count := range self {
		if count > 0 {
			rows[p.Frames[p.Calls.Item[call]].Function].Self += count
		}
	}
	rows = slices.DeleteFunc(rows, func(r Row) bool { return r.Total == 0 })
	slices.SortFunc(rows, hotterFirst)
	return rows
}

func hotterFirst(a, b Row) int {
	return cmp.Or(cmp.Compare(b.Self, a.Self), cmp.Compare(b.Total, a.Total), cmp.Compare(a.Function, b.Function))
}

// rankedRows returns the first rows of the functions that a view shows. byFrame holds the weight of
// each frame's own samples in that view, and self that of each call. shape.Rows is not 0.
func rankedRows(p *model.Profile, byFrame, self []int64, shape Shape, shows func(function int32) bool) (rows []Row) {
	own := make([]int64, len(p.Functions))
	for frame, count := range byFrame {
		own[p.Frames[frame].Function] += count
	}
	// Totals cost far less for a few functions, so those that cannot make the table are left out.
	var least int64
	if !shape.ByTotal && shape.Rows != AllRows && len(own) > 0 {
		sorted := slices.Clone(own)
		slices.Sort(sorted)
		least = sorted[max(len(sorted)-shape.Rows, 0)]
	}
	rowOf := make([]int32, len(own))
	for function, count := range own {
		rowOf[function] = model.None
		if count >= least && shows(int32(function)) {
			rowOf[function] = int32(len(rows))
			rows = model.Append(rows, Row{Function: int32(function), Self: count})
		}
	}
	if len(rows) == 0 {
		return nil
	}
	rowOfFrame := make([]int32, len(p.Frames))
	for i := range p.Frames {
		rowOfFrame[i] = rowOf[p.Frames[i].Function]
	}
	for i, total := range p.Calls.Totals(self, len(rows), func(frame int32) int32 { return rowOfFrame[frame] }) {
		rows[i].Total = total
	}
	rows = slices.DeleteFunc(rows, func(r Row) bool { return r.Total == 0 })
	slices.SortFunc(rows, func(a, b Row) int {
		if shape.ByTotal && a.Total != b.Total {
			return cmp.Compare(b.Total, a.Total)
		}
		return hotterFirst(a, b)
	})
	return first(rows, shape, AllRows)
}
