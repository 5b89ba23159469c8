package html

import (
	"io"

	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/output/report"
)

// diffData is a comparison. Its pairs hold before, then after. web/diff.js describes its fields.
type diffData struct {
	Heading    heading    `json:"heading"`
	Runs       [2]run     `json:"runs"`
	NoiseLimit float64    `json:"noiseLimit"`
	Changes    []change   `json:"changes"`
	Calls      tree       `json:"calls"`
	Self       [2][]int64 `json:"self"`
}

type run struct {
	Title     string  `json:"title"`
	Event     string  `json:"event"`
	Samples   int64   `json:"samples"`
	Whole     int64   `json:"whole"`
	Effective float64 `json:"effective"`
}

type change struct {
	function
	Self  [2]int64 `json:"self"`
	Total [2]int64 `json:"total"`
	Noise bool     `json:"noise"`
}

// WriteDiff writes a differential flame graph, and the table of what changed.
func WriteDiff(dst io.Writer, diff *report.Diff) error {
	d := diffData{
		Heading:    heading{Title: "Before and after", Facts: []string{}, Warnings: []warning{}},
		NoiseLimit: report.NoiseLimit, Changes: []change{},
	}
	for side, p := range diff.Profiles {
		h := newHeading(p)
		event := model.Printable(p.Events[diff.Events[side]].Name)
		d.Runs[side] = run{h.Title, event, diff.Samples[side], diff.Whole[side], diff.Effective[side]}
		for _, w := range h.Warnings {
			w.Text = [...]string{"Before: ", "After: "}[side] + w.Text
			d.Heading.Warnings = append(d.Heading.Warnings, w)
		}
	}
	if d.Runs[report.Before].Event != d.Runs[report.After].Event {
		d.Heading.Warnings = append(d.Heading.Warnings,
			warning{
				"different-events", "the runs sampled different events, so their shares may not compare",
				"record both runs with the same -e",
			})
	}
	for _, c := range diff.Changes {
		f := function{Name: model.Printable(c.Label), Where: model.Printable(c.Where)}
		for side, row := range c.Function {
			f.Program = f.Program || row != model.None && diff.Profiles[side].Functions[row].Managed
		}
		d.Changes = append(d.Changes, change{f, c.Self, c.Total, c.Noise})
	}
	calls, self := diff.Tree()
	used := make([]bool, calls.Len())
	for node := range used {
		used[node] = self[report.Before][node]+self[report.After][node] > 0
	}
	var rowOf []int32
	d.Calls, rowOf = flatten(&calls, used)
	for side := range d.Self {
		d.Self[side] = make([]int64, len(d.Calls.Item))
		for node, count := range self[side] {
			if count > 0 {
				d.Self[side][rowOf[node]] = count
			}
		}
	}
	return writePage(dst, "diff.js", block{"diff", d})
}
