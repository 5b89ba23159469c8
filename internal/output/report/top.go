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

// hottestRows returns the first n rows of Top that have samples of their own, with far less work.
// byFrame and self hold those samples for each frame and each call.
func hottestRows(p *model.Profile, byFrame, self []int64, n int) (rows []Row) {
	own := make([]int64, len(p.Functions))
	for frame, count := range byFrame {
		own[p.Frames[frame].Function] += count
	}
	counts := slices.DeleteFunc(slices.Clone(own), func(count int64) bool { return count == 0 })
	slices.Sort(counts)
	if len(counts) == 0 {
		return nil
	}
	rowOf := make([]int32, len(own))
	for function, count := range own {
		rowOf[function] = model.None
		if count >= counts[max(len(counts)-n, 0)] {
			rowOf[function] = int32(len(rows))
			rows = append(rows, Row{Function: int32(function), Self: count})
		}
	}
	rowOfFrame := make([]int32, len(p.Frames))
	for i := range p.Frames {
		rowOfFrame[i] = rowOf[p.Frames[i].Function]
	}
	for i, total := range p.Calls.Totals(self, len(rows), func(frame int32) int32 { return rowOfFrame[frame] }) {
		rows[i].Total = total
	}
	slices.SortFunc(rows, hotterFirst)
	return rows[:min(len(rows), n)]
}
