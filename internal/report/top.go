// Package report works out what people read: the hottest functions, and more.
package report

import (
	"cmp"
	"slices"

	"github.com/jitscope/jitscope/internal/model"
)

// Row is a function's samples: those that end in it, and those that hold it.
type Row struct {
	Function    int32
	Self, Total int64
}

// Top returns the sampled functions of an event, those with the most samples of their own first.
func Top(p *model.Profile, event int) []Row {
	self := p.SelfCounts(event)
	rows := make([]Row, len(p.Functions))
	for function, total := range p.Calls.Totals(self, len(rows), func(frame int32) int32 { return p.Frames[frame].Function }) {
		rows[function] = Row{Function: int32(function), Total: total}
	}
	for call, count := range self {
		if count > 0 {
			rows[p.Frames[p.Calls.Item[call]].Function].Self += count
		}
	}
	rows = slices.DeleteFunc(rows, func(r Row) bool { return r.Total == 0 })
	slices.SortFunc(rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(b.Self, a.Self), cmp.Compare(b.Total, a.Total), cmp.Compare(a.Function, b.Function))
	})
	return rows
}
